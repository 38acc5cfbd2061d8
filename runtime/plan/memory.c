/* Gives a plan's buffers their memory. Scratch lies on a stack, as a program's locals do: that of a
 * call starts where its caller's ends, so calls that are never under way together share theirs. */
#include <inttypes.h>

#include "runtime/plan/private/state.h"

enum {
    ALIGNMENT_BYTES = 256
};

static bool classify(vkml_plan *plan, bool shares, vkml_error *err)
{
    const vkml_plan_desc *desc = plan->desc;
    const vkml_footprint *footprints =
        vkml_commands_footprints(desc, &desc->commands, &plan->scratch, err);
    for (size_t i = 0; footprints && i < desc->buffers.count; i++) {
        const vkml_plan_buffer_desc *it = &desc->buffers.items[i];
        vkml_plan_buffer *buffer = &plan->buffers[i];
        buffer->escapes = footprints[i].escapes;
        buffer->written = buffer->escapes || footprints[i].written.size_bytes;
        buffer->shared = shares && it->transient && buffer->written && !buffer->escapes;
    }
    VKML_EACH(const vkml_image_desc, image, &desc->images) {
        plan->buffers[image->texels.buffer].shared = false;
    }
    return footprints != NULL;
}

/* Places each shared buffer of one kind after those that its call has already. */
static bool stack_buffers(vkml_plan *plan, bool poisoned, vkml_error *err)
{
    for (uint32_t i = 0; i < plan->desc->buffers.count; i++) {
        const vkml_plan_buffer_desc *it = &plan->desc->buffers.items[i];
        vkml_plan_buffer *buffer = &plan->buffers[i];
        vkml_plan_call *call = &plan->calls[it->call];
        if (it->poisoned != poisoned || !it->call || !buffer->written) {
            continue;
        }
        if (buffer->shared) {
            buffer->offset_bytes = call->end_bytes;
            call->end_bytes += vkml_round_up(it->size_bytes, ALIGNMENT_BYTES);
        }
        if (buffer->shared && poisoned) {
            call->poisoned.size_bytes = call->end_bytes;
        } else if (!VKML_APPEND(&plan->arena, &call->others, i, err)) {
            return false;
        }
    }
    return true;
}

static bool stack_calls(vkml_plan *plan, bool shares, vkml_error *err)
{
    const vkml_plan_desc *desc = plan->desc;
    plan->shared_bytes = 0;
    plan->calls = VKML_NEW(&plan->arena, vkml_plan_call, desc->callers.count + 1, err);
    if (!plan->calls || !classify(plan, shares, err) || !stack_buffers(plan, true, err) ||
        !stack_buffers(plan, false, err)) {
        return false;
    }
    for (size_t i = 0; i < desc->callers.count; i++) {
        vkml_plan_call *call = &plan->calls[i + 1];
        call->poisoned.offset_bytes = plan->calls[desc->callers.items[i]].end_bytes;
        call->end_bytes += call->poisoned.offset_bytes;
        plan->shared_bytes = vkml_max(plan->shared_bytes, call->end_bytes);
    }
    return true;
}

static bool check_memory(const vkml_plan *plan, vkml_error *err)
{
    const vkml_gpu_limits *limits = &vkml_gpu_about(plan->gpu)->limits;
    const vkml_plan_buffer_desc *largest = NULL;
    uint64_t total_bytes = plan->shared_bytes;
    for (size_t i = 0; i < plan->desc->buffers.count; i++) {
        const vkml_plan_buffer_desc *buffer = &plan->desc->buffers.items[i];
        largest = !largest || buffer->size_bytes > largest->size_bytes ? buffer : largest;
        if (!plan->buffers[i].shared && !vkml_add(total_bytes, buffer->size_bytes, &total_bytes)) {
            total_bytes = UINT64_MAX;
        }
    }
    if (largest && total_bytes > limits->memory_bytes) {
        return vkml_fail(err, VKML_ERR_MEMORY, largest->origin,
                         "out of device memory: the buffers take %" PRIu64 " bytes ('%s' %" PRIu64
                         "), and the device has %" PRIu64,
                         total_bytes, largest->name, largest->size_bytes, limits->memory_bytes);
    }
    return !largest || largest->size_bytes <= limits->buffer_bytes ||
           vkml_fail(err, VKML_ERR_UNSUPPORTED, largest->origin,
                     "'%s' takes %" PRIu64 " bytes of memory, and the device's limit for one "
                     "buffer is %" PRIu64,
                     largest->name, largest->size_bytes, limits->buffer_bytes);
}

/* In a checked plan nothing is shared, so that each buffer has its own bounds. Nor is anything if
 * the stack is more than one of the device's buffers can hold. */
bool vkml_plan_lay_out(vkml_plan *plan, vkml_error *err)
{
    return stack_calls(plan, plan->mode != VKML_PLAN_CHECKED, err) &&
           (plan->shared_bytes <= vkml_gpu_about(plan->gpu)->limits.buffer_bytes ||
            stack_calls(plan, false, err)) &&
           check_memory(plan, err);
}

static bool fail_to_allocate(const vkml_plan_buffer_desc *buffer, vkml_error *err)
{
    vkml_error_append(err, " for '%s', of %" PRIu64 " bytes", buffer->name, buffer->size_bytes);
    vkml_error_move(err, buffer->origin);
    return false;
}

static bool allocate_buffer(vkml_plan *plan, size_t index, vkml_gpu_buffer *stack, vkml_error *err)
{
    const vkml_plan_buffer_desc *desc = &plan->desc->buffers.items[index];
    vkml_plan_buffer *buffer = &plan->buffers[index];
    buffer->offset_bytes =
        buffer->shared ? buffer->offset_bytes + plan->calls[desc->call].poisoned.offset_bytes : 0;
    if (buffer->shared || desc->external) {
        buffer->gpu = buffer->shared ? stack : desc->external;
    } else {
        buffer->gpu = vkml_gpu_buffer_create(plan->gpu, &plan->arena, desc->size_bytes, err);
    }
    return buffer->gpu || fail_to_allocate(desc, err);
}

static bool allocate_image(vkml_plan *plan, size_t index, vkml_error *err)
{
    const vkml_image_desc *image = &plan->desc->images.items[index];
    vkml_plan_buffer *buffer = &plan->buffers[image->texels.buffer];
    vkml_image_shape shape = vkml_image_desc_shape(image);
    vkml_mirror *mirror = &plan->mirrors[index];
    *mirror = (vkml_mirror){.desc = image,
                            .gpu = vkml_gpu_image_create(plan->gpu, &plan->arena, &shape, err),
                            .stale = true,
                            .next = buffer->mirrors};
    buffer->mirrors = mirror;
    return mirror->gpu || fail_to_allocate(&plan->desc->buffers.items[image->texels.buffer], err);
}

bool vkml_plan_allocate(vkml_plan *plan, vkml_error *err)
{
    vkml_plan_announce(plan, "allocating the buffers");
    vkml_gpu_buffer *stack = NULL;
    bool ok = !plan->shared_bytes ||
              (stack = vkml_gpu_buffer_create(plan->gpu, &plan->arena, plan->shared_bytes, err));
    for (size_t i = 0; i <= plan->desc->callers.count; i++) {
        plan->calls[i].poisoned.buffer = stack;
    }
    for (size_t i = 0; ok && i < plan->desc->buffers.count; i++) {
        ok = allocate_buffer(plan, i, stack, err);
    }
    for (size_t i = 0; ok && i < plan->desc->images.count; i++) {
        ok = allocate_image(plan, i, err);
    }
    return ok;
}
