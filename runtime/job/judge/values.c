/* The values of a view, on the host. */
#include <string.h>

#include "runtime/job/judge/judge.h"

vkml_scalar vkml_scalar_at(const vkml_scalars *scalars, uint64_t index)
{
    const vkml_leaf *leaf = vkml_layout_leaf(scalars->layout, index);
    uint64_t offset_bytes = vkml_layout_offset(scalars->layout, index);
    const unsigned char *address = scalars->bytes + offset_bytes;
    /* Every poison repeats after two bytes, so only the parity of the offset counts. */
    uint64_t pattern = ((uint64_t)scalars->poison << 32 | scalars->poison) >>
                       (scalars->offset_bytes + offset_bytes) % 2 * 8;
    return (vkml_scalar){leaf, vkml_leaf_load(leaf, address),
                         *address == (unsigned char)pattern &&
                             memcmp(address, &pattern, leaf->size_bytes) == 0};
}

const char *vkml_view_name_scalar(const vkml_view *view, uint64_t scalar, vkml_arena *arena,
                                  vkml_error *err)
{
    vkml_text text = {.arena = arena};
    vkml_view_describe_scalar(view, scalar, &text);
    return vkml_text_finish(&text, err);
}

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
