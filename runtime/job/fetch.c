#include "runtime/job/fetch.h"

vkml_tensor vkml_view_describe(const vkml_view *view)
{
    const vkml_layout *layout = &view->buffer->layout;
    if (layout->dtype) {
        return (vkml_tensor){layout->dtype, vkml_view_tensor_shape(view), NULL};
    }
    uint64_t element_bytes = 0;
    VKML_EACH(const vkml_leaf, leaf, &layout->leaves) {
        element_bytes += vkml_dtype_size(leaf->dtype);
    }
    return (vkml_tensor){.shape = {1, {vkml_shape_count(vkml_view_shape(view)) * element_bytes}}};
}

static vkml_span part(const vkml_view *view, uint64_t first, uint64_t count)
{
    const vkml_job_buffer *buffer = view->buffer;
    return (vkml_span){buffer->index,
                       vkml_layout_size(&buffer->layout, vkml_view_first(view) + first),
                       vkml_layout_size(&buffer->layout, count)};
}

bool vkml_view_read_part(const vkml_view *view, uint64_t first, uint64_t count, void *bytes,
                         vkml_error *err)
{
    return !count ||
           vkml_plan_read(view->buffer->scope.owner->plan, part(view, first, count), bytes, err);
}

bool vkml_view_fetch(const vkml_view *view, vkml_arena *arena, vkml_tensor *tensor, vkml_error *err)
{
    const vkml_layout *layout = &view->buffer->layout;
    uint64_t count = vkml_view_scalars(view);
    void *bytes = vkml_arena_alloc(arena, vkml_layout_size(layout, count), 1, err);
    *tensor = vkml_view_describe(view);
    tensor->data = bytes;
    if (!bytes || !vkml_view_read_part(view, 0, count, bytes, err)) {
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

bool vkml_view_store(const vkml_view *view, const void *data, vkml_error *err)
{
    const vkml_layout *layout = &view->buffer->layout;
    vkml_plan *plan = view->buffer->scope.owner->plan;
    uint64_t count = vkml_view_scalars(view);
    vkml_span span = part(view, 0, count);
    if (layout->dense || !count) {
        return !count || vkml_plan_write(plan, span, data, err);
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
