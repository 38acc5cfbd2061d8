/* Parts of buffers: taking one by subscripts, and where it lies. */
#include <string.h>

#include "runtime/job/bind/binder.h"

vkml_dims vkml_slice_dims(const vkml_slice *slice)
{
    if (slice->has_dims) {
        return slice->dims;
    }
    vkml_dims dims = {.rank = slice->buffer->shape.rank};
    for (uint32_t axis = 0; axis < dims.rank; axis++) {
        dims.items[axis] = vkml_amount_of(slice->buffer->shape.dims[axis]);
    }
    return dims;
}

vkml_amount vkml_slice_count(const vkml_scope *s, const vkml_slice *slice)
{
    if (slice->has_dims) {
        return vkml_dims_count(s, &slice->dims, 0, slice->dims.rank);
    }
    return vkml_amount_of(slice->buffer ? vkml_shape_count(&slice->buffer->shape) : 0);
}

vkml_amount vkml_slices_overlap(const vkml_scope *s, const vkml_slice *a, const vkml_slice *b)
{
    if (a->buffer != b->buffer) {
        return vkml_amount_of(0);
    }
    vkml_amount a_end = vkml_apply(s, VKML_OP_ADD, a->first, vkml_slice_count(s, a));
    vkml_amount b_end = vkml_apply(s, VKML_OP_ADD, b->first, vkml_slice_count(s, b));
    return vkml_apply(s, VKML_OP_LESS, vkml_apply(s, VKML_OP_MAX, a->first, b->first),
                      vkml_apply(s, VKML_OP_MIN, a_end, b_end));
}

/* One below zero counts from the end. */
static vkml_amount read_bound(const vkml_scope *s, const vkml_expr *expr, vkml_amount length)
{
    vkml_value value = vkml_evaluate(s, expr);
    vkml_amount bound = value.amount;
    if (value.text || value.list || !vkml_holds(s, bound, VKML_OP_IS_WHOLE, bound)) {
        vkml_refuse(s, NULL, "a slice needs whole numbers, not %s",
                    vkml_value_text(s, value, NULL));
    }
    if (!vkml_holds(s, bound, VKML_OP_LESS, vkml_amount_of(0))) {
        return bound;
    }
    vkml_amount place = vkml_apply(s, VKML_OP_ADD, length, bound);
    if (vkml_holds(s, place, VKML_OP_LESS, vkml_amount_of(0))) {
        vkml_refuse(s, NULL, "%s counts back from the end, and is not within an axis of %s",
                    vkml_show(s, bound).text, vkml_show(s, length).text);
    }
    return place;
}

/* A range keeps its axis, and an index drops it. */
static void narrow(const vkml_scope *s, vkml_slice *slice, uint32_t axis, const vkml_subscript *it,
                   const char *text)
{
    vkml_dims dims = vkml_slice_dims(slice);
    vkml_amount zero = vkml_amount_of(0), one = vkml_amount_of(1);
    if (axis >= dims.rank) {
        vkml_refuse(s, NULL, "\"%s\" has more subscripts than the buffer has axes", text);
    }
    vkml_amount length = dims.items[axis];
    vkml_amount begin = it->begin ? read_bound(s, it->begin, length) : zero;
    vkml_amount end = !it->is_range ? vkml_apply(s, VKML_OP_ADD, begin, one)
                      : it->end     ? read_bound(s, it->end, length)
                                    : length;
    if ((it->is_range && vkml_holds(s, begin, VKML_OP_GREATER, end)) ||
        vkml_holds(s, end, VKML_OP_GREATER, length)) {
        vkml_refuse(s, NULL, "\"%s\" takes %s:%s, which is not within the shape %s", text,
                    vkml_show(s, begin).text, vkml_show(s, end).text,
                    vkml_dims_format(s, dims).text);
    }
    vkml_amount taken = vkml_apply(s, VKML_OP_SUBTRACT, end, begin);
    if (vkml_holds(s, vkml_dims_count(s, &dims, 0, axis), VKML_OP_GREATER, one) &&
        !vkml_holds(s, taken, VKML_OP_EQUAL, length)) {
        vkml_refuse(s, NULL,
                    "\"%s\" takes a part of each of several rows, so it is not contiguous; pass "
                    "the whole, and give the kernel an offset and a stride",
                    text);
    }
    vkml_amount row = vkml_dims_count(s, &dims, axis + 1, dims.rank);
    slice->first =
        vkml_apply(s, VKML_OP_ADD, slice->first, vkml_apply(s, VKML_OP_MULTIPLY, begin, row));
    if (it->is_range) {
        dims.items[axis] = taken;
    } else {
        dims.rank--;
        memmove(dims.items + axis, dims.items + axis + 1, (dims.rank - axis) * sizeof row);
    }
    slice->dims = dims;
    slice->has_dims = slice->sliced = true;
}

