/* The values that a job gives for a whole buffer or reference: `data` and `fill`. */
#include <inttypes.h>

#include "runtime/job/bind/binder.h"

static bool check_even(const vkml_json *json, const vkml_shape *shape, uint32_t axis, bool objects,
                       vkml_error *err)
{
    bool is_list = json->kind == VKML_JSON_ARRAY;
    if (axis == shape->rank) {
        return (!is_list && (json->kind == VKML_JSON_OBJECT) == objects) ||
               vkml_json_fail(err, json, "the data is ragged: this is %s, unlike the first item",
                              vkml_json_kind_name(json->kind));
    }
    if (!is_list || json->count != shape->dims[axis]) {
        return vkml_json_fail(err, json,
                              "the data is ragged: expected a list of %" PRIu64 ", like the first",
                              shape->dims[axis]);
    }
    VKML_JSON_EACH(item, json) {
        if (!check_even(item, shape, axis + 1, objects, err)) {
            return false;
        }
    }
    return true;
}

/* For data whose innermost items are objects: the lists that belong to one element are not axes. */
static bool drop_element_axes(const vkml_json *object, const vkml_layout *layout, vkml_shape *shape,
                              vkml_error *err)
{
    const vkml_type *type = layout ? layout->type : NULL;
    for (; type && type->kind == VKML_TYPE_ARRAY && shape->rank; type = type->element) {
        shape->rank--;
    }
    if (!type || (type->kind != VKML_TYPE_STRUCT && type->kind != VKML_TYPE_POINTER)) {
        return vkml_json_fail(
            err, object,
            "expected a number: objects are for a buffer of structs, which has no 'dtype'");
    }
    return true;
}

bool vkml_data_shape(const vkml_json *data, const vkml_layout *layout, vkml_shape *shape,
                     vkml_error *err)
{
    const vkml_json *first = data;
    for (*shape = (vkml_shape){0}; first->kind == VKML_JSON_ARRAY; first = first->items) {
        if (shape->rank == VKML_MAX_RANK) {
            return vkml_json_fail(err, first, "data has at most %d axes", VKML_MAX_RANK);
        }
        shape->dims[shape->rank++] = first->count;
        if (!first->count) {
            break;
        }
    }
    bool objects = first->kind == VKML_JSON_OBJECT;
    if (!check_even(data, shape, 0, objects, err)) {
        return false;
    }
    if (objects) {
        return drop_element_axes(first, layout, shape, err);
    }
    return !layout || vkml_shape_group(shape, layout->leaves.count) ||
           vkml_json_fail(err, data,
                          "data of shape %s does not divide into rows of %s, which has %zu scalars",
                          vkml_shape_format(shape).text, layout->type->name, layout->leaves.count);
}

typedef struct {
    const vkml_encoder *encoder;
    const vkml_layout *layout;
    vkml_cursor cursor;
    uint64_t scalar; /* the next to be written */
} writer;

static bool start(const vkml_encoder *encoder, const vkml_layout *layout, uint64_t scalars,
                  vkml_data *bytes, writer *w)
{
    vkml_arena *arena = encoder->scope->binder->arena;
    uint64_t size_bytes = vkml_layout_size(layout, vkml_round_up(scalars, layout->leaves.count));
    *bytes =
        (vkml_data){vkml_arena_alloc(arena, size_bytes, 1, encoder->err), .size_bytes = size_bytes};
    *w = (writer){encoder, layout, .cursor = {.arena = arena, .name = "element", .data = bytes}};
    return bytes->bytes != NULL;
}

static bool write_scalar(writer *w, const vkml_literal *literal)
{
    w->cursor.type = vkml_layout_leaf(w->layout, w->scalar)->type;
    w->cursor.offset_bytes = vkml_layout_offset(w->layout, w->scalar++);
    return vkml_encode_value(w->encoder, &w->cursor, literal);
}

static bool write_element(writer *w, const vkml_literal *literal)
{
    w->cursor.type = w->layout->type;
    w->cursor.offset_bytes = vkml_layout_size(w->layout, w->scalar);
    w->scalar += w->layout->leaves.count;
    return vkml_encode_value(w->encoder, &w->cursor, literal);
}

/* Whether this is one element written with objects: an object, or an array of them. */
static bool is_element(const vkml_json *json, const vkml_type *type)
{
    for (; type->kind == VKML_TYPE_ARRAY && json->kind == VKML_JSON_ARRAY && json->count;
         type = type->element) {
        json = json->items;
    }
    return json->kind == VKML_JSON_OBJECT;
}

static bool write_data(writer *w, const vkml_literal *literal)
{
    if (is_element(literal->json, w->layout->type)) {
        return write_element(w, literal);
    }
    for (size_t i = 0; i < literal->json->count; i++) {
        vkml_literal item = vkml_literal_item(literal, i);
        if (!write_data(w, &item)) {
            return false;
        }
    }
    return literal->json->kind == VKML_JSON_ARRAY || write_scalar(w, literal);
}

bool vkml_encode_data(const vkml_encoder *encoder, const vkml_layout *layout,
                      const vkml_literal *data, uint64_t scalars, vkml_data *bytes)
{
    writer w;
    return start(encoder, layout, scalars, bytes, &w) && write_data(&w, data);
}

bool vkml_encode_fill(const vkml_encoder *encoder, const vkml_layout *layout,
                      const vkml_literal *fill, vkml_data *bytes)
{
    writer w;
    if (!start(encoder, layout, layout->leaves.count, bytes, &w)) {
        return false;
    }
    vkml_value value = {0};
    if (fill->json->kind == VKML_JSON_ARRAY || fill->json->kind == VKML_JSON_OBJECT ||
        (fill->expr && layout->type->count &&
         vkml_evaluate(encoder->scope, fill->expr, &value, encoder->err) && value.list)) {
        return write_element(&w, fill);
    }
    /* A zero serves for a null pointer too, so any struct can be cleared. */
    bool zero = fill->json->kind == VKML_JSON_NUMBER && fill->json->number.real == 0;
    VKML_EACH(const vkml_leaf, leaf, &layout->leaves) {
        if (zero && leaf->type->kind == VKML_TYPE_POINTER) {
            w.scalar++;
        } else if (!write_scalar(&w, fill)) {
            return false;
        }
    }
    return true;
}
