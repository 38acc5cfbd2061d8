/* The validation layer holds a pointer against its whole buffer. So for the length of one dispatch,
 * a slice that is passed as a pointer moves to a guarded buffer of its own. */
#include "runtime/plan/private/state.h"

typedef VKML_LIST(vkml_span) spans;

static bool contains(vkml_span outer, vkml_span inner)
{
    return outer.buffer == inner.buffer && outer.offset_bytes <= inner.offset_bytes &&
           inner.offset_bytes + inner.size_bytes <= outer.offset_bytes + outer.size_bytes;
}

/* Slices that overlap must move as one. */
static bool add_targets(vkml_arena *arena, const vkml_data *data, spans *apart, vkml_error *err)
{
    for (size_t i = 0; data && i < data->relocations.count; i++) {
        vkml_span joined = data->relocations.items[i].target;
        size_t kept = 0;
        VKML_EACH(const vkml_span, other, apart) {
            if (!vkml_spans_overlap(joined, *other)) {
                apart->items[kept++] = *other;
                continue;
            }
            uint64_t end = vkml_max(joined.offset_bytes + joined.size_bytes,
                                    other->offset_bytes + other->size_bytes);
            joined.offset_bytes = vkml_min(joined.offset_bytes, other->offset_bytes);
            joined.size_bytes = end - joined.offset_bytes;
        }
        apart->count = kept;
        if (!VKML_APPEND(arena, apart, joined, err)) {
            return false;
        }
    }
    return true;
}

/* Not if it is a whole buffer anyway, or if a descriptor would go on seeing the original. */
static bool may_move(const vkml_plan *plan, const vkml_dispatch *dispatch, vkml_span span)
{
    VKML_EACH(const vkml_binding, binding, &dispatch->arguments.bindings) {
        const vkml_descriptor *descriptor =
            vkml_binding_descriptor(binding, plan->desc->kernels.items[dispatch->kernel]);
        if (descriptor &&
            vkml_spans_overlap(span, vkml_binding_span(plan->desc, binding, descriptor->kind))) {
            return false;
        }
    }
    return span.buffer != VKML_NO_BUFFER &&
           span.size_bytes < plan->desc->buffers.items[span.buffer].size_bytes;
}

static bool copy(vkml_plan *plan, const vkml_enclosure *moved, bool back, vkml_error *err)
{
    vkml_gpu_range home, away = {moved->gpu, 0, moved->span.size_bytes};
    return !away.size_bytes ||
           (vkml_plan_use_span(plan, moved->span, back, &home, err) &&
            vkml_stream_copy(plan->gpu, back ? away : home, back ? home : away, err));
}

bool vkml_plan_isolate_slices(vkml_plan *plan, const vkml_dispatch *dispatch, vkml_error *err)
{
    if (!plan->desc->kernels.items[dispatch->kernel]->is_relocatable) {
        return true;
    }
    vkml_arena *arena = &plan->isolated.arena;
    spans targets = {0};
    bool ok = add_targets(arena, dispatch->arguments.push_constants, &targets, err);
    VKML_EACH(const vkml_binding, binding, &dispatch->arguments.bindings) {
        ok = ok && add_targets(arena, binding->block, &targets, err);
    }
    for (size_t i = 0; ok && i < targets.count; i++) {
        vkml_enclosure moved = {.span = targets.items[i]};
        if (may_move(plan, dispatch, moved.span)) {
            moved.gpu = vkml_gpu_buffer_create_guarded(plan->gpu, arena, moved.span.size_bytes,
                                                       &moved.surround, err);
            ok = moved.gpu && vkml_plan_fill_guards(plan, &moved, err) &&
                 copy(plan, &moved, false, err) &&
                 VKML_APPEND(arena, &plan->isolated.slices, moved, err);
        }
    }
    return vkml_plan_blame(plan, ok, err);
}

const vkml_enclosure *vkml_plan_find_isolated(const vkml_plan *plan, vkml_span target)
{
    VKML_EACH(const vkml_enclosure, moved, &plan->isolated.slices) {
        if (contains(moved->span, target)) {
            return moved;
        }
    }
    return NULL;
}

bool vkml_plan_return_slices(vkml_plan *plan, vkml_error *err)
{
    bool ok = true;
    VKML_EACH(const vkml_enclosure, moved, &plan->isolated.slices) {
        ok = ok && copy(plan, moved, true, err);
    }
    return vkml_plan_blame(plan, ok, err);
}

void vkml_plan_end_isolation(vkml_plan *plan)
{
    /* Only a step that failed leaves work behind, and its error has been told. */
    vkml_stream_finish(plan->gpu, &(vkml_error){0});
    vkml_arena_release(&plan->isolated.arena);
    plan->isolated = (vkml_isolation){0};
}
