/* Gives a plan's buffers their memory. Scratch lies on a stack, as a program's locals do: the
 * frame of a call is above its caller's, so calls that are never under way together share memory.
 *
 * To poison a frame as its call starts would take a barrier on either side of the fill. So the
 * stack has some slack, frames move up through memory that still holds poison, and one fill serves
 * all the calls until the top is reached. */
#include <assert.h>
#include <inttypes.h>

#include "runtime/plan/private/state.h"

enum {
    ALIGNMENT_BYTES = 256,
    SLACK_BYTES = 2 << 20, /* beyond this, a fill costs more than its barriers do */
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
        buffer->is_alias =
            shares && it->twin && !buffer->written && !plan->buffers[it->twin - 1].written;
    }
    VKML_EACH(const vkml_image_desc, image, &desc->images) {
        plan->buffers[image->texels.buffer].shared = false;
    }
    return footprints != NULL;
}

static bool build_frames(vkml_plan *plan, vkml_error *err)
{
    for (uint32_t i = 0; i < plan->desc->buffers.count; i++) {
        const vkml_plan_buffer_desc *it = &plan->desc->buffers.items[i];
        vkml_plan_buffer *buffer = &plan->buffers[i];
        vkml_plan_call *call = &plan->calls[it->call];
        if (!it->call || !buffer->written) {
            continue;
        }
        if (buffer->shared) {
            buffer->offset_bytes = call->size_bytes;
            call->size_bytes += vkml_round_up(it->size_bytes, ALIGNMENT_BYTES);
        }
        if (buffer->shared && it->poisoned) {
            call->has_poison = true;
        } else if (!VKML_APPEND(&plan->arena, &call->others, i, err)) {
            return false;
        }
    }
    return true;
}

static vkml_plan_call *caller_of(const vkml_plan *plan, size_t index)
{
    return &plan->calls[plan->desc->callers.items[index - 1]];
}

static bool stack_calls(vkml_plan *plan, bool shares, vkml_error *err)
{
    size_t count = plan->desc->callers.count;
    plan->calls = VKML_NEW(&plan->arena, vkml_plan_call, count + 1, err);
    if (!plan->calls || !classify(plan, shares, err) || !build_frames(plan, err)) {
        return false;
    }
    for (size_t i = count; i > 0; i--) {
        const vkml_plan_call *call = &plan->calls[i];
        vkml_plan_call *caller = caller_of(plan, i);
        caller->callee_bytes =
            vkml_max(caller->callee_bytes, call->size_bytes + call->callee_bytes);
    }
    plan->stack.size_bytes = plan->calls[0].callee_bytes;
    return true;
}

/* What the commands would take of the stack if no memory served twice, up to `most_bytes`. */
static uint64_t sum_frames(const vkml_plan *plan, const vkml_commands *commands,
                           uint64_t most_bytes)
{
    uint64_t sum_bytes = 0;
    VKML_EACH(const vkml_command, it, commands) {
        uint64_t bytes = 0;
        if (it->kind == VKML_COMMAND_CALL) {
            bytes = plan->calls[it->call.index].size_bytes;
        } else if (it->kind == VKML_COMMAND_LOOP) {
            uint64_t passes = it->loop.count_formula ? UINT64_MAX : it->loop.count;
            if (!vkml_multiply(sum_frames(plan, &it->loop.body, most_bytes), passes, &bytes)) {
                bytes = most_bytes;
            }
        } else if (it->kind == VKML_COMMAND_CHOICE) {
            VKML_EACH(vkml_commands *const, alternative, &it->choice->alternatives) {
                bytes = vkml_max(bytes, sum_frames(plan, *alternative, most_bytes));
            }
        }
        sum_bytes += vkml_min(bytes, most_bytes - sum_bytes);
    }
    return sum_bytes;
}

static void add_slack(vkml_plan *plan)
{
    uint64_t least_bytes = plan->stack.size_bytes;
    uint64_t most_bytes =
        vkml_min(least_bytes + SLACK_BYTES, vkml_gpu_about(plan->gpu)->limits.buffer_bytes);
    most_bytes -= most_bytes % ALIGNMENT_BYTES;
    plan->stack.size_bytes =
        vkml_max(least_bytes, sum_frames(plan, &plan->desc->commands, most_bytes));
}

