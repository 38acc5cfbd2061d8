/* Turns one command of a plan into commands of the device's stream. */
#include <assert.h>
#include <string.h>

#include "runtime/plan/private/state.h"

/* Where a pointer leads; nowhere for an empty buffer. */
static vkml_gpu_range pointee_of(const vkml_plan *plan, vkml_span target)
{
    if (target.buffer == VKML_NO_BUFFER || !plan->desc->buffers.items[target.buffer].size_bytes) {
        return (vkml_gpu_range){0};
    }
    return vkml_plan_locate(plan, target);
}

/* At least `size_bytes` of the data, with its addresses in place, until the next command. */
static const void *resolve(vkml_plan *plan, const vkml_data *data, uint64_t size_bytes,
                           vkml_error *err)
{
    if (data->bytes && !data->relocations.count && data->size_bytes >= size_bytes) {
        return data->bytes;
    }
    unsigned char *bytes =
        vkml_arena_alloc(&plan->scratch, vkml_max(data->size_bytes, size_bytes), 1, err);
    if (!bytes || !data->bytes) {
        return bytes;
    }
    memcpy(bytes, data->bytes, data->size_bytes);
    VKML_EACH(const vkml_relocation, relocation, &data->relocations) {
        vkml_gpu_range to = pointee_of(plan, relocation->target);
        uint64_t address = to.buffer ? vkml_gpu_buffer_address(to.buffer) + to.offset_bytes : 0;
        assert(relocation->offset_bytes + sizeof address <= data->size_bytes);
        memcpy(bytes + relocation->offset_bytes, &address, sizeof address);
    }
    return bytes;
}

static bool fill(vkml_plan *plan, vkml_span span, const vkml_data *pattern, vkml_error *err)
{
    if (vkml_span_is_null(span)) {
        return true;
    }
    uint64_t pattern_bytes = vkml_max(pattern->size_bytes, 1);
    const void *bytes = resolve(plan, pattern, pattern_bytes, err);
    vkml_gpu_range range;
    return bytes && vkml_plan_use_span(plan, span, true, &range, err) &&
           vkml_stream_fill(plan->gpu, range, bytes, pattern_bytes, err);
}

bool vkml_plan_reset_buffer(vkml_plan *plan, uint32_t buffer, vkml_error *err)
{
    const vkml_plan_buffer_desc *desc = &plan->desc->buffers.items[buffer];
    const vkml_data poison = {.bytes = &plan->poison, .size_bytes = sizeof plan->poison};
    vkml_arena_clear(&plan->scratch);
    vkml_span whole = vkml_span_whole(plan->desc, buffer);
    return fill(plan, whole, desc->poisoned ? &poison : &desc->contents, err) &&
           (!plan->monitor || !desc->poisoned ||
            vkml_monitor_discard(plan->monitor, pointee_of(plan, whole), err));
}

/* A kernel whose pointers cannot be told apart may seem to write its weights. */
static void warn_of_reload(vkml_plan *plan, uint32_t buffer)
{
    enum {
        SLOW_BYTES = 1 << 16
    };
    const vkml_plan_buffer_desc *it = &plan->desc->buffers.items[buffer];
    if (it->contents.size_bytes >= SLOW_BYTES && !plan->warned_of_reload) {
        plan->warned_of_reload = true;
        vkml_emit(plan->events, VKML_EVENT_WARNING,
                  "%s:%u:%u: warning: '%s' is loaded again at each call, which is slow, since a "
                  "step may write it; if none does, have the caller pass it",
                  it->origin.path, it->origin.line, it->origin.column, it->name);
    }
}

static bool start_call(vkml_plan *plan, const vkml_command *command, bool poisons, vkml_error *err)
{
    const vkml_plan_call *call = &plan->calls[command->call.index];
    bool ok = vkml_plan_push_frame(plan, command->call.index, poisons, err);
    VKML_EACH(const uint32_t, buffer, &call->others) {
        bool is_used = command->call.recurs || plan->buffers[*buffer].shared;
        if (ok && is_used && (poisons || !plan->desc->buffers.items[*buffer].poisoned)) {
            warn_of_reload(plan, *buffer);
            ok = vkml_plan_reset_buffer(plan, *buffer, err);
        }
    }
    return ok;
}

static bool copy(vkml_plan *plan, const vkml_command *command, vkml_error *err)
{
    vkml_gpu_range from, to;
    return vkml_span_is_null(command->copy.to) ||
           (vkml_plan_use_span(plan, command->copy.from, false, &from, err) &&
            vkml_plan_use_span(plan, command->copy.to, true, &to, err) &&
            vkml_stream_copy(plan->gpu, from, to, err));
}

static bool add_pointees(vkml_plan *plan, const vkml_data *data, vkml_error *err)
{
    for (size_t i = 0; data && i < data->relocations.count; i++) {
        const vkml_relocation *it = &data->relocations.items[i];
        if (it->target.buffer == VKML_NO_BUFFER) {
            continue;
        }
        vkml_pointee pointee = {pointee_of(plan, it->target), it->writes};
        if (pointee.range.buffer &&
            !(vkml_plan_use_span(plan, it->target, it->writes, &(vkml_gpu_range){0}, err) &&
              VKML_APPEND(&plan->arena, &plan->pointees, pointee, err))) {
            return false;
        }
    }
    return true;
}

