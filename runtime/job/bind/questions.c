/* Answers what an expression asks of a buffer or of the device. */
#include "runtime/job/bind/binder.h"

static bool need_stated(const vkml_job_buffer *buffer, bool stated, vkml_error *err)
{
    return stated ||
           vkml_json_fail(err, buffer->json,
                          "buffer '%s' needs a 'dtype', since the job asks about it", buffer->name);
}

bool vkml_need_shape(const vkml_job_buffer *buffer, vkml_error *err)
{
    return need_stated(buffer, buffer->declaration->shape_stated, err);
}

bool vkml_need_dtype(const vkml_job_buffer *buffer, vkml_error *err)
{
    return need_stated(buffer, buffer->declaration->dtype_stated, err);
}

/* The question's operand, as an index among `count` items; `count` if it is none. */
static bool read_index(const vkml_scope *scope, const vkml_expr *question, size_t count,
                       vkml_number *written, size_t *index, vkml_error *err)
{
    if (!vkml_evaluate_number(scope, question->operands.items, written, err)) {
        return false;
    }
    double at = written->real < 0 ? written->real + (double)count : written->real;
    *index = written->exact && at >= 0 && at < (double)count ? (size_t)at : count;
    return true;
}

static vkml_value *make_list(vkml_binder *binder, size_t count, vkml_value *value, vkml_error *err)
{
    vkml_values list = {VKML_NEW(binder->arena, vkml_value, count, err), count};
    value->list = list.items ? vkml_arena_copy(binder->arena, &list, sizeof list, err) : NULL;
    return value->list ? list.items : NULL;
}

static bool answer_layers(const vkml_scope *scope, const vkml_expr *question,
                          const vkml_widths *widths, vkml_value *value, vkml_error *err)
{
    if (question->kind == VKML_EXPR_WIDTH) {
        vkml_number written = {0};
        size_t index = 0;
        bool ok =
            read_index(scope, question, widths->count, &written, &index, err) &&
            (index < widths->count || vkml_refuse(err, "of %zu widths, none has the index %s",
                                                  widths->count, vkml_number_format(written).text));
        value->amount = vkml_amount_of(ok ? widths->items[index] : 0);
        return ok;
    }
    if (question->kind == VKML_EXPR_WIDTHS) {
        vkml_text text = {.arena = scope->binder->arena};
        for (size_t i = 0; i < widths->count; i++) {
            vkml_text_printf(&text, "%s%s", i ? ", " : "",
                             vkml_number_format(vkml_number_from_uint(widths->items[i])).text);
        }
        value->text = vkml_text_finish(&text, err);
        return value->text != NULL;
    }
    uint64_t widest = 0;
    for (size_t i = 1; i + 1 < widths->count; i++) {
        widest = vkml_max(widest, widths->items[i]);
    }
    value->amount = vkml_amount_of(question->kind == VKML_EXPR_WIDEST ? widest : widths->count - 1);
    return true;
}

static bool answer_dim(const vkml_scope *scope, const vkml_expr *question, const vkml_dims *dims,
                       vkml_value *value, vkml_error *err)
{
    vkml_number written = {0};
    size_t axis = 0;
    if (!read_index(scope, question, dims->rank, &written, &axis, err)) {
        return false;
    }
    if (axis == dims->rank) {
        return vkml_refuse(err, "'%s' has the shape %s, with no axis %s", question->views[0]->text,
                           vkml_dims_format(scope->binder, dims).text,
                           vkml_number_format(written).text);
    }
    value->amount = dims->items[axis];
    return true;
}

static bool answer_shape(vkml_binder *binder, const vkml_dims *dims, vkml_value *value,
                         vkml_error *err)
{
    vkml_value *items = make_list(binder, dims->rank, value, err);
    for (uint32_t axis = 0; items && axis < dims->rank; axis++) {
        items[axis].amount = dims->items[axis];
    }
    return items != NULL;
}

static vkml_amount end_of(vkml_binder *binder, const vkml_slice *slice)
{
    return vkml_apply(binder, VKML_OP_ADD, slice->first, vkml_slice_count(binder, slice));
}

static bool answer_overlaps(const vkml_scope *scope, const vkml_expr *question, const vkml_slice *a,
                            vkml_value *value, vkml_error *err)
{
    vkml_binder *binder = scope->binder;
    vkml_slice b;
    if (!vkml_find_slice(scope, question->views[1], &b, err)) {
        return false;
    }
    value->amount =
        a->buffer != b.buffer
            ? vkml_amount_of(0)
            : vkml_apply(binder, VKML_OP_LESS, vkml_apply(binder, VKML_OP_MAX, a->first, b.first),
                         vkml_apply(binder, VKML_OP_MIN, end_of(binder, a), end_of(binder, &b)));
    return true;
}

