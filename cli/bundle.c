/* `vkml compile` for a job. The worker writes the files itself, since a bundle may be very large,
 * but only once it has made them all. */
#include <stdlib.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/common/print.h"
#include "cli/describe/describe.h"
#include "cli/worker/worker.h"
#include "runtime/tools/pack.h"

typedef struct {
    vkml_task *task;
    vkml_strings sources; /* each file that was read, the job first */
    bool lacks_memory;
} listener;

static void listen(void *context, const vkml_event *event)
{
    listener *it = context;
    const vkml_events *events = vkml_device_events(it->task->device);
    events->receive(events->context, event);
    if (event->kind == VKML_EVENT_FILE_READ && !vkml_strings_contain(&it->sources, event->text) &&
        vkml_file_about(event->text).kind == VKML_FILE_REGULAR) {
        vkml_error ignored;
        const char *path = vkml_format(it->task->arena, &ignored, "%s", event->text);
        it->lacks_memory |= !path || !VKML_APPEND(it->task->arena, &it->sources, path, &ignored);
    }
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static bool pack(vkml_task *task, vkml_entries *entries, vkml_strings *sources, vkml_error *err)
{
    const vkml_options *options = task->options;
    const char *usual = vkml_options_device(options);
    vkml_pack_desc desc = {options->operands.items[0],
                           options->devices.count ? options->devices : (vkml_strings){&usual, 1, 1},
                           options->params, options->embed_data, options->no_cache};
    listener heard = {.task = task};
    if (!vkml_pack_job(task->arena, &desc, &(vkml_events){listen, &heard}, entries, err)) {
        return false;
    }
    *sources = heard.sources;
    if (sources->count) { /* threads end in any order */
        qsort(sources->items + 1, sources->count - 1, sizeof *sources->items, compare_paths);
    }
    return !heard.lacks_memory || vkml_fail_memory(err);
}

static bool write_text(const char *path, vkml_text *text, vkml_error *err)
{
    return !path || vkml_file_write(path, &(vkml_bytes){text->data, text->length}, 1, err);
}

static bool write_files(const vkml_options *options, const vkml_pieces *pieces,
                        const vkml_strings *sources, vkml_arena *arena, vkml_error *err)
{
    const char *paths[] = {options->output, options->header, options->depfile};
    vkml_text header = {.arena = arena}, depfile = {.arena = arena};
    return vkml_check_outputs(arena, paths, VKML_COUNT(paths), sources, err) &&
           (!options->header ||
            vkml_describe_bundle_header(pieces, options->header, &header, err)) &&
           (!options->depfile || (vkml_describe_depfile(paths, 2, sources, &depfile, err) &&
                                  vkml_text_finish(&depfile, err))) &&
           (!options->output ||
            vkml_file_write(options->output, pieces->items, pieces->count, err)) &&
           write_text(options->header, &header, err) && write_text(options->depfile, &depfile, err);
}

static bool show(vkml_task *task, const vkml_entries *entries, vkml_error *err)
{
    const vkml_options *options = task->options;
    vkml_text text = {.arena = task->arena};
    if (options->json) {
        vkml_json_print(&text, vkml_describe_bundle_json(entries));
    } else if (!options->output && !options->header) {
        vkml_describe_bundle_table(entries, &text);
    }
    return vkml_field_add_built(task->result, "printed", &text, err);
}

static bool make_bundle(vkml_task *task, vkml_error *err)
{
    vkml_entries entries;
    vkml_strings sources;
    vkml_pieces pieces;
    return pack(task, &entries, &sources, err) &&
           vkml_bundle_encode(task->arena, &entries, &pieces, err) &&
           write_files(task->options, &pieces, &sources, task->arena, err) &&
           show(task, &entries, err);
}

static bool list_bundle(vkml_task *task, vkml_error *err)
{
    const vkml_bundle *bundle =
        vkml_bundle_load(task->arena, task->options->operands.items[0], err);
    return bundle && show(task, &bundle->entries, err);
}

static const char *find_misuse(const vkml_options *o, bool is_listing)
{
    if (o->entry || o->function || o->derivative || o->specialize.count || o->defines.count ||
        o->include.count || o->slang_flags.count || o->scalar_layout || o->column_major ||
        o->fast_math || o->reflect || o->assembly) {
        return "of the options for a kernel, a job takes only -o, --header and --depfile; its own "
               "keys say how its kernels are compiled";
    }
    if (is_listing &&
        (o->output || o->header || o->devices.count || o->params.count || o->embed_data)) {
        return "this is compiled already, and can only be listed; compile its job";
    }
    vkml_file_kind kind = o->output ? vkml_file_about(o->output).kind : VKML_FILE_OTHER;
    return kind != VKML_FILE_OTHER && !vkml_path_is_bundle(o->output)
               ? "a job compiles to a bundle, whose name must end in .vkml"
               : NULL;
}

int vkml_bundle_main(const vkml_options *options, vkml_arena *arena)
{
    vkml_outcome outcome;
    vkml_loc at = {.path = options->operands.items[0]};
    bool is_listing = vkml_path_is_bundle(at.path);
    const char *misuse = find_misuse(options, is_listing);
    if (misuse) {
        vkml_error_set(&outcome.error, VKML_ERR_INPUT, at, "%s", misuse);
    } else {
        vkml_work_once(options, is_listing ? list_bundle : make_bundle, arena, &outcome);
    }
    if (misuse || outcome.error.status != VKML_OK) {
        return vkml_print_error(&outcome.error);
    }
    vkml_print("%s", vkml_field_text(outcome.result, "printed"));
    return VKML_EXIT_OK;
}
