/* Turns a step's `kernel`, `entry`, `specialize` and `compile` into a compiled kernel. */
#include <string.h>

#include "compiler/codec.h"
#include "runtime/job/dispatch.h"

/* The step's own `compile` overrides the job's, key by key. */
static const vkml_json *compile_key(const vkml_scope *scope, const char *key)
{
    const vkml_json *own = vkml_json_get(vkml_json_get(scope->step, "compile"), key);
    return own ? own : vkml_json_get(vkml_json_get(scope->frame->job->root, "compile"), key);
}

typedef const char *read_fn(const vkml_scope *scope, const vkml_json *json, vkml_error *err);

/* From a list, or from one string in its place. */
static bool read_strings(const vkml_scope *scope, const vkml_json *json, read_fn *read,
                         vkml_strings *strings, vkml_error *err)
{
    if (json && json->kind == VKML_JSON_STRING) {
        const char *text = read(scope, json, err);
        return text && VKML_APPEND(scope->arena, strings, text, err);
    }
    VKML_JSON_EACH(item, json) {
        if (!read_strings(scope, item, read, strings, err)) {
            return false;
        }
    }
    return true;
}

/* The members of `object`, but for those that `overriding` has too. */
static bool read_settings(const vkml_scope *scope, const vkml_json *object,
                          const vkml_json *overriding, read_fn *read, vkml_settings *settings,
                          vkml_error *err)
{
    VKML_JSON_EACH(member, object) {
        if (!vkml_json_get(overriding, member->key)) {
            vkml_setting setting = {member->key, read(scope, member, err)};
            if (!setting.value || !VKML_APPEND(scope->arena, settings, setting, err)) {
                return false;
            }
        }
    }
    return true;
}

/* A string is an expression if it can be one, and else Slang text. One that names a param was
 * meant as an expression, and keeps its error. */
static const char *read_specialization(const vkml_scope *scope, const vkml_json *json,
                                       vkml_error *err)
{
    if (json->kind != VKML_JSON_STRING) {
        return vkml_scope_text(scope, json, err);
    }
    vkml_environment environment = vkml_scope_environment(scope);
    vkml_value value;
    bool interpolated = strstr(json->string, "${") != NULL;
    if (vkml_evaluate(&environment, json->string, &value, err)) {
        return vkml_value_text(scope->arena, value, err);
    }
    if (!interpolated && (err->path[0] || vkml_scope_is_mentioned(scope, json->string, err))) {
        vkml_placed(false, json, err);
        return NULL;
    }
    return vkml_scope_text(scope, json, err);
}

static bool read_request(const vkml_scope *scope, vkml_request *request, vkml_error *err)
{
    static const char *const layouts[] = {"std430", "scalar", NULL};
    static const char *const matrix_layouts[] = {"row", "column", NULL};
    const vkml_json *kernel = vkml_json_get(scope->step, "kernel");
    const vkml_json *entry = vkml_json_get(scope->step, "entry");
    const vkml_json *own_defines = vkml_json_get(vkml_json_get(scope->step, "compile"), "defines");
    const vkml_json *job_defines =
        vkml_json_get(vkml_json_get(scope->frame->job->root, "compile"), "defines");
    unsigned layout = 0, matrix_layout = 0;
    bool read =
        (request->path = vkml_scope_source_path(scope, kernel, err)) &&
        (!entry || (request->entry = vkml_scope_text(scope, entry, err))) &&
        read_settings(scope, vkml_json_get(scope->step, "specialize"), NULL, read_specialization,
                      &request->specialize, err) &&
        read_settings(scope, job_defines, own_defines, vkml_scope_text, &request->defines, err) &&
        read_settings(scope, own_defines, NULL, vkml_scope_text, &request->defines, err) &&
        read_strings(scope, compile_key(scope, "include"), vkml_scope_path, &request->include,
                     err) &&
        read_strings(scope, compile_key(scope, "flags"), vkml_scope_text, &request->flags, err) &&
        vkml_scope_choice(scope, compile_key(scope, "layout"), layouts, &layout, err) &&
        vkml_scope_choice(scope, compile_key(scope, "matrix_layout"), matrix_layouts,
                          &matrix_layout, err) &&
        vkml_scope_flag(scope, compile_key(scope, "fast_math"), &request->fast_math, err);
    request->scalar_layout = layout == 1;
    request->column_major = matrix_layout == 1;
    request->line_info = scope->owner->options->mode == VKML_PLAN_CHECKED;
    return read;
}

static const char *default_name(const vkml_kernel *kernel)
{
    bool telling = strcmp(kernel->entry, "main") != 0 && strcmp(kernel->entry, "computeMain") != 0;
    return telling ? kernel->entry : vkml_path_name(kernel->path);
}

static bool compile(const vkml_scope *scope, const vkml_request *request, vkml_job_kernel *compiled,
                    vkml_error *err)
{
    vkml_case *owner = scope->owner;
    const vkml_kernel *kernel =
        vkml_compile(vkml_context_compiler(owner->context), request, &owner->arena, err);
    if (!vkml_placed_under(kernel != NULL, vkml_json_get(scope->step, "kernel"), err)) {
        return false;
    }
    vkml_kernel_warn(kernel, vkml_context_events(owner->context));
    *compiled =
        (vkml_job_kernel){kernel, (uint32_t)owner->desc.kernels.count, default_name(kernel)};
    return VKML_APPEND(&owner->arena, &owner->desc.kernels, kernel, err);
}

const vkml_job_kernel *vkml_job_kernel_find(const vkml_scope *scope, vkml_error *err)
{
    vkml_case *owner = scope->owner;
    vkml_memo *memo = vkml_scope_memo(scope, scope->step, err);
    if (!memo || memo->kernel) {
        return memo ? memo->kernel : NULL;
    }
    vkml_request request = {0};
    vkml_reads before = vkml_reads_begin(owner);
    bool read = read_request(scope, &request, err);
    bool constant = !vkml_reads_end(owner, before).any;
    if (!read) {
        return NULL;
    }
    vkml_text key = {.arena = scope->arena};
    vkml_request_encode(&request, &key);
    vkml_job_kernel *compiled = vkml_text_finish(&key, err)
                                    ? vkml_map_make(&owner->arena, &owner->kernels_by_request,
                                                    key.data, key.length, sizeof *compiled, err)
                                    : NULL;
    if (!compiled || (!compiled->kernel && !compile(scope, &request, compiled, err))) {
        return NULL;
    }
    memo->kernel = constant ? compiled : NULL;
    return compiled;
}
