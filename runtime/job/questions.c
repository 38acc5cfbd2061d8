#include "runtime/job/questions.h"

#include <inttypes.h>
#include <string.h>

#include "runtime/job/view.h"

#define refuse(err, ...) vkml_fail(err, VKML_ERR_INPUT, VKML_NOWHERE, __VA_ARGS__)

static const char device_prefix[] = "device.";

static bool answer_width(const vkml_widths *widths, vkml_number *index, vkml_error *err)
{
    double count = (double)widths->count, at = index->real < 0 ? index->real + count : index->real;
    if (!index->exact || at < 0 || at >= count) {
        return refuse(err, "of %zu widths, none has the index %s", widths->count,
                      vkml_number_format(*index).text);
    }
    *index = vkml_number_from_uint(widths->items[(size_t)at]);
    return true;
}

static bool answer_layers(vkml_arena *arena, const vkml_widths *widths, vkml_question question,
                          vkml_value *value, vkml_error *err)
{
    if (question == VKML_ASK_WIDTH) {
        return answer_width(widths, &value->number, err);
    }
    if (question == VKML_ASK_WIDTHS) {
        vkml_text text = {.arena = arena};
        for (size_t i = 0; i < widths->count; i++) {
            vkml_text_printf(&text, "%s%" PRIu64, i ? ", " : "", widths->items[i]);
        }
        value->text = vkml_text_finish(&text, err);
        return value->text != NULL;
    }
    uint64_t widest = 0;
    for (size_t i = 1; i + 1 < widths->count; i++) {
        widest = vkml_max(widest, widths->items[i]);
    }
    value->number = vkml_number_from_uint(question == VKML_ASK_WIDEST ? widest : widths->count - 1);
    return true;
}

static bool answer_dim(const char *text, const vkml_shape *shape, vkml_number *axis,
                       vkml_error *err)
{
    double index = axis->real < 0 ? axis->real + shape->rank : axis->real;
    if (!axis->exact || index < 0 || index >= shape->rank) {
        return refuse(err, "'%s' has the shape %s, with no axis %s", text,
                      vkml_shape_format(shape).text, vkml_number_format(*axis).text);
    }
    *axis = vkml_number_from_uint(shape->dims[(size_t)index]);
    return true;
}

static bool answer_overlaps(const vkml_scope *scope, const vkml_view *a, vkml_value *value,
                            vkml_error *err)
{
    vkml_view b;
    if (!vkml_view_find(scope, value->text, &b, err)) {
        return false;
    }
    bool overlap =
        a->buffer == b.buffer &&
        vkml_max(a->first, b.first) < vkml_min(a->first + vkml_shape_count(vkml_view_shape(a)),
                                               b.first + vkml_shape_count(vkml_view_shape(&b)));
    *value = (vkml_value){.number = vkml_number_from_int(overlap)};
    return true;
}

static bool answer_buffer(const vkml_scope *scope, vkml_question question, const char *text,
                          vkml_value *value, vkml_error *err)
{
    vkml_view view;
    if (!vkml_view_find(scope, text, &view, err)) {
        return false;
    }
    const vkml_job_buffer *buffer = view.buffer;
    if (question >= VKML_ASK_LAYERS) {
        return buffer && buffer->widths.count && !view.sliced
                   ? answer_layers(scope->arena, &buffer->widths, question, value, err)
                   : refuse(err,
                            "'%s' must be a whole buffer with the key 'layers', such as "
                            "\"layers\": [2, 64, 3]",
                            text);
    }
    if (!buffer) {
        *value = (vkml_value){.number = vkml_number_from_int(0)};
        return (question != VKML_ASK_DIM && question != VKML_ASK_DTYPE) ||
               refuse(err, "'%s' is null", text);
    }
    bool needs_dtype = question == VKML_ASK_DTYPE || question == VKML_ASK_OFFSET;
    if (needs_dtype ? !buffer->dtype_stated : !buffer->shape_stated) {
        return vkml_json_fail(err, buffer->json,
                              "buffer '%s' needs a 'dtype', since an expression asks about it",
                              buffer->name);
    }
    const vkml_shape *shape = vkml_view_shape(&view);
    switch (question) {
    case VKML_ASK_DIM:
        return answer_dim(text, shape, &value->number, err);
    case VKML_ASK_DTYPE:
        value->text = vkml_dtype_about(buffer->dtype)->slang_name;
        return true;
    case VKML_ASK_OVERLAPS:
        return answer_overlaps(scope, &view, value, err);
    case VKML_ASK_OFFSET:
        value->number = vkml_number_from_uint(view.first * vkml_dtype_size(buffer->dtype));
        return true;
    default:
        value->number = vkml_number_from_uint(question == VKML_ASK_RANK ? shape->rank
                                                                        : vkml_shape_count(shape));
        return true;
    }
}

static bool answer_device(const vkml_scope *scope, vkml_question question, const char *name,
                          vkml_value *value, vkml_error *err)
{
    const vkml_gpu_info *info = vkml_context_device_info(scope->owner->context, err);
    if (!info) {
        return false;
    }
    vkml_suggestion suggestion = {.wrong = name};
    if (question == VKML_ASK_FEATURE) {
        const vkml_gpu_feature *feature = vkml_gpu_find_feature(info, name);
        if (feature) {
            *value = (vkml_value){.number = vkml_number_from_int(feature->present)};
            return true;
        }
        VKML_EACH(const vkml_gpu_feature, known, &info->features) {
            vkml_suggestion_offer(&suggestion, known->name);
        }
    } else {
        const vkml_gpu_property *property = vkml_gpu_find_property(info, name);
        if (property) {
            *value = (vkml_value){property->text, vkml_number_from_uint(property->number)};
            return true;
        }
        VKML_EACH(const vkml_gpu_property, known, &info->properties) {
            vkml_suggestion_offer(&suggestion, known->name);
        }
    }
    vkml_error_set(err, VKML_ERR_INPUT, VKML_NOWHERE, "`vkml devices` lists no %s '%s'",
                   question == VKML_ASK_FEATURE ? "feature" : "property", name);
    vkml_suggestion_append(&suggestion, err);
    return false;
}

bool vkml_answer(const void *context, vkml_question question, const char *subject,
                 vkml_value *value, vkml_error *err)
{
    const vkml_scope *scope = context;
    switch (question) {
    case VKML_ASK_NAME:
        return vkml_starts_with(subject, device_prefix)
                   ? answer_device(scope, question, subject + strlen(device_prefix), value, err)
                   : vkml_scope_lookup(scope, subject, value, err);
    case VKML_ASK_FEATURE:
        return answer_device(scope, question, subject, value, err);
    default:
        return answer_buffer(scope, question, subject, value, err);
    }
}
