/* Binds a dispatch: its kernel, its arguments and its groups. */
#include <string.h>

#include "base/file.h"
#include "runtime/job/bind/binder.h"

static bool bind_indirect(const vkml_scope *scope, const vkml_view_expr *view,
                          vkml_dispatch *dispatch, vkml_error *err)
{
    vkml_binder *binder = scope->binder;
    vkml_slice slice;
    if (!vkml_use_slice(scope, view, &slice, err) ||
        !vkml_slice_span(binder, &slice, view->json, &dispatch->counts, err)) {
        return false;
    }
    const vkml_layout *layout = &slice.buffer->layout;
    uint64_t count = vkml_pin(binder, vkml_slice_count(binder, &slice)).magnitude;
    dispatch->indirect = true;
    dispatch->counts.size_bytes = 3 * sizeof(uint32_t); /* a uint3 may have padding after it */
    dispatch->counts.size_formula = 0;
    return !vkml_slice_is_ready(binder, &slice) ||
           (count * vkml_job_buffer_unit(slice.buffer) == 3 &&
            (layout->dtype == VKML_U32 || layout->dtype == VKML_I32)) ||
           vkml_json_fail(err, view->json,
                          "the group counts must be three u32; slice a longer buffer");
}

/* More groups than fit along x go on along z. */
static bool spread(const vkml_scope *scope, const vkml_expr *expr, vkml_dims *counts,
                   vkml_error *err)
{
    vkml_binder *binder = scope->binder;
    const vkml_gpu_info *info = vkml_device_info(binder->bound->device, err);
    vkml_amount count = {0};
    if (!info || !vkml_evaluate_count(scope, expr, &count, err)) {
        return false;
    }
    vkml_amount most = vkml_amount_of(info->limits.groups[0]);
    *counts = (vkml_dims){3,
                          {vkml_apply(binder, VKML_OP_MIN, count, most), vkml_amount_of(1),
                           vkml_apply(binder, VKML_OP_DIVIDE_UP, count, most)}};
    return true;
}

static bool bind_groups(const vkml_scope *scope, const vkml_kernel *kernel, vkml_dispatch *dispatch,
                        vkml_error *err)
{
    const struct vkml_dispatch_expr *step = &scope->step->dispatch;
    const vkml_expr *expr = step->threads ? step->threads : step->groups.counts;
    if (step->groups.buffer) {
        return bind_indirect(scope, step->groups.buffer, dispatch, err);
    }
    vkml_dims counts;
    if (!(expr ? vkml_evaluate_dims(scope, expr, &counts, err)
               : spread(scope, step->groups.flat, &counts, err))) {
        return false;
    }
    if (expr && (counts.rank < 1 || counts.rank > VKML_COUNT(dispatch->groups))) {
        return vkml_json_fail(err, expr->json, "expected one to three numbers, not %u",
                              counts.rank);
    }
    for (uint32_t axis = 0; axis < VKML_COUNT(dispatch->groups); axis++) {
        vkml_amount count = axis < counts.rank ? counts.items[axis] : vkml_amount_of(1);
        if (step->threads) {
            count = vkml_apply(scope->binder, VKML_OP_DIVIDE_UP, count,
                               vkml_amount_of(kernel->group_size[axis]));
        }
        dispatch->groups[axis] = vkml_present(scope->binder, count).magnitude;
        dispatch->group_formulas[axis] = count.formula;
    }
    return true;
}

/* Only a loop's first pass is timed, so the figure is not pinned. */
static bool read_figure(const vkml_scope *scope, const vkml_expr *expr, double *figure,
                        vkml_error *err)
{
    vkml_amount amount = {0};
    bool ok = vkml_evaluate_amount(scope, expr, &amount, err);
    *figure = vkml_present(scope->binder, amount).real;
    return ok;
}

static const char *default_name(const vkml_kernel *kernel)
{
    bool telling = strcmp(kernel->entry, "main") != 0 && strcmp(kernel->entry, "computeMain") != 0;
    return telling ? kernel->entry : vkml_path_name(kernel->path);
}

bool vkml_bind_dispatch(const vkml_scope *scope, vkml_commands *commands, vkml_error *err)
{
    const vkml_job_kernel *compiled = vkml_request_kernel(scope, err);
    if (!compiled || !compiled->kernel) {
        return compiled != NULL;
    }
    const vkml_kernel *kernel = compiled->kernel;
    vkml_dispatch dispatch = {.kernel = compiled->index};
    bool bound = kernel->is_function
                     ? vkml_bind_function(scope, kernel, &dispatch, commands, err)
                     : vkml_encode_arguments(scope, kernel, &dispatch.arguments, err) &&
                           bind_groups(scope, kernel, &dispatch, err);
    if (!bound || !read_figure(scope, scope->step->dispatch.flops, &dispatch.flops, err) ||
        !read_figure(scope, scope->step->dispatch.bytes, &dispatch.bytes, err)) {
        return false;
    }
    vkml_command *command =
        vkml_add_command(scope, VKML_COMMAND_DISPATCH, default_name(kernel), commands, err);
    if (command) {
        command->dispatch = dispatch;
    }
    return command != NULL;
}
