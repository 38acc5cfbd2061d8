/* Answers what an expression asks of a buffer or of the device. */
#include "runtime/job/bind/binder.h"

static void need_stated(const vkml_scope *s, const vkml_job_buffer *buffer, bool stated)
{
    if (!stated) {
        vkml_refuse(s, buffer->json, "buffer '%s' needs a 'dtype', since the job asks about it",
                    buffer->name);
    }
}

vkml_dims vkml_stated_dims(const vkml_scope *s, const vkml_slice *slice)
{
    need_stated(s, slice->buffer, slice->buffer->declaration->shape_stated);
    return vkml_slice_dims(slice);
}

vkml_dtype vkml_stated_dtype(const vkml_scope *s, const vkml_slice *slice)
{
    need_stated(s, slice->buffer, slice->buffer->declaration->dtype_stated);
    return slice->buffer->dtype;
}

static vkml_value answer_layers(const vkml_scope *s, const vkml_expr *question,
                                const vkml_slice *slice)
{
    const vkml_widths *widths = slice->buffer ? &slice->buffer->declaration->widths : NULL;
    if (!widths || !widths->count || slice->sliced) {
        vkml_refuse(s, NULL,
                    "'%s' must be a whole buffer with the key 'layers', such as \"layers\": [2, "
                    "64, 3]",
                    question->views[0]->text);
    }
    if (question->kind == VKML_EXPR_WIDTH) {
        vkml_number written = vkml_evaluate_number(s, question->operands.items, 0);
        size_t index = vkml_index_among(written, widths->count);
        if (index == widths->count) {
            vkml_refuse(s, NULL, "of %zu widths, none has the index %s", widths->count,
                        vkml_number_format(written).text);
        }
        return (vkml_value){.amount = vkml_amount_of(widths->items[index])};
    }
    if (question->kind == VKML_EXPR_WIDTHS) {
        vkml_value all = vkml_list_value(s, widths->count);
        for (size_t i = 0; i < widths->count; i++) {
            all.list->items[i].amount = vkml_amount_of(widths->items[i]);
        }
        return (vkml_value){.text = vkml_value_text(s, all, NULL)};
    }
    uint64_t layers = widths->count - 1, widest = 0;
    for (size_t i = 1; i < layers; i++) {
        widest = vkml_max(widest, widths->items[i]);
    }
    return (vkml_value){.amount =
                            vkml_amount_of(question->kind == VKML_EXPR_WIDEST ? widest : layers)};
}

static vkml_amount measure(const vkml_scope *s, const vkml_expr *question, const vkml_slice *slice)
{
    if (question->kind == VKML_EXPR_ITEM_SIZE || question->kind == VKML_EXPR_OFFSET) {
        vkml_amount size = vkml_amount_of(vkml_dtype_size(vkml_stated_dtype(s, slice)));
        return question->kind == VKML_EXPR_OFFSET
                   ? vkml_apply(s, VKML_OP_MULTIPLY, size, slice->first)
                   : size;
    }
    vkml_dims dims = vkml_stated_dims(s, slice);
    if (question->kind == VKML_EXPR_OVERLAPS) {
        vkml_slice other = vkml_find_slice(s, question->views[1]);
        return vkml_slices_overlap(s, slice, &other);
    }
    if (question->kind == VKML_EXPR_DIM) {
        vkml_number written = vkml_evaluate_number(s, question->operands.items, 0);
        size_t axis = vkml_index_among(written, dims.rank);
        if (axis == dims.rank) {
            vkml_refuse(s, NULL, "'%s' has the shape %s, with no axis %s", question->views[0]->text,
                        vkml_dims_format(s, dims).text, vkml_number_format(written).text);
        }
        return dims.items[axis];
    }
    return question->kind == VKML_EXPR_RANK ? vkml_amount_of(dims.rank)
                                            : vkml_slice_count(s, slice);
}

static vkml_value answer_buffer(const vkml_scope *s, const vkml_expr *question)
{
    vkml_expr_kind kind = question->kind;
    vkml_slice slice = vkml_find_slice(s, question->views[0]);
    if (kind >= VKML_EXPR_LAYERS) {
        return answer_layers(s, question, &slice);
    }
    if (!slice.buffer) {
        if (kind == VKML_EXPR_DIM || kind == VKML_EXPR_DTYPE || kind == VKML_EXPR_SHAPE) {
            vkml_refuse(s, NULL, "'%s' is null", question->views[0]->text);
        }
        return (vkml_value){.amount = vkml_amount_of(0)};
    }
    if (kind == VKML_EXPR_DTYPE) {
        return (vkml_value){.text = vkml_dtype_about(vkml_stated_dtype(s, &slice))->slang_name};
    }
    if (kind == VKML_EXPR_SHAPE) {
        vkml_dims dims = vkml_stated_dims(s, &slice);
        vkml_value shape = vkml_list_value(s, dims.rank);
        for (uint32_t axis = 0; axis < dims.rank; axis++) {
            shape.list->items[axis].amount = dims.items[axis];
        }
        return shape;
    }
    return (vkml_value){.amount = measure(s, question, &slice)};
}

static vkml_value answer_device(const vkml_scope *s, const vkml_expr *question)
{
    const vkml_gpu_info *info = vkml_scope_device(s);
    const char *name = question->text;
    vkml_suggestion suggestion = {.wrong = name};
    if (question->kind == VKML_EXPR_FEATURE) {
        const vkml_gpu_feature *feature = vkml_gpu_find_feature(info, name);
        if (feature) {
            return (vkml_value){.amount = vkml_amount_of(feature->present)};
        }
        VKML_EACH(const vkml_gpu_feature, known, &info->features) {
            vkml_suggestion_offer(&suggestion, known->name);
        }
    } else {
        const vkml_gpu_property *property = vkml_gpu_find_property(info, name);
        if (property) {
            return (vkml_value){property->text, .amount = vkml_amount_of(property->number)};
        }
        VKML_EACH(const vkml_gpu_property, known, &info->properties) {
            vkml_suggestion_offer(&suggestion, known->name);
        }
    }
    vkml_complain(s, "`vkml devices` lists no %s '%s'",
                  question->kind == VKML_EXPR_FEATURE ? "feature" : "property", name);
    vkml_suggestion_append(&suggestion, s->err);
    vkml_throw_at(s, NULL);
}

vkml_value vkml_answer(const vkml_scope *s, const vkml_expr *question)
{
    bool of_device = question->kind == VKML_EXPR_PROPERTY || question->kind == VKML_EXPR_FEATURE;
    return (of_device ? answer_device : answer_buffer)(s, question);
}