static bool check_memory(const vkml_plan *plan, vkml_error *err)
{
    const vkml_gpu_limits *limits = &vkml_gpu_about(plan->gpu)->limits;
    const vkml_plan_buffer_desc *largest = NULL;
    uint64_t total_bytes = plan->stack.size_bytes;
    for (size_t i = 0; i < plan->desc->buffers.count; i++) {
        const vkml_plan_buffer_desc *buffer = &plan->desc->buffers.items[i];
        largest = !largest || buffer->size_bytes > largest->size_bytes ? buffer : largest;
        bool is_own = !plan->buffers[i].shared && !plan->buffers[i].is_alias;
        if (is_own && !vkml_add(total_bytes, buffer->size_bytes, &total_bytes)) {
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
    bool ok = stack_calls(plan, plan->mode != VKML_PLAN_CHECKED, err) &&
              (plan->stack.size_bytes <= vkml_gpu_about(plan->gpu)->limits.buffer_bytes ||
               stack_calls(plan, false, err)) &&
              check_memory(plan, err);
    if (ok) {
        add_slack(plan);
    }
    return ok;
}

static bool fail_to_allocate(const vkml_plan_buffer_desc *buffer, vkml_error *err)
{
    vkml_error_append(err, " for '%s', of %" PRIu64 " bytes", buffer->name, buffer->size_bytes);
    vkml_error_move(err, buffer->origin);
    return false;
}

static bool allocate_buffer(vkml_plan *plan, size_t index, vkml_error *err)
{
    const vkml_plan_buffer_desc *desc = &plan->desc->buffers.items[index];
    vkml_plan_buffer *buffer = &plan->buffers[index];
    if (buffer->is_alias) {
        buffer->gpu = plan->buffers[desc->twin - 1].gpu;
    } else if (buffer->shared || desc->external) {
        buffer->gpu = buffer->shared ? plan->stack.buffer : desc->external;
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
    vkml_gpu_range *stack = &plan->stack;
    bool ok =
        !stack->size_bytes ||
        (stack->buffer = vkml_gpu_buffer_create(plan->gpu, &plan->arena, stack->size_bytes, err));
    for (size_t i = 0; ok && i < plan->desc->buffers.count; i++) {
        ok = allocate_buffer(plan, i, err);
    }
    for (size_t i = 0; ok && i < plan->desc->images.count; i++) {
        ok = allocate_image(plan, i, err);
    }
    return ok;
}

bool vkml_plan_push_frame(vkml_plan *plan, uint32_t index, bool poisons, vkml_error *err)
{
    vkml_plan_call *call = &plan->calls[index];
    const vkml_plan_call *caller = caller_of(plan, index);
    call->offset_bytes = caller->offset_bytes + caller->size_bytes;
    if (poisons && call->has_poison) {
        if (plan->used_bytes + call->size_bytes + call->callee_bytes > plan->stack.size_bytes) {
            vkml_gpu_range dead = {plan->stack.buffer, call->offset_bytes,
                                   plan->used_bytes - call->offset_bytes};
            if (!vkml_stream_fill(plan->gpu, dead, &plan->poison, sizeof plan->poison, err)) {
                return false;
            }
            plan->used_bytes = dead.offset_bytes;
        }
        call->offset_bytes = plan->used_bytes;
    }
    plan->used_bytes = vkml_max(plan->used_bytes, call->offset_bytes + call->size_bytes);
    return true;
}

vkml_gpu_range vkml_plan_locate(const vkml_plan *plan, vkml_span span)
{
    assert(span.buffer < plan->desc->buffers.count);
    const vkml_plan_buffer_desc *desc = &plan->desc->buffers.items[span.buffer];
    const vkml_plan_buffer *buffer = &plan->buffers[span.buffer];
    assert(span.offset_bytes + span.size_bytes <= desc->size_bytes);
    uint64_t start_bytes =
        buffer->shared ? plan->calls[desc->call].offset_bytes + buffer->offset_bytes : 0;
    return (vkml_gpu_range){buffer->gpu, start_bytes + span.offset_bytes, span.size_bytes};
}