static bool add_binding(vkml_plan *plan, const vkml_binding *binding,
                        const vkml_descriptor *descriptor, vkml_error *err)
{
    vkml_gpu_binding *it = VKML_PUSH(&plan->arena, &plan->bindings, err);
    if (!it) {
        return false;
    }
    *it = (vkml_gpu_binding){.name = binding->name,
                             .set = binding->set,
                             .binding = binding->binding,
                             .element = binding->element,
                             .kind = descriptor->kind,
                             .writes = descriptor->writes,
                             .format = binding->format,
                             .sampler = binding->sampler};
    if (binding->block && (it->kind == VKML_DESCRIPTOR_UNIFORM_BUFFER ||
                           it->kind == VKML_DESCRIPTOR_ACCELERATION_STRUCTURE)) {
        it->range.size_bytes = vkml_max(binding->block->size_bytes, 1);
        it->block = resolve(plan, binding->block, it->range.size_bytes, err);
        return it->block;
    }
    if (vkml_descriptor_is_image(it->kind) && binding->image < plan->desc->images.count) {
        it->image = plan->mirrors[binding->image].gpu;
        return vkml_plan_use_image(plan, &plan->mirrors[binding->image], err);
    }
    return !vkml_descriptor_is_span(it->kind) || vkml_span_is_null(binding->span) ||
           vkml_plan_use_span(plan, binding->span, it->writes, &it->range, err);
}

/* Only now, since readying one binding may load an image from the span that another writes. */
static void note_writes(vkml_plan *plan, const vkml_dispatch *dispatch)
{
    const vkml_kernel *kernel = plan->desc->kernels.items[dispatch->kernel];
    VKML_EACH(const vkml_binding, binding, &dispatch->arguments.bindings) {
        const vkml_descriptor *descriptor = vkml_binding_descriptor(binding, kernel);
        if (!descriptor || !descriptor->writes ||
            vkml_span_is_null(vkml_binding_span(plan->desc, binding, descriptor->kind))) {
            continue;
        }
        if (vkml_descriptor_is_image(descriptor->kind)) {
            vkml_plan_wrote_image(plan, &plan->mirrors[binding->image]);
        } else {
            vkml_plan_wrote_span(plan, binding->span);
        }
    }
}

static bool launch(vkml_plan *plan, vkml_command *command, vkml_error *err)
{
    static const vkml_data no_data;
    vkml_dispatch *dispatch = &command->dispatch;
    const vkml_kernel *kernel = plan->desc->kernels.items[dispatch->kernel];
    const vkml_data *push = dispatch->arguments.push_constants;
    plan->bindings.count = plan->pointees.count = 0;
    bool ok = true;
    VKML_EACH(const vkml_binding, binding, &dispatch->arguments.bindings) {
        const vkml_descriptor *descriptor = vkml_binding_descriptor(binding, kernel);
        ok = ok && (!descriptor || add_binding(plan, binding, descriptor, err));
    }
    /* After the images, which a pointer may write behind their back. */
    VKML_EACH(const vkml_binding, binding, &dispatch->arguments.bindings) {
        ok = ok && add_pointees(plan, binding->block, err);
    }
    if (!ok || !add_pointees(plan, push, err)) {
        return false;
    }
    vkml_launch it = {
        .name = command->name,
        .pipeline = plan->kernels[dispatch->kernel].pipeline,
        .bindings = plan->bindings.items,
        .binding_count = plan->bindings.count,
        .push_constants =
            resolve(plan, push ? push : &no_data, vkml_round_up(kernel->push_bytes, 4), err),
        .groups = {(uint32_t)dispatch->groups[0], (uint32_t)dispatch->groups[1],
                   (uint32_t)dispatch->groups[2]},
        .pointees = plan->pointees.items,
        .pointee_count = plan->pointees.count,
        .pointees_complete = kernel->pointers_are_traced,
        .cost = &dispatch->cost,
    };
    ok = it.push_constants &&
         (kernel->pointers_are_traced || vkml_plan_share_images(plan, true, err)) &&
         (!dispatch->indirect ||
          vkml_plan_use_span(plan, dispatch->counts, false, &it.counts, err)) &&
         vkml_stream_dispatch(plan->gpu, &it, err);
    if (ok && plan->desc->images.count) {
        note_writes(plan, dispatch);
    } else if (!ok && err->status == VKML_ERR_CHECK) {
        vkml_error_move(err, command->origin);
    }
    return ok;
}

bool vkml_plan_record(vkml_plan *plan, vkml_command *command, bool poisons, vkml_error *err)
{
    vkml_arena_clear(&plan->scratch);
    switch (command->kind) {
    case VKML_COMMAND_DISPATCH:
        return vkml_dispatch_is_empty(&command->dispatch) || launch(plan, command, err);
    case VKML_COMMAND_FILL:
        return fill(plan, command->fill.span, &command->fill.pattern, err);
    case VKML_COMMAND_COPY:
        return copy(plan, command, err);
    default:
        assert(command->kind == VKML_COMMAND_CALL);
        return start_call(plan, command, poisons, err);
    }
}
