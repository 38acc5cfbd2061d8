/* Binds a dispatch: its kernel, its arguments and its groups. */
#include <string.h>

#include "base/file.h"
#include "compiler/codec.h"
#include "runtime/job/bind/binder.h"

/* ---- Kernels */

/* Requests that are compiled together, through one bundle or through none. */
struct vkml_batch {
    vkml_bundle *bundle;
    size_t first; /* among the plan's kernels */
    VKML_LIST(vkml_request) requests;
    VKML_LIST(const vkml_json *) places; /* where each is first made */
};

/* The members of `object`, but for those that `overriding` has too. */
static void read_settings(const vkml_scope *s, const vkml_expr *object, const vkml_expr *overriding,
                          vkml_settings *settings)
{
    vkml_exprs members = vkml_items_of(object);
    VKML_EACH(const vkml_expr, member, &members) {
        if (!overriding || !vkml_json_get(overriding->json, member->json->key)) {
            vkml_setting setting = {member->json->key, vkml_evaluate_text(s, member)};
            BIND_APPEND(s, settings, setting);
        }
    }
}

static const vkml_expr *either(const vkml_expr *own, const vkml_expr *jobs)
{
    return own ? own : jobs;
}

/* The step's own `compile` overrides the job's, key by key. */
static vkml_request read_request(const vkml_scope *s)
{
    static const char *const layouts[] = {"std430", "scalar", NULL};
    static const char *const matrix_layouts[] = {"row", "column", NULL};
    const struct vkml_dispatch_expr *step = &s->step->dispatch;
    const vkml_compile_expr *own = &step->compile, *job = &s->frame->job->compile;
    vkml_request it = {.line_info = s->binder->bound->options->mode == VKML_PLAN_CHECKED};
    it.path = vkml_evaluate_path(s, step->path, vkml_bundle_source_path);
    it.entry = vkml_evaluate_text(s, step->entry);
    it.function = vkml_evaluate_text(s, step->function);
    if (step->derivative) {
        const char *name = vkml_evaluate_text(s, step->derivative);
        bind_must_at(s, step->derivative->json,
                     vkml_derivative_parse(name, &it.derivative, s->err));
    }
    read_settings(s, step->specialize, NULL, &it.specialize);
    read_settings(s, job->defines, own->defines, &it.defines);
    read_settings(s, own->defines, NULL, &it.defines);
    vkml_exprs folders = vkml_items_of(either(own->include, job->include));
    VKML_EACH(const vkml_expr, folder, &folders) {
        BIND_APPEND(s, &it.include, vkml_evaluate_path(s, folder, vkml_bundle_path));
    }
    vkml_exprs flags = vkml_items_of(either(own->flags, job->flags));
    VKML_EACH(const vkml_expr, flag, &flags) {
        BIND_APPEND(s, &it.flags, vkml_evaluate_text(s, flag));
    }
    it.scalar_layout = vkml_evaluate_word(s, either(own->layout, job->layout), layouts) == 1;
    it.column_major =
        vkml_evaluate_word(s, either(own->matrix_layout, job->matrix_layout), matrix_layouts) == 1;
    it.fast_math = vkml_evaluate_flag(s, either(own->fast_math, job->fast_math), false);
    return it;
}

/* It gets the next place among the plan's kernels, which is empty until it is compiled. */
static void add_to_batch(const vkml_scope *s, const vkml_request *request)
{
    vkml_binder *binder = s->binder;
    vkml_plan_desc *desc = &binder->bound->desc;
    vkml_bundle *bundle = s->frame->job->bundle;
    if (!binder->batches.count ||
        binder->batches.items[binder->batches.count - 1].bundle != bundle) {
        BIND_APPEND(s, &binder->batches, (struct vkml_batch){bundle, .first = desc->kernels.count});
    }
    struct vkml_batch *batch = &binder->batches.items[binder->batches.count - 1];
    BIND_APPEND(s, &batch->requests, *request);
    BIND_APPEND(s, &batch->places, s->step->subject);
    BIND_KEEP_IN(s, &desc->kernels, NULL);
}

/* The index of the step's kernel. Each distinct request has one. */
static uint32_t find_kernel(const vkml_scope *s)
{
    vkml_binder *binder = s->binder;
    vkml_request request = read_request(s);
    vkml_text *key = &binder->key;
    key->length = 0;
    vkml_request_encode(&request, key);
    bind_must(s, vkml_text_finish(key, s->err));
    size_t known = binder->kept.kernels.count;
    uint32_t *index =
        vkml_kept_entry(s, &binder->kept.kernels, key->data, key->length, sizeof *index);
    if (binder->kept.kernels.count > known) {
        *index = (uint32_t)known;
        add_to_batch(s, &request);
    }
    if (binder->kept.failure && binder->kept.failed_kernel == *index) {
        *s->err = *binder->kept.failure;
        vkml_throw(&binder->escape);
    }
    return *index;
}

