/* Turns one command of a plan into commands of the device's stream. */
#include <assert.h>
#include <string.h>

#include "runtime/plan/private/state.h"

static uint64_t address_of(vkml_plan *plan, vkml_span target)
{
    if (target.buffer == VKML_NO_BUFFER || !plan->desc->buffers.items[target.buffer].size_bytes) {
        return 0;
    }
    plan->buffers[target.buffer].addressed = true;
    const vkml_enclosure *moved = vkml_plan_find_isolated(plan, target);
    if (moved) {
        return vkml_gpu_buffer_address(moved->gpu) + target.offset_bytes - moved->span.offset_bytes;
    }
    return vkml_gpu_buffer_address(plan->buffers[target.buffer].gpu) + target.offset_bytes;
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
        uint64_t address = address_of(plan, relocation->target);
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
    VKML_EACH(const vkml_relocation, relocation, &pattern->relocations) {
        if (relocation->target.buffer != VKML_NO_BUFFER) {
            plan->buffers[relocation->target.buffer].pointed_to = true;
        }
    }
    uint64_t pattern_bytes = vkml_max(pattern->size_bytes, 1);
    const void *bytes = resolve(plan, pattern, pattern_bytes, err);
    vkml_gpu_range range;
    return bytes && vkml_plan_use_span(plan, span, true, &range, err) &&
           vkml_stream_fill(plan->device, range, bytes, pattern_bytes, err);
}

bool vkml_plan_reset_buffer(vkml_plan *plan, uint32_t buffer, vkml_error *err)
{
    const vkml_buffer_desc *desc = &plan->desc->buffers.items[buffer];
    const vkml_data poison = {.bytes = &plan->poison, .size_bytes = sizeof plan->poison};
    vkml_arena_clear(&plan->scratch);
    return fill(plan, (vkml_span){buffer, 0, desc->size_bytes},
                desc->poisoned ? &poison : &desc->contents, err);
}

static bool copy(vkml_plan *plan, const vkml_command *command, vkml_error *err)
{
    vkml_gpu_range from, to;
    return vkml_span_is_null(command->copy.to) ||
           (vkml_plan_use_span(plan, command->copy.from, false, &from, err) &&
            vkml_plan_use_span(plan, command->copy.to, true, &to, err) &&
            vkml_stream_copy(plan->device, from, to, err));
}

static bool add_binding(vkml_plan *plan, const vkml_binding *binding,
                        const vkml_descriptor *descriptor, vkml_error *err)
{
    vkml_gpu_binding *it = VKML_PUSH(&plan->arena, &plan->bindings, err);
    if (!it) {
        return false;
    }
    *it = (vkml_gpu_binding){.set = binding->set,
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

/* A pointer may lead to the texels of any image whose buffer has had its address taken. */
static bool release_images(vkml_plan *plan, vkml_error *err)
{
    plan->pointers_used = true;
    VKML_EACH(const vkml_image_desc, image, &plan->desc->images) {
        vkml_gpu_range range;
        if (plan->buffers[image->texels.buffer].addressed &&
            !vkml_plan_use_span(plan, image->texels, true, &range, err)) {
            return false;
        }
    }
    return true;
}

/* Only now, since readying one binding may load an image from the span that another writes. */
static void note_writes(vkml_plan *plan, const vkml_dispatch *dispatch)
{
    const vkml_kernel *kernel = plan->desc->kernels.items[dispatch->kernel];
    VKML_EACH(const vkml_binding, binding, &dispatch->arguments.bindings) {
        const vkml_descriptor *descriptor = vkml_binding_descriptor(binding, kernel);
        if (!descriptor || !descriptor->writes ||
            vkml_span_is_null(vkml_plan_bound_span(plan, binding, descriptor->kind))) {
            continue;
        }
        if (vkml_descriptor_is_image(descriptor->kind)) {
            vkml_plan_wrote_image(plan, &plan->mirrors[binding->image]);
        } else {
            vkml_plan_wrote_span(plan, binding->span);
        }
    }
}

static bool launch(vkml_plan *plan, const vkml_dispatch *dispatch, vkml_error *err)
{
    static const vkml_data no_data;
    const vkml_kernel *kernel = plan->desc->kernels.items[dispatch->kernel];
    const vkml_data *push = dispatch->arguments.push_constants;
    plan->bindings.count = 0;
    VKML_EACH(const vkml_binding, binding, &dispatch->arguments.bindings) {
        const vkml_descriptor *descriptor = vkml_binding_descriptor(binding, kernel);
        if (descriptor && !add_binding(plan, binding, descriptor, err)) {
            return false;
        }
    }
    vkml_launch it = {
        .pipeline = plan->kernels[dispatch->kernel].pipeline,
        .bindings = plan->bindings.items,
        .binding_count = plan->bindings.count,
        .stand_in = plan->nothing,
        .push_constants =
            resolve(plan, push ? push : &no_data, vkml_round_up(kernel->push_bytes, 4), err),
        .groups = {(uint32_t)dispatch->groups[0], (uint32_t)dispatch->groups[1],
                   (uint32_t)dispatch->groups[2]},
    };
    bool ok = it.push_constants && (!kernel->uses_pointers || release_images(plan, err)) &&
              (!dispatch->indirect ||
               vkml_plan_use_span(plan, dispatch->counts, false, &it.counts, err)) &&
              vkml_stream_dispatch(plan->device, &it, err);
    if (ok && plan->desc->images.count) {
        note_writes(plan, dispatch);
    }
    return ok;
}

bool vkml_plan_record(vkml_plan *plan, const vkml_command *command, vkml_error *err)
{
    vkml_arena_clear(&plan->scratch);
    switch (command->kind) {
    case VKML_COMMAND_DISPATCH:
        return vkml_dispatch_is_empty(&command->dispatch) || launch(plan, &command->dispatch, err);
    case VKML_COMMAND_FILL:
        return fill(plan, command->fill.span, &command->fill.pattern, err);
    case VKML_COMMAND_COPY:
        return copy(plan, command, err);
    default:
        assert(command->kind == VKML_COMMAND_RESET);
        return vkml_plan_reset_buffer(plan, command->reset.buffer, err);
    }
}