static bool answer_slice(const vkml_scope *scope, const vkml_expr *question,
                         const vkml_slice *slice, vkml_value *value, vkml_error *err)
{
    vkml_binder *binder = scope->binder;
    const vkml_dtype_info *about = vkml_dtype_about(slice->buffer->dtype);
    vkml_dims dims = vkml_slice_dims(slice);
    switch (question->kind) {
    case VKML_EXPR_DTYPE:
        value->text = about->slang_name;
        return vkml_need_dtype(slice->buffer, err);
    case VKML_EXPR_ITEM_SIZE:
    case VKML_EXPR_OFFSET:
        value->amount =
            vkml_apply(binder, VKML_OP_MULTIPLY, vkml_amount_of(about->size_bytes),
                       question->kind == VKML_EXPR_OFFSET ? slice->first : vkml_amount_of(1));
        return vkml_need_dtype(slice->buffer, err);
    case VKML_EXPR_DIM:
        return vkml_need_shape(slice->buffer, err) &&
               answer_dim(scope, question, &dims, value, err);
    case VKML_EXPR_SHAPE:
        return vkml_need_shape(slice->buffer, err) && answer_shape(binder, &dims, value, err);
    case VKML_EXPR_OVERLAPS:
        return vkml_need_shape(slice->buffer, err) &&
               answer_overlaps(scope, question, slice, value, err);
    default:
        value->amount = question->kind == VKML_EXPR_RANK ? vkml_amount_of(dims.rank)
                                                         : vkml_slice_count(binder, slice);
        return vkml_need_shape(slice->buffer, err);
    }
}

static bool answer_buffer(const vkml_scope *scope, const vkml_expr *question, vkml_value *value,
                          vkml_error *err)
{
    const char *text = question->views[0]->text;
    vkml_expr_kind kind = question->kind;
    vkml_slice slice;
    if (!vkml_find_slice(scope, question->views[0], &slice, err)) {
        return false;
    }
    if (kind >= VKML_EXPR_LAYERS) {
        return slice.buffer && slice.buffer->declaration->widths.count && !slice.sliced
                   ? answer_layers(scope, question, &slice.buffer->declaration->widths, value, err)
                   : vkml_refuse(err,
                                 "'%s' must be a whole buffer with the key 'layers', such as "
                                 "\"layers\": [2, 64, 3]",
                                 text);
    }
    if (!slice.buffer) {
        value->amount = vkml_amount_of(0);
        return (kind != VKML_EXPR_DIM && kind != VKML_EXPR_DTYPE && kind != VKML_EXPR_SHAPE) ||
               vkml_refuse(err, "'%s' is null", text);
    }
    return answer_slice(scope, question, &slice, value, err);
}

static bool answer_device(const vkml_scope *scope, const vkml_expr *question, vkml_value *value,
                          vkml_error *err)
{
    const vkml_gpu_info *info = vkml_device_info(scope->binder->bound->device, err);
    if (!info) {
        return false;
    }
    const char *name = question->text;
    vkml_suggestion suggestion = {.wrong = name};
    if (question->kind == VKML_EXPR_FEATURE) {
        const vkml_gpu_feature *feature = vkml_gpu_find_feature(info, name);
        if (feature) {
            value->amount = vkml_amount_of(feature->present);
            return true;
        }
        VKML_EACH(const vkml_gpu_feature, known, &info->features) {
            vkml_suggestion_offer(&suggestion, known->name);
        }
    } else {
        const vkml_gpu_property *property = vkml_gpu_find_property(info, name);
        if (property) {
            *value = (vkml_value){property->text, .amount = vkml_amount_of(property->number)};
            return true;
        }
        VKML_EACH(const vkml_gpu_property, known, &info->properties) {
            vkml_suggestion_offer(&suggestion, known->name);
        }
    }
    (void)vkml_refuse(err, "`vkml devices` lists no %s '%s'",
                      question->kind == VKML_EXPR_FEATURE ? "feature" : "property", name);
    vkml_suggestion_append(&suggestion, err);
    return false;
}

bool vkml_answer(const vkml_scope *scope, const vkml_expr *question, vkml_value *value,
                 vkml_error *err)
{
    bool of_device = question->kind == VKML_EXPR_PROPERTY || question->kind == VKML_EXPR_FEATURE;
    return (of_device ? answer_device : answer_buffer)(scope, question, value, err);
}
