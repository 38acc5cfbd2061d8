#include "runtime/job/output.h"

#include <inttypes.h>
#include <string.h>

#include "runtime/job/fetch.h"
#include "runtime/job/files.h"
#include "runtime/job/poison.h"

static const char *target_of(vkml_arena *arena, const vkml_output *output, vkml_error *err)
{
    const char *path = output->file->resolved_path;
    return vkml_tensor_path_holds_several(output->path)
               ? vkml_format(arena, err, "%s\n%s", path, output->content.name)
               : path;
}

static bool add_output(vkml_arena *arena, vkml_output_list *list, const vkml_output *output,
                       vkml_error *err)
{
    const char *target = target_of(arena, output, err);
    const vkml_json **writer =
        target ? vkml_map_make(arena, &list->targets, target, strlen(target), sizeof *writer, err)
               : NULL;
    if (!writer) {
        return false;
    }
    if (*writer == output->json) {
        return vkml_json_fail(err, output->json,
                              "each pass would write %s; put ${...} of the counter in its name",
                              output->path);
    }
    if (*writer) {
        return vkml_json_fail(err, output->json, "line %u writes to the same place, in %s",
                              (*writer)->line, output->path);
    }
    *writer = output->json;
    return VKML_APPEND(arena, list, *output, err);
}

bool vkml_output_check(const vkml_output *output, vkml_error *err)
{
    vkml_tensor tensor = output->content.tensor;
    if (!tensor.dtype && !vkml_path_has_extension(output->path, ".bin")) {
        const vkml_job_buffer *buffer = output->view.buffer;
        return vkml_json_fail(err, output->json,
                              "'%s' holds %s, which mixes types, so only a .bin file can take it",
                              buffer->name, buffer->layout.type->name);
    }
    return vkml_placed_under(vkml_tensor_can_save(output->path, &tensor, err), output->json, err);
}

static bool reshape(const vkml_scope *scope, const vkml_json *json, vkml_tensor *tensor,
                    vkml_error *err)
{
    vkml_shape own = tensor->shape;
    return vkml_scope_shape(scope, json, &tensor->shape, err) &&
           (vkml_shape_count(&own) == vkml_shape_count(&tensor->shape) ||
            vkml_json_fail(err, json, "a buffer of shape %s cannot be saved as %s",
                           vkml_shape_format(&own).text, vkml_shape_format(&tensor->shape).text));
}

static bool check_save_target(const vkml_case *owner, const vkml_output *output, vkml_error *err)
{
    const vkml_json *reference = output->file->reference;
    if (reference) {
        return vkml_json_fail(err, output->json,
                              "%s is the reference at %s:%u, which only --update may write",
                              output->path, reference->path, reference->line);
    }
    return !owner->options->save ||
           vkml_placed(vkml_store_check_save(owner->store, output->path, err), output->json, err);
}

static bool add_save(vkml_case *owner, const vkml_output *output, vkml_error *err)
{
    return vkml_output_check(output, err) && check_save_target(owner, output, err) &&
           add_output(&owner->arena, &owner->saves, output, err);
}

static bool add_layers(vkml_case *owner, vkml_output output, const char *module, vkml_error *err)
{
    vkml_layer_parts parts = {0};
    if (!vkml_layers_list(&owner->arena, &output.view.buffer->widths, module, &parts, err)) {
        return false;
    }
    VKML_EACH(const vkml_layer_part, part, &parts) {
        output.view = (vkml_view){output.view.buffer, .sliced = true, .first = part->first,
                                  .shape = part->shape};
        output.content = (vkml_named_tensor){part->name, vkml_view_describe(&output.view)};
        if (!add_save(owner, &output, err)) {
            return false;
        }
    }
    return true;
}

static bool read_save(vkml_case *owner, const vkml_json *json, vkml_error *err)
{
    const vkml_scope *scope = &owner->scope;
    const vkml_json *name = vkml_json_get(json, "tensor"), *shape = vkml_json_get(json, "shape");
    vkml_output output = {.json = json};
    if (!vkml_view_use(scope, json->key, json, &output.view, err)) {
        return false;
    }
    if (owner->phase == VKML_PHASE_SURVEY) {
        return true;
    }
    output.content = (vkml_named_tensor){json->key, vkml_view_describe(&output.view)};
    output.path = vkml_scope_path(
        scope, json->kind == VKML_JSON_STRING ? json : vkml_json_get(json, "file"), err);
    output.file = output.path ? vkml_case_file(owner, output.path, err) : NULL;
    if (!output.file || (name && !(output.content.name = vkml_scope_text(scope, name, err)))) {
        return false;
    }
    if (!shape && !output.view.sliced &&
        vkml_layers_apply(&output.view.buffer->widths, output.path)) {
        return add_layers(owner, output, name ? output.content.name : NULL, err);
    }
    return (!shape || reshape(scope, shape, &output.content.tensor, err)) &&
           add_save(owner, &output, err);
}

