/* Holds a plan against the device's features and limits, before anything is made. */
#include <inttypes.h>

#include "runtime/plan/private/state.h"

static bool check_range(const vkml_plan *plan, const vkml_command *command,
                        const vkml_binding *binding, uint64_t most_bytes, uint64_t alignment,
                        vkml_error *err)
{
    const char *name = plan->desc->buffers.items[binding->span.buffer].name;
    if (binding->span.size_bytes > most_bytes) {
        return vkml_fail(err, VKML_ERR_UNSUPPORTED, command->origin,
                         "step '%s' binds %" PRIu64 " bytes of '%s' to '%s', and the device's "
                         "limit is %" PRIu64 "; a pointer has none",
                         command->name, binding->span.size_bytes, name, binding->name, most_bytes);
    }
    return binding->span.offset_bytes % alignment == 0 ||
           vkml_fail(err, VKML_ERR_UNSUPPORTED, command->origin,
                     "step '%s' binds '%s' to '%s' from byte %" PRIu64 ", and the device needs an "
                     "offset alignment of %" PRIu64 " bytes; a pointer takes any",
                     command->name, name, binding->name, binding->span.offset_bytes, alignment);
}

/* Whether a texture that the dispatch samples is sure to meet a linear filter. */
static bool is_filtered(const vkml_plan *plan, const vkml_dispatch *dispatch,
                        const vkml_binding *texture, vkml_descriptor_kind kind)
{
    const vkml_kernel *kernel = plan->desc->kernels.items[dispatch->kernel];
    VKML_EACH(const vkml_binding, it, &dispatch->arguments.bindings) {
        const vkml_descriptor *descriptor = vkml_binding_descriptor(it, kernel);
        bool may_serve = kind == VKML_DESCRIPTOR_COMBINED_IMAGE
                             ? it == texture
                             : descriptor && descriptor->kind == VKML_DESCRIPTOR_SAMPLER;
        if (may_serve && (it->sampler.nearest || it->sampler.compare_less)) {
            return false;
        }
    }
    return true;
}

static bool check_format(const vkml_plan *plan, const vkml_command *command,
                         const vkml_binding *binding, vkml_texel_format format,
                         const vkml_descriptor *use, vkml_error *err)
{
    if (!format.channels) {
        return vkml_fail(err, VKML_ERR_INPUT, command->origin, "'%s' needs a format",
                         binding->name);
    }
    bool filtered = is_filtered(plan, &command->dispatch, binding, use->kind);
    if (!vkml_gpu_check_format(vkml_gpu_about(plan->gpu), format, use, filtered, err)) {
        vkml_error_append(err, " ('%s' of step '%s')", binding->name, command->name);
        vkml_error_move(err, command->origin);
        return false;
    }
    return true;
}

static bool check_binding(const vkml_plan *plan, const vkml_command *command,
                          const vkml_binding *binding, const vkml_descriptor *descriptor,
                          vkml_error *err)
{
    vkml_descriptor_kind kind = descriptor->kind;
    const vkml_gpu_limits *limits = &vkml_gpu_about(plan->gpu)->limits;
    if (kind == VKML_DESCRIPTOR_UNIFORM_BUFFER && binding->block &&
        binding->block->size_bytes > limits->uniform_range_bytes) {
        return vkml_fail(err, VKML_ERR_UNSUPPORTED, command->origin,
                         "'%s' of step '%s' is a uniform block of %" PRIu64 " bytes, and the "
                         "device's limit is %" PRIu64,
                         binding->name, command->name, binding->block->size_bytes,
                         limits->uniform_range_bytes);
    }
    if (vkml_descriptor_is_image(kind) && binding->image < plan->desc->images.count) {
        return check_format(plan, command, binding, plan->desc->images.items[binding->image].format,
                            descriptor, err);
    }
    if (!vkml_descriptor_is_span(kind) || vkml_span_is_null(binding->span)) {
        return true;
    }
    if (kind == VKML_DESCRIPTOR_STORAGE_BUFFER) {
        return check_range(plan, command, binding, limits->storage_range_bytes,
                           limits->storage_alignment, err);
    }
    vkml_texel_format format = binding->format;
    return check_format(plan, command, binding, format, descriptor, err) &&
           check_range(plan, command, binding,
                       limits->texel_count * format.channels * vkml_dtype_size(format.dtype),
                       limits->texel_alignment, err);
}

static bool check_groups(const vkml_plan *plan, const vkml_command *command, vkml_error *err)
{
    const vkml_dispatch *dispatch = &command->dispatch;
    if (dispatch->indirect) {
        return dispatch->counts.offset_bytes % 4 == 0 ||
               vkml_fail(err, VKML_ERR_UNSUPPORTED, command->origin,
                         "the group counts of step '%s' must start at a multiple of 4 bytes",
                         command->name);
    }
    const uint32_t *limits = vkml_gpu_about(plan->gpu)->limits.groups;
    for (int axis = 0; axis < 3 && !vkml_dispatch_is_empty(dispatch); axis++) {
        if (dispatch->groups[axis] > limits[axis]) {
            return vkml_fail(err, VKML_ERR_UNSUPPORTED, command->origin,
                             "step '%s' needs %" PRIu64 " groups along %c, and the device's limit "
                             "is %u",
                             command->name, dispatch->groups[axis], "xyz"[axis], limits[axis]);
        }
    }
    return true;
}

static bool points_into(const vkml_data *data, vkml_span span)
{
    for (size_t i = 0; data && i < data->relocations.count; i++) {
        if (vkml_spans_overlap(data->relocations.items[i].target, span)) {
            return true;
        }
    }
    return false;
}

