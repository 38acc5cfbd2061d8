/* `vkml compile` for a kernel. The worker makes every output, and the parent then writes them: a
 * kernel that fails leaves no file changed. */
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "cli/commands.h"
#include "cli/common/print.h"
#include "cli/describe/describe.h"
#include "cli/worker/worker.h"

/* In the order of writing, which is also that of the depfile's targets. */
enum {
    SPIRV,
    HEADER,
    REFLECTION,
    DEPFILE,
    FILE_KINDS
};

static const char *const keys[FILE_KINDS] = {"spirv", "header", "reflection", "depfile"};

typedef struct {
    const char *of[FILE_KINDS]; /* NULL where none is wanted */
} output_paths;

static output_paths paths_in(const vkml_options *options)
{
    return (output_paths){{options->output, options->header, options->reflect, options->depfile}};
}

static bool has_file(const vkml_options *options)
{
    return options->output || options->header || options->reflect;
}

static bool write_output(const output_paths *paths, const vkml_kernel *kernel, int kind,
                         vkml_text *text, vkml_error *err)
{
    switch (kind) {
    case SPIRV: /* in hexadecimal, for its way to the parent */
        for (size_t i = 0; i < kernel->spirv_words; i++) {
            vkml_text_printf(text, "%x ", kernel->spirv[i]);
        }
        return true;
    case HEADER:
        return vkml_describe_header(kernel, paths->of[HEADER], text, err);
    case REFLECTION:
        vkml_json_print(text, vkml_describe_json(text->arena, kernel, err));
        return true;
    default:
        return vkml_describe_depfile(paths->of, DEPFILE, &kernel->files, text, err);
    }
}

static const vkml_kernel *compile(vkml_task *task, const vkml_request *request, vkml_error *err)
{
    const vkml_kernel *kernel =
        vkml_compile(vkml_device_compiler(task->device), request, task->arena, err);
    if (kernel) {
        vkml_kernel_warn(kernel, vkml_device_events(task->device));
    }
    return kernel;
}

/* Adds an entry point to what is printed: its table, or under --json an item of "kernels". Without
 * a kernel, `problem` says why. */
static bool show(vkml_task *task, const char *entry, const vkml_kernel *kernel,
                 const vkml_error *problem, vkml_text *text, vkml_error *err)
{
    if (!task->options->json) {
        vkml_text_printf(text, "%s", text->length ? "\n" : "");
        if (!kernel) {
            vkml_text_printf(text, "%s: %s\n", entry, problem->message);
        }
        return !kernel || vkml_describe_table(kernel, text, err);
    }
    cJSON *kernels = vkml_field_get(task->result, "kernels");
    cJSON *item = kernel ? vkml_describe_json(task->arena, kernel, err) : cJSON_CreateObject();
    if (cJSON_AddItemToArray(kernels ? kernels : cJSON_AddArrayToObject(task->result, "kernels"),
                             item) &&
        (kernel || (cJSON_AddStringToObject(item, "entry", entry) &&
                    cJSON_AddStringToObject(item, "error", problem->message)))) {
        return true;
    }
    return vkml_fail_memory(err);
}

static bool make_outputs(vkml_task *task, vkml_error *err)
{
    const vkml_options *options = task->options;
    vkml_request request = vkml_options_request(options);
    request.path = vkml_source_locate(task->arena, request.path, err);
    const vkml_kernel *kernel = request.path ? compile(task, &request, err) : NULL;
    output_paths paths = paths_in(options);
    if (!kernel || !vkml_check_outputs(task->arena, paths.of, FILE_KINDS, &kernel->files, err)) {
        return false;
    }
    for (int kind = 0; kind < FILE_KINDS; kind++) {
        vkml_text text = {.arena = task->arena};
        if (paths.of[kind] && !(write_output(&paths, kernel, kind, &text, err) &&
                                vkml_field_add_built(task->result, keys[kind], &text, err))) {
            return false;
        }
    }
    vkml_text printed = {.arena = task->arena};
    if (options->assembly) {
        const char *assembly =
            vkml_compiler_disassemble(vkml_device_compiler(task->device), kernel, task->arena, err);
        if (!assembly) {
            return false;
        }
        vkml_text_printf(&printed, "%s", assembly);
    }
    return (!options->json || show(task, kernel->entry, kernel, NULL, NULL, err)) &&
           vkml_field_add_built(task->result, "printed", &printed, err);
}

