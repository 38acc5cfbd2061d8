/* Turns a step's `kernel`, `entry` or `function`, `specialize` and `compile` into a request to the
 * compiler. */
#include "compiler/codec.h"
#include "runtime/job/bind/binder.h"

typedef bool read_fn(const vkml_scope *scope, const vkml_expr *expr, const char **text,
                     vkml_error *err);

/* From a list, or from one string in its place. */
static bool read_strings(const vkml_scope *scope, const vkml_expr *expr, read_fn *read,
                         vkml_strings *strings, vkml_error *err)
{
    bool is_list = expr && expr->json->kind == VKML_JSON_ARRAY;
    for (size_t i = 0; i < (is_list ? expr->operands.count : expr != NULL); i++) {
        const char *text = NULL;
        if (!read(scope, is_list ? &expr->operands.items[i] : expr, &text, err) ||
            !VKML_APPEND(scope->binder->arena, strings, text, err)) {
            return false;
        }
    }
    return true;
}

/* The members of `object`, but for those that `overriding` has too. */
static bool read_settings(const vkml_scope *scope, const vkml_expr *object,
                          const vkml_expr *overriding, vkml_settings *settings, vkml_error *err)
{
    for (size_t i = 0; object && i < object->operands.count; i++) {
        const vkml_expr *member = &object->operands.items[i];
        vkml_setting setting = {.name = member->json->key};
        if (!(overriding && vkml_json_get(overriding->json, setting.name)) &&
            !(vkml_evaluate_text(scope, member, &setting.value, err) &&
              VKML_APPEND(scope->binder->arena, settings, setting, err))) {
            return false;
        }
    }
    return true;
}

static const vkml_expr *either(const vkml_expr *own, const vkml_expr *jobs)
{
    return own ? own : jobs;
}

/* The step's own `compile` overrides the job's, key by key. */
static bool read_request(const vkml_scope *scope, vkml_request *request, vkml_error *err)
{
    static const char *const layouts[] = {"std430", "scalar", NULL};
    static const char *const matrix_layouts[] = {"row", "column", NULL};
    const struct vkml_dispatch_expr *step = &scope->step->dispatch;
    const vkml_compile_expr *own = &step->compile, *job = &scope->frame->job->compile;
    const char *derivative = NULL;
    unsigned layout = 0, matrix_layout = 0;
    bool read =
        vkml_evaluate_source_path(scope, step->path, &request->path, err) &&
        vkml_evaluate_text(scope, step->entry, &request->entry, err) &&
        vkml_evaluate_text(scope, step->function, &request->function, err) &&
        vkml_evaluate_text(scope, step->derivative, &derivative, err) &&
        (!derivative || vkml_placed(vkml_derivative_parse(derivative, &request->derivative, err),
                                    step->derivative->json, err)) &&
        read_settings(scope, step->specialize, NULL, &request->specialize, err) &&
        read_settings(scope, job->defines, own->defines, &request->defines, err) &&
        read_settings(scope, own->defines, NULL, &request->defines, err) &&
        read_strings(scope, either(own->include, job->include), vkml_evaluate_path,
                     &request->include, err) &&
        read_strings(scope, either(own->flags, job->flags), vkml_evaluate_text, &request->flags,
                     err) &&
        vkml_evaluate_word(scope, either(own->layout, job->layout), layouts, &layout, err) &&
        vkml_evaluate_word(scope, either(own->matrix_layout, job->matrix_layout), matrix_layouts,
                           &matrix_layout, err) &&
        vkml_evaluate_flag(scope, either(own->fast_math, job->fast_math), &request->fast_math, err);
    request->scalar_layout = layout == 1;
    request->column_major = matrix_layout == 1;
    request->line_info = scope->binder->bound->options->mode == VKML_PLAN_CHECKED;
    return read;
}

const vkml_job_kernel *vkml_request_kernel(const vkml_scope *scope, vkml_error *err)
{
    vkml_binder *binder = scope->binder;
    vkml_request request = {0};
    if (!read_request(scope, &request, err)) {
        return NULL;
    }
    vkml_arena_clear(&binder->scratch);
    vkml_text key = {.arena = &binder->scratch};
    vkml_request_encode(&request, &key);
    size_t known = binder->kernels.count;
    vkml_job_kernel *it = vkml_text_finish(&key, err)
                              ? vkml_map_make(binder->lasting, &binder->kernels, key.data,
                                              key.length, sizeof *it, err)
                              : NULL;
    if (it && binder->kernels.count > known) {
        *it = (vkml_job_kernel){
            .index = (uint32_t)known, .request = request, .bundle = scope->frame->job->bundle};
        it = VKML_APPEND(binder->lasting, &binder->kernel_list, it, err) ? it : NULL;
    }
    if (it && it->failure) {
        *err = *it->failure;
        vkml_placed_under(false, scope->step->subject, err);
        return NULL;
    }
    binder->is_draft |= it && !it->kernel;
    return it;
}

/* For kernels that all come through one bundle, or through none. */
static bool compile(vkml_binder *binder, vkml_job_kernel **fresh, size_t count, size_t *failed,
                    vkml_error *err)
{
    vkml_device *device = binder->bound->device;
    vkml_request *requests = VKML_NEW(binder->arena, vkml_request, count, err);
    const vkml_kernel **kernels = VKML_NEW(binder->arena, const vkml_kernel *, count, err);
    if (!requests || !kernels) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        requests[i] = fresh[i]->request;
    }
    vkml_bundle_compile(fresh[0]->bundle, vkml_device_compiler(device), requests, count,
                        binder->lasting, kernels, failed, err);
    for (size_t i = 0; i < *failed; i++) {
        fresh[i]->kernel = kernels[i];
    }
    return true;
}

bool vkml_compile_requested(vkml_binder *binder, vkml_error *err)
{
    vkml_job_kernel **fresh = binder->kernel_list.items + binder->compiled_count;
    vkml_job_kernel **end = binder->kernel_list.items + binder->kernel_list.count;
    binder->compiled_count = binder->kernel_list.count;
    for (size_t count = 0, failed = 0; fresh < end; fresh += count) {
        count = 1;
        while (fresh + count < end && fresh[count]->bundle == fresh[0]->bundle) {
            count++;
        }
        if (!compile(binder, fresh, count, &failed, err)) {
            return false;
        }
        if (failed < count) {
            fresh[failed]->failure = vkml_arena_copy(binder->lasting, err, sizeof *err, err);
            return fresh[failed]->failure != NULL;
        }
    }
    return true;
}