/* An image is a copy of its span, and would overwrite what the dispatch put there by another way.
 */
static bool check_sole_writer(const vkml_plan *plan, const vkml_command *command,
                              const vkml_binding *image, vkml_error *err)
{
    const vkml_arguments *arguments = &command->dispatch.arguments;
    const vkml_kernel *kernel = plan->desc->kernels.items[command->dispatch.kernel];
    vkml_span texels = vkml_binding_span(plan->desc, image, VKML_DESCRIPTOR_STORAGE_IMAGE);
    bool pointed_to = points_into(arguments->push_constants, texels);
    const vkml_binding *rival = NULL;
    VKML_EACH(const vkml_binding, other, &arguments->bindings) {
        const vkml_descriptor *descriptor = vkml_binding_descriptor(other, kernel);
        if (descriptor && descriptor->writes &&
            !(vkml_descriptor_is_image(descriptor->kind) && other->image == image->image) &&
            vkml_spans_overlap(texels, vkml_binding_span(plan->desc, other, descriptor->kind))) {
            rival = other;
        }
        pointed_to |= points_into(other->block, texels);
    }
    if (!rival && !pointed_to) {
        return true;
    }
    const char *quote = rival ? "'" : "";
    return vkml_fail(err, VKML_ERR_INPUT, command->origin,
                     "step '%s' may write '%s' through both the texture '%s' and %s%s%s, and one "
                     "would undo the other; give each a buffer of its own",
                     command->name, plan->desc->buffers.items[texels.buffer].name, image->name,
                     quote, rival ? rival->name : "a pointer", quote);
}

bool vkml_plan_check_dispatch(const vkml_plan *plan, const vkml_command *command, vkml_error *err)
{
    const vkml_dispatch *dispatch = &command->dispatch;
    const vkml_kernel *kernel = plan->desc->kernels.items[dispatch->kernel];
    VKML_EACH(const vkml_binding, binding, &dispatch->arguments.bindings) {
        const vkml_descriptor *descriptor = vkml_binding_descriptor(binding, kernel);
        if (!descriptor) {
            continue;
        }
        bool writes_image = descriptor->writes && vkml_descriptor_is_image(descriptor->kind);
        if (!check_binding(plan, command, binding, descriptor, err) ||
            (writes_image && !check_sole_writer(plan, command, binding, err))) {
            return false;
        }
    }
    return check_groups(plan, command, err);
}

static void note_pointer(void *context, vkml_access access)
{
    (void)context;
    if (access.relocation) {
        access.relocation->writes = access.writes;
    }
}

static bool prepare_command(void *context, vkml_command *command, vkml_error *err)
{
    vkml_plan *plan = context;
    if (command->kind != VKML_COMMAND_DISPATCH) {
        return true;
    }
    command->dispatch.cost = (vkml_cost){0};
    vkml_command_accesses(plan->desc, command, note_pointer, NULL);
    uint32_t index = command->dispatch.kernel;
    uint32_t *count = &plan->kernels[index].unbounded_count;
    VKML_EACH(const vkml_binding, binding, &command->dispatch.arguments.bindings) {
        const vkml_descriptor *descriptor =
            vkml_binding_descriptor(binding, plan->desc->kernels.items[index]);
        if (descriptor && !descriptor->count) {
            *count = (uint32_t)vkml_max(*count, (uint64_t)binding->element + 1);
        }
    }
    return vkml_plan_check_dispatch(plan, command, err);
}

static bool check_kernels(vkml_plan *plan, vkml_error *err)
{
    for (size_t i = 0; i < plan->desc->kernels.count; i++) {
        const vkml_kernel *kernel = plan->desc->kernels.items[i];
        uint32_t *count = &plan->kernels[i].unbounded_count;
        *count = *count ? *count : 1;
        vkml_error lack;
        if (!vkml_gpu_check_kernel(vkml_gpu_about(plan->gpu), kernel, *count, &lack)) {
            return vkml_fail(err, lack.status, (vkml_loc){.path = kernel->path}, "'%s' %s",
                             kernel->entry, lack.message);
        }
    }
    return true;
}

static bool check_images(const vkml_plan *plan, vkml_error *err)
{
    VKML_EACH(const vkml_image_desc, image, &plan->desc->images) {
        const vkml_plan_buffer_desc *buffer = &plan->desc->buffers.items[image->texels.buffer];
        vkml_image_shape shape = vkml_image_desc_shape(image);
        if (!vkml_gpu_check_image(vkml_gpu_about(plan->gpu), &shape, err)) {
            vkml_error_append(err, " ('%s')", buffer->name);
            vkml_error_move(err, buffer->origin);
            return false;
        }
        size_t texel_bytes = image->format.channels * vkml_dtype_size(image->format.dtype);
        if (image->texels.offset_bytes % texel_bytes) {
            return vkml_fail(err, VKML_ERR_UNSUPPORTED, buffer->origin,
                             "a texture in '%s' must start at a multiple of %zu bytes",
                             buffer->name, texel_bytes);
        }
    }
    return true;
}

/* Kernels go first, as a missing feature says more than a limit; and last, with their arrays. */
bool vkml_plan_validate(vkml_plan *plan, vkml_error *err)
{
    return check_kernels(plan, err) && vkml_plan_lay_out(plan, err) && check_images(plan, err) &&
           vkml_commands_visit(&plan->desc->commands, prepare_command, plan, err) &&
           check_kernels(plan, err);
}