void vkml_compile_batches(const vkml_scope *s)
{
    vkml_binder *binder = s->binder;
    VKML_EACH(const struct vkml_batch, it, &binder->batches) {
        size_t failed = 0;
        if (!vkml_bundle_compile(it->bundle, vkml_device_compiler(binder->bound->device),
                                 it->requests.items, it->requests.count, binder->kept.arena,
                                 binder->bound->desc.kernels.items + it->first, &failed, s->err)) {
            vkml_placed_under(false, it->places.items[failed], s->err);
            binder->kept.failure = BIND_KEEP(s, s->err);
            binder->kept.failed_kernel = it->first + failed;
            return;
        }
    }
}

/* ---- Groups */

static vkml_span find_counts(const vkml_scope *s, const vkml_view_expr *view)
{
    vkml_slice slice = vkml_use_slice(s, view);
    vkml_span span = vkml_slice_span(s, &slice);
    vkml_dtype dtype = slice.buffer->layout.dtype;
    uint64_t count = vkml_pin(s, vkml_slice_count(s, &slice)).magnitude;
    if (vkml_slice_is_ready(s, &slice) && (count * vkml_job_buffer_unit(slice.buffer) != 3 ||
                                           (dtype != VKML_U32 && dtype != VKML_I32))) {
        vkml_refuse(s, view->json, "the group counts must be three u32; slice a longer buffer");
    }
    span.size_bytes = 3 * sizeof(uint32_t); /* a uint3 may have padding after it */
    span.size_formula = 0;
    return span;
}

/* More groups than fit along x go on along z. */
static vkml_dims spread(const vkml_scope *s, const vkml_expr *flat)
{
    vkml_amount most = vkml_amount_of(vkml_scope_device(s)->limits.groups[0]);
    vkml_amount count = vkml_evaluate_count(s, flat, 0);
    return (vkml_dims){3,
                       {vkml_apply(s, VKML_OP_MIN, count, most), vkml_amount_of(1),
                        vkml_apply(s, VKML_OP_DIVIDE_UP, count, most)}};
}

static void bind_groups(const vkml_scope *s, const vkml_kernel *kernel, vkml_dispatch *dispatch)
{
    const struct vkml_dispatch_expr *step = &s->step->dispatch;
    if (step->groups.buffer) {
        dispatch->indirect = true;
        dispatch->counts = find_counts(s, step->groups.buffer);
        return;
    }
    const vkml_expr *expr = either(step->threads, step->groups.counts);
    vkml_dims counts = expr ? vkml_evaluate_dims(s, expr) : spread(s, step->groups.flat);
    if (expr && (counts.rank < 1 || counts.rank > VKML_COUNT(dispatch->groups))) {
        vkml_refuse(s, expr->json, "expected one to three numbers, not %u", counts.rank);
    }
    for (uint32_t axis = 0; axis < VKML_COUNT(dispatch->groups); axis++) {
        vkml_amount count = axis < counts.rank ? counts.items[axis] : vkml_amount_of(1);
        if (step->threads) {
            count =
                vkml_apply(s, VKML_OP_DIVIDE_UP, count, vkml_amount_of(kernel->group_size[axis]));
        }
        dispatch->groups[axis] = vkml_present(s, count).magnitude;
        dispatch->group_formulas[axis] = count.formula;
    }
}

static const char *default_name(const vkml_kernel *kernel)
{
    bool telling = strcmp(kernel->entry, "main") != 0 && strcmp(kernel->entry, "computeMain") != 0;
    return telling ? kernel->entry : vkml_path_name(kernel->path);
}

void vkml_bind_dispatch(const vkml_scope *s)
{
    vkml_dispatch it = {.kernel = find_kernel(s)};
    const vkml_kernel *kernel = s->binder->bound->desc.kernels.items[it.kernel];
    if (!kernel) {
        s->binder->is_draft = true;
        return;
    }
    vkml_cursor parameters = vkml_cursor_root(s->binder->arena, &it.arguments, kernel->parameters);
    if (kernel->is_function) {
        uint64_t groups =
            vkml_divide_up(vkml_bind_function(s, kernel, parameters), VKML_FUNCTION_GROUP_SIZE);
        it.groups[0] = vkml_min(groups, VKML_FUNCTION_ROW_GROUPS);
        it.groups[1] = vkml_divide_up(groups, VKML_FUNCTION_ROW_GROUPS);
        it.groups[2] = 1;
    } else {
        vkml_encode_arguments(s, kernel, parameters, kernel->parameters->element);
        bind_groups(s, kernel, &it);
    }
    /* Only a step's first pass is timed, so these are not pinned. */
    it.call = s->frame->call;
    it.flops = vkml_present(s, vkml_evaluate_amount(s, s->step->dispatch.flops, 0)).real;
    it.bytes = vkml_present(s, vkml_evaluate_amount(s, s->step->dispatch.bytes, 0)).real;
    vkml_add_command(s,
                     (vkml_command){VKML_COMMAND_DISPATCH, default_name(kernel), .dispatch = it});
}
