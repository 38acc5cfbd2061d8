/* Moves a view between the device and the host's dense layout. */
#include "runtime/job/judge/judge.h"

bool vkml_view_fetch(vkml_plan *plan, const vkml_view *view, vkml_arena *arena, vkml_tensor *tensor,
                     vkml_error *err)
{
    const vkml_layout *layout = &view->buffer->layout;
    uint64_t count = vkml_view_scalars(view);
    vkml_span span = vkml_view_span(view, 0, count);
    void *bytes = vkml_arena_alloc(arena, span.size_bytes, 1, err);
    *tensor = vkml_view_describe(view);
    tensor->data = bytes;
    if (!bytes || !vkml_plan_read(plan, span, bytes, err)) {
        return false;
    }
    if (layout->dense) {
        return true;
    }
    vkml_layout packed;
    void *moved = vkml_arena_alloc(arena, vkml_tensor_size_bytes(tensor), 1, err);
    if (!moved || !vkml_layout_pack(arena, layout, &packed, err)) {
        return false;
    }
    vkml_layout_move(layout, bytes, &packed, moved, count);
    tensor->data = moved;
    return true;
}

bool vkml_view_store(vkml_plan *plan, const vkml_view *view, const void *data, vkml_error *err)
{
    const vkml_layout *layout = &view->buffer->layout;
    uint64_t count = vkml_view_scalars(view);
    vkml_span span = vkml_view_span(view, 0, count);
    if (layout->dense) {
        return vkml_plan_write(plan, span, data, err);
    }
    vkml_arena arena = {0};
    vkml_layout packed;
    void *bytes = vkml_arena_alloc(&arena, span.size_bytes, 1, err);
    bool stored = bytes && vkml_layout_pack(&arena, layout, &packed, err);
    if (stored) {
        vkml_layout_move(&packed, data, layout, bytes, count);
        stored = vkml_plan_write(plan, span, bytes, err);
    }
    vkml_arena_release(&arena);
    return stored;
}