/* An entry point that only lacks a specialization is listed as such. `err` holds why the file as a
 * whole did not compile, and keeps that unless it has several entry points. */
static bool show_each_entry(vkml_task *task, vkml_request request, vkml_text *text, vkml_error *err)
{
    vkml_outline outline;
    vkml_error problem;
    if (request.entry || request.function || request.derivative || err->status != VKML_ERR_INPUT ||
        !vkml_compiler_outline(vkml_device_compiler(task->device), &request, task->arena, &outline,
                               &problem) ||
        outline.entries.count < 2) {
        return false;
    }
    bool any_compiled = false;
    VKML_EACH(const char *const, entry, &outline.entries) {
        request.entry = *entry;
        const vkml_kernel *kernel = compile(task, &request, &problem);
        if (!kernel && problem.status != VKML_ERR_INPUT) {
            *err = problem;
            return false;
        }
        if (!show(task, *entry, kernel, &problem, text, err)) {
            return false;
        }
        any_compiled |= kernel != NULL;
    }
    /* Settings that suit no entry point are a mistake. */
    if (!any_compiled && request.specialize.count) {
        *err = problem;
        return false;
    }
    return true;
}

static bool make_tables(vkml_task *task, vkml_error *err)
{
    vkml_request request = vkml_options_request(task->options);
    request.path = vkml_source_locate(task->arena, request.path, err);
    if (!request.path) {
        return false;
    }
    vkml_text text = {.arena = task->arena};
    const vkml_kernel *kernel = compile(task, &request, err);
    return (kernel ? show(task, kernel->entry, kernel, NULL, &text, err)
                   : show_each_entry(task, request, &text, err)) &&
           vkml_field_add_built(task->result, "printed", &text, err);
}

static bool read_hexadecimal(vkml_arena *arena, vkml_bytes *bytes, vkml_error *err)
{
    uint32_t *words = VKML_NEW(arena, uint32_t, bytes->size_bytes / 2, err);
    size_t count = 0;
    for (char *next = (char *)bytes->data; words && *next; next++) {
        words[count++] = (uint32_t)strtoul(next, &next, 16);
    }
    *bytes = (vkml_bytes){words, count * sizeof *words};
    return words != NULL;
}

static bool write_files(const vkml_options *options, const cJSON *result, vkml_arena *arena,
                        vkml_error *err)
{
    for (int kind = 0; kind < FILE_KINDS; kind++) {
        const char *path = paths_in(options).of[kind];
        vkml_bytes bytes = vkml_field_bytes(result, keys[kind]);
        if (path && ((kind == SPIRV && !read_hexadecimal(arena, &bytes, err)) ||
                     !vkml_file_write(path, &bytes, 1, err))) {
            return false;
        }
    }
    return true;
}

static void print_result(const vkml_options *options, const cJSON *result)
{
    const char *printed = vkml_field_text(result, "printed");
    if (!options->json) {
        vkml_print("%s", printed);
        return;
    }
    cJSON *object = cJSON_CreateObject();
    cJSON_AddItemReferenceToObject(object, "kernels", vkml_field_get(result, "kernels"));
    if (options->assembly) {
        cJSON_AddStringToObject(object, "assembly", printed);
    }
    vkml_print_json(object);
}

int vkml_compile_main(const vkml_options *options, vkml_arena *arena)
{
    vkml_outcome outcome;
    if (options->depfile && !has_file(options)) {
        vkml_error_set(&outcome.error, VKML_ERR_INPUT, VKML_NOWHERE,
                       "--depfile needs a target: add -o, --header or --reflect");
        return vkml_print_error(&outcome.error);
    }
    const char *path = options->operands.items[0];
    if (vkml_path_is_json(path) || vkml_path_is_bundle(path)) {
        return vkml_bundle_main(options, arena);
    }
    if (options->devices.count || options->params.count || options->embed_data) {
        vkml_error_set(&outcome.error, VKML_ERR_INPUT, (vkml_loc){.path = path},
                       "--device, -p and --embed-data are for a job, and this is a kernel");
        return vkml_print_error(&outcome.error);
    }
    vkml_work_once(options, has_file(options) || options->assembly ? make_outputs : make_tables,
                   arena, &outcome);
    if (outcome.error.status != VKML_OK ||
        !write_files(options, outcome.result, arena, &outcome.error)) {
        return vkml_print_error(&outcome.error);
    }
    print_result(options, outcome.result);
    return VKML_EXIT_OK;
}