bool vkml_output_read_saves(vkml_case *owner, vkml_error *err)
{
    VKML_JSON_EACH(member, vkml_json_get(owner->scope.frame->job->root, "save")) {
        if (!read_save(owner, member, err)) {
            return false;
        }
    }
    return true;
}

static bool fetch(vkml_output *output, vkml_arena *arena, vkml_error *err)
{
    vkml_tensor *tensor = &output->content.tensor, fetched;
    if (!vkml_view_fetch(&output->view, arena, &fetched, err)) {
        return false;
    }
    tensor->data = fetched.data;
    /* A picture's dtype is that of its values once scaled, which saving undoes. */
    return !output->dtype || vkml_path_has_extension(output->path, ".png") ||
           vkml_placed(vkml_tensor_convert(arena, tensor, output->dtype, err), output->json, err);
}

bool vkml_output_stage_update(const vkml_output *output, vkml_error *err)
{
    vkml_run *run = &output->view.buffer->scope.owner->run;
    /* The check that it comes from may last for one pass only. */
    vkml_output staged = *output;
    staged.path = vkml_format(&run->arena, err, "%s", output->path);
    staged.content.name = vkml_format(&run->arena, err, "%s", output->content.name);
    return staged.path && staged.content.name && fetch(&staged, &run->arena, err) &&
           add_output(&run->arena, &run->updates, &staged, err);
}

/* The outputs that go to one file. */
typedef struct {
    const vkml_output *first;
    VKML_LIST(vkml_named_tensor) tensors;
} batch;

typedef VKML_LIST(batch *) batches;

static bool sort_by_file(vkml_arena *arena, const vkml_output_list *outputs, batches *sorted,
                         vkml_error *err)
{
    vkml_map by_file = {0};
    VKML_EACH(const vkml_output, output, outputs) {
        const char *path = output->file->resolved_path;
        batch *b = vkml_map_make(arena, &by_file, path, strlen(path), sizeof *b, err);
        if (!b || (!b->first && !VKML_APPEND(arena, sorted, b, err)) ||
            !VKML_APPEND(arena, &b->tensors, output->content, err)) {
            return false;
        }
        b->first = b->first ? b->first : output;
    }
    return true;
}

static bool write_files(vkml_case *owner, const vkml_output_list *outputs, bool update,
                        vkml_error *err)
{
    batches sorted = {0};
    if (!sort_by_file(&owner->run.arena, outputs, &sorted, err)) {
        return false;
    }
    for (size_t i = 0; i < sorted.count; i++) {
        const batch *b = sorted.items[i];
        bool written = (update ? vkml_store_update : vkml_store_save)(
            owner->store, b->first->path, b->tensors.items, b->tensors.count,
            vkml_context_events(owner->context), err);
        if (!vkml_placed_under(written, b->first->json, err)) {
            return false;
        }
    }
    return true;
}

/* In a file the poison would pass for data. */
static void warn_if_unwritten(const vkml_case *owner, const vkml_output *output)
{
    const vkml_tensor *tensor = &output->content.tensor;
    uint64_t index = vkml_poison_find(output->view.buffer, tensor);
    if (index != UINT64_MAX) {
        vkml_emit(vkml_context_events(owner->context), VKML_EVENT_WARNING,
                  "%s:%u:%u: warning: '%s' is saved with values that no step wrote, the first "
                  "being number %" PRIu64 " of %" PRIu64,
                  output->json->path, output->json->line, output->json->column, output->json->key,
                  index + 1, vkml_shape_count(&tensor->shape));
    }
}

bool vkml_output_write_saves(vkml_case *owner, vkml_error *err)
{
    VKML_EACH(vkml_output, output, &owner->saves) {
        if (!fetch(output, &owner->run.arena, err)) {
            return false;
        }
        warn_if_unwritten(owner, output);
    }
    return write_files(owner, &owner->saves, false, err);
}

bool vkml_output_write_updates(vkml_case *owner, vkml_error *err)
{
    return write_files(owner, &owner->run.updates, true, err);
}
