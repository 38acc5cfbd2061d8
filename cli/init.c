/* `vkml init`: a job for an entry point, made from reflection. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/common/print.h"
#include "cli/describe/describe.h"
#include "cli/worker/worker.h"

/* Gives each generic parameter and extern that has no value one that suits it, if there is one. */
static bool choose_values(vkml_task *task, vkml_request *request, vkml_error *err)
{
    vkml_outline outline;
    if (!vkml_compiler_outline(vkml_device_compiler(task->device), request, task->arena, &outline,
                               err)) {
        return false;
    }
    VKML_EACH(const vkml_parameter_info, info, &outline.unset) {
        vkml_setting guess = {info->name, info->example};
        if (!*guess.value) {
            continue;
        }
        vkml_emit(vkml_device_events(task->device), VKML_EVENT_NOTICE,
                  "%s: chose %s=%s; -s chooses otherwise", request->path, guess.name, guess.value);
        if (!VKML_APPEND(task->arena, &request->specialize, guess, err)) {
            return false;
        }
    }
    return true;
}

/* `path` as seen from `folder`, a real path. One that does not exist is left as it is. */
static const char *relative_to(vkml_arena *arena, const char *folder, const char *path,
                               vkml_error *err)
{
    char real[PATH_MAX];
    if (!realpath(path, real)) {
        return path;
    }
    const char *rest = real;
    folder += strcmp(folder, "/") == 0;
    while (*folder) {
        size_t length = 1 + strcspn(folder + 1, "/");
        if (strncmp(folder, rest, length) != 0 || (rest[length] && rest[length] != '/')) {
            break;
        }
        folder += length;
        rest += length;
    }
    vkml_text text = {.arena = arena};
    for (; *folder; folder++) {
        vkml_text_printf(&text, "%s", *folder == '/' ? "../" : "");
    }
    vkml_text_printf(&text, "%s", *rest ? rest + 1 : ".");
    return vkml_text_finish(&text, err);
}

/* A job's paths start from its own folder. */
static bool move_paths(vkml_arena *arena, const char *job, vkml_request *request, vkml_error *err)
{
    char real[PATH_MAX];
    const char *folder = vkml_path_beside(arena, job, ".", err);
    if (!folder || !vkml_folder_make(folder, err)) {
        return false;
    }
    const char *from = realpath(folder, real) ? real : "/";
    vkml_strings given = request->include;
    request->include = (vkml_strings){0};
    VKML_EACH(const char *const, path, &given) {
        const char *moved = relative_to(arena, from, *path, err);
        if (!moved || !VKML_APPEND(arena, &request->include, moved, err)) {
            return false;
        }
    }
    request->path = relative_to(arena, from, request->path, err);
    return request->path != NULL;
}

static bool make_job(vkml_task *task, vkml_error *err)
{
    vkml_request request = vkml_options_request(task->options);
    const char *output = task->options->output;
    vkml_compiler *compiler = vkml_device_compiler(task->device);
    const char *given = request.path;
    request.path = vkml_source_locate(task->arena, given, err);
    if (!request.path) {
        return false;
    }
    bool is_in_library = strcmp(request.path, given) != 0;
    const vkml_kernel *kernel = vkml_compile(compiler, &request, task->arena, err);
    if (!kernel && err->status == VKML_ERR_INPUT && choose_values(task, &request, err)) {
        kernel = vkml_compile(compiler, &request, task->arena, err);
    }
    if (!kernel || (output && !move_paths(task->arena, output, &request, err))) {
        return false;
    }
    if (is_in_library) {
        request.path = given;
    } else if (vkml_starts_with(request.path, VKML_LIBRARY_PREFIX)) {
        request.path = vkml_format(task->arena, err, "./%s", request.path);
    }
    vkml_text text = {.arena = task->arena};
    return request.path && vkml_describe_job(kernel, &request, &text, err) &&
           vkml_field_add_built(task->result, "job", &text, err);
}

int vkml_init_main(const vkml_options *options, vkml_arena *arena)
{
    vkml_outcome outcome;
    if (options->output && vkml_file_exists(options->output)) {
        vkml_error_set(&outcome.error, VKML_ERR_INPUT, (vkml_loc){.path = options->output},
                       "the file exists; remove it, or name another");
        return vkml_print_error(&outcome.error);
    }
    vkml_work_once(options, make_job, arena, &outcome);
    if (outcome.error.status != VKML_OK) {
        return vkml_print_error(&outcome.error);
    }
    vkml_bytes job = vkml_field_bytes(outcome.result, "job");
    if (!options->output) {
        vkml_print_bytes(job);
    } else if (!vkml_file_write(options->output, &job, 1, &outcome.error)) {
        return vkml_print_error(&outcome.error);
    }
    return VKML_EXIT_OK;
}