void vkml_slice_narrow(const vkml_scope *s, vkml_slice *slice, const vkml_view_expr *view)
{
    if (view->mistake) {
        vkml_refuse(s, NULL, "%s", view->mistake);
    }
    uint32_t axis = 0;
    VKML_EACH(const vkml_subscript, it, &view->subscripts) {
        if (!slice->buffer) {
            vkml_refuse(s, NULL, "'%s' is null, and cannot be sliced", view->symbol->name);
        }
        slice->vague |= !slice->buffer->declaration->has_shape;
        if (slice->vague) {
            return;
        }
        axis = it->opens ? 0 : axis;
        narrow(s, slice, axis, it, view->text);
        axis += it->is_range;
    }
}

bool vkml_slice_is_ready(const vkml_scope *s, const vkml_slice *slice)
{
    bool ready = slice->buffer->layout.type && !slice->vague;
    s->binder->is_draft |= !ready;
    return ready;
}

/* From what the buffer's shape counts. A whole buffer that does not divide into elements is
 * refused, in better words, when it gets its size. */
static vkml_amount to_bytes(const vkml_scope *s, const vkml_slice *slice, vkml_amount amount)
{
    const vkml_layout *layout = &slice->buffer->layout;
    if (slice->buffer->dtype && layout->leaves.count > 1) {
        amount = vkml_apply(s, VKML_OP_DIVIDE, amount, vkml_amount_of(layout->leaves.count));
        if (slice->has_dims && !vkml_holds(s, amount, VKML_OP_IS_WHOLE, amount)) {
            vkml_refuse(s, slice->json, "this slice of '%s' cuts through a %s", slice->buffer->name,
                        layout->type->name);
        }
    }
    return vkml_apply(s, VKML_OP_MULTIPLY, amount, vkml_amount_of(layout->stride_bytes));
}

vkml_span vkml_slice_span(const vkml_scope *s, const vkml_slice *slice)
{
    static const vkml_span nowhere = {.buffer = VKML_NO_BUFFER};
    vkml_job_buffer *buffer = slice->buffer;
    if (!buffer) {
        return nowhere;
    }
    vkml_buffer_enlist(s, buffer);
    if (!vkml_slice_is_ready(s, slice)) {
        return nowhere;
    }
    vkml_amount count = vkml_slice_count(s, slice);
    bool is_empty = buffer->declaration->sized_by_counter && !slice->sliced
                        ? !vkml_is_true(s, count)
                        : !vkml_shape_count(&buffer->shape);
    vkml_amount first = to_bytes(s, slice, slice->first), size = to_bytes(s, slice, count);
    return is_empty ? nowhere
                    : (vkml_span){buffer->index, vkml_present(s, first).magnitude,
                                  vkml_present(s, size).magnitude, first.formula, size.formula};
}

vkml_view vkml_slice_view(const vkml_scope *s, vkml_slice slice)
{
    vkml_view view = {slice.buffer, vkml_present(s, slice.first).magnitude, slice.first.formula,
                      vkml_dims_pin(s, vkml_slice_dims(&slice))};
    vkml_slice_span(s, &slice); /* which it must have */
    return view;
}
