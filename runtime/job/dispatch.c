#include "runtime/job/dispatch.h"

#include "runtime/job/encode.h"

static bool read_indirect(const vkml_scope *scope, const vkml_json *json, vkml_dispatch *dispatch,
                          vkml_error *err)
{
    vkml_view view;
    if (!vkml_view_use(scope, json->string, json, &view, err)) {
        return false;
    }
    dispatch->indirect = true;
    if (scope->owner->phase == VKML_PHASE_SURVEY) {
        return true;
    }
    const vkml_layout *layout = &view.buffer->layout;
    if (vkml_view_scalars(&view) != 3 || (layout->dtype != VKML_U32 && layout->dtype != VKML_I32)) {
        return vkml_json_fail(err, json,
                              "the group counts must be three u32; slice a longer buffer");
    }
    if (!vkml_view_span(&view, json, &dispatch->counts, err)) {
        return false;
    }
    dispatch->counts.size_bytes = 3 * sizeof(uint32_t); /* a uint3 may have padding after it */
    return true;
}

static bool read_groups(const vkml_scope *scope, const vkml_kernel *kernel, vkml_dispatch *dispatch,
                        vkml_error *err)
{
    const vkml_json *threads = vkml_json_get(scope->step, "threads");
    const vkml_json *json = threads ? threads : vkml_json_get(scope->step, "groups");
    if (json->kind == VKML_JSON_OBJECT) {
        return read_indirect(scope, vkml_json_get(json, "buffer"), dispatch, err);
    }
    vkml_shape counts;
    if (!vkml_scope_shape(scope, json, &counts, err)) {
        return false;
    }
    for (uint32_t axis = 0; axis < 3; axis++) {
        uint64_t count = axis < counts.rank ? counts.dims[axis] : 1;
        dispatch->groups[axis] = threads ? vkml_divide_up(count, kernel->group_size[axis]) : count;
    }
    return true;
}

bool vkml_lower_dispatch(const vkml_scope *scope, vkml_command *command, vkml_error *err)
{
    const vkml_job_kernel *compiled = vkml_job_kernel_find(scope, err);
    if (!compiled) {
        return false;
    }
    vkml_dispatch *dispatch = &command->dispatch;
    vkml_number flops = {0}, bytes = {0};
    if (!vkml_encode_arguments(scope, compiled->kernel, &dispatch->arguments, err) ||
        !read_groups(scope, compiled->kernel, dispatch, err) ||
        !vkml_scope_number(scope, vkml_json_get(scope->step, "flops"), &flops, err) ||
        !vkml_scope_number(scope, vkml_json_get(scope->step, "bytes"), &bytes, err)) {
        return false;
    }
    command->kind = VKML_COMMAND_DISPATCH;
    command->name = vkml_json_get(scope->step, "name") ? command->name : compiled->name;
    dispatch->kernel = compiled->index;
    dispatch->flops = flops.real;
    dispatch->bytes = bytes.real;
    return true;
}
