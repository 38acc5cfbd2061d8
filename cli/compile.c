/* `vkml compile`. The worker makes every output, and the parent then writes them: a kernel that
 * fails leaves no file changed. */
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

static const char *path_of(const vkml_options *options, int kind)
{
    const char *paths[FILE_KINDS] = {options->output, options->header, options->reflect,
                                     options->depfile};
    return paths[kind];
}

static bool has_file(const vkml_options *options)
{
    return options->output || options->header || options->reflect;
}

/* Fails with the complaint if `path` leads to the file that `at` names. Neither need exist. */
static bool check_apart(vkml_arena *arena, vkml_loc at, const char *path, const char *complaint,
                        vkml_error *err)
{
    const char *first = vkml_path_resolve(arena, at.path, err);
    const char *second = vkml_path_resolve(arena, path, err);
    return first && second &&
           (strcmp(first, second) != 0 || vkml_fail(err, VKML_ERR_INPUT, at, "%s", complaint));
}

/* Any number of outputs may go to a device or a pipe, as to /dev/null. */
static bool check_path(const vkml_options *options, const vkml_kernel *kernel, int kind,
                       vkml_arena *arena, vkml_error *err)
{
    vkml_loc at = {.path = path_of(options, kind)};
    vkml_file_kind found = vkml_file_about(at.path).kind;
    if (found != VKML_FILE_ABSENT && found != VKML_FILE_REGULAR) {
        return true;
    }
    VKML_EACH(const char *const, source, &kernel->files) {
        if (!check_apart(arena, at, *source, "will not write over a source of the kernel", err)) {
            return false;
        }
    }
    for (int other = 0; other < kind; other++) {
        const char *path = path_of(options, other);
        if (path && !check_apart(arena, at, path, "two outputs name this file", err)) {
            return false;
        }
    }
    return true;
}

/* As both Make and Ninja read it. */
static bool write_make_word(vkml_text *text, const char *path, vkml_error *err)
{
    vkml_loc at = {.path = path};
    const char *special = strpbrk(path, "=;|");
    if (strpbrk(path, "\n\r\t")) {
        return vkml_fail(err, VKML_ERR_INPUT, at,
                         "a depfile cannot name a path with a tab or a line break");
    }
    if (special) {
        return vkml_fail(err, VKML_ERR_INPUT, at,
                         "a depfile cannot name a path with '%c', which Make and Ninja have no "
                         "common way to quote; reach the file by another path, or through a link",
                         *special);
    }
    for (const char *c = path; *c; c++) {
        vkml_text_printf(text, "%s%c", strchr(" #:", *c) ? "\\" : *c == '$' ? "$" : "", *c);
    }
    return true;
}

/* Each import is a target too, so that Make goes on when one is deleted. */
static bool write_depfile(const vkml_options *options, const vkml_kernel *kernel, vkml_text *text,
                          vkml_error *err)
{
    bool ok = true;
    for (int kind = 0; kind < DEPFILE; kind++) {
        if (path_of(options, kind)) {
            vkml_text_printf(text, "%s", text->length ? " " : "");
            ok = ok && write_make_word(text, path_of(options, kind), err);
        }
    }
    vkml_text_printf(text, ":");
    VKML_EACH(const char *const, source, &kernel->files) {
        vkml_text_printf(text, " \\\n  ");
        ok = ok && write_make_word(text, *source, err);
    }
    vkml_text_printf(text, "\n");
    for (size_t i = 1; ok && i < kernel->files.count; i++) {
        ok = write_make_word(text, kernel->files.items[i], err);
        vkml_text_printf(text, ":\n");
    }
    return ok;
}

static bool write_output(const vkml_options *options, const vkml_kernel *kernel, int kind,
                         vkml_text *text, vkml_error *err)
{
    switch (kind) {
    case SPIRV: /* in hexadecimal, for its way to the parent */
        for (size_t i = 0; i < kernel->spirv_words; i++) {
            vkml_text_printf(text, "%x ", kernel->spirv[i]);
        }
        return true;
    case HEADER:
        return vkml_describe_header(kernel, options->header, text, err);
    case REFLECTION:
        vkml_json_print(text, vkml_describe_json(text->arena, kernel, err));
        return true;
    default:
        return write_depfile(options, kernel, text, err);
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
    if (!kernel) {
        return false;
    }
    for (int kind = 0; kind < FILE_KINDS; kind++) {
        vkml_text text = {.arena = task->arena};
        if (path_of(options, kind) &&
            !(check_path(options, kernel, kind, task->arena, err) &&
              write_output(options, kernel, kind, &text, err) &&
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
        const char *path = path_of(options, kind);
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
    vkml_work_once(options, has_file(options) || options->assembly ? make_outputs : make_tables,
                   arena, &outcome);
    if (outcome.error.status != VKML_OK ||
        !write_files(options, outcome.result, arena, &outcome.error)) {
        return vkml_print_error(&outcome.error);
    }
    print_result(options, outcome.result);
    return VKML_EXIT_OK;
}
