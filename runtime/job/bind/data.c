/* The values that a job gives for a whole buffer or reference: `data` and `fill`. */
#include <inttypes.h>

#include "runtime/job/bind/binder.h"

static void check_even(const vkml_scope *s, const vkml_json *json, const vkml_shape *shape,
                       uint32_t axis, bool objects)
{
    bool is_list = json->kind == VKML_JSON_ARRAY;
    if (axis == shape->rank) {
        if (is_list || (json->kind == VKML_JSON_OBJECT) != objects) {
            vkml_refuse(s, json, "the data is ragged: this is %s, unlike the first item",
                        vkml_json_kind_name(json->kind));
        }
        return;
    }
    if (!is_list || json->count != shape->dims[axis]) {
        vkml_refuse(s, json, "the data is ragged: expected a list of %" PRIu64 ", like the first",
                    shape->dims[axis]);
    }
    VKML_JSON_EACH(item, json) {
        check_even(s, item, shape, axis + 1, objects);
    }
}

vkml_shape vkml_data_shape(const vkml_scope *s, const vkml_json *data, const vkml_layout *layout)
{
    vkml_shape shape = {0};
    const vkml_json *first = data;
    for (; first->kind == VKML_JSON_ARRAY; first = first->items) {
        if (shape.rank == VKML_MAX_RANK) {
            vkml_refuse(s, first, "data has at most %d axes", VKML_MAX_RANK);
        }
        shape.dims[shape.rank++] = first->count;
        if (!first->count) {
            break;
        }
    }
    bool objects = first->kind == VKML_JSON_OBJECT;
    check_even(s, data, &shape, 0, objects);
    const vkml_type *type = layout ? layout->type : NULL;
    if (objects) {
        /* The lists that belong to one element are not axes. */
        for (; type && type->kind == VKML_TYPE_ARRAY && shape.rank; type = type->element) {
            shape.rank--;
        }
        if (!type || (type->kind != VKML_TYPE_STRUCT && type->kind != VKML_TYPE_POINTER)) {
            vkml_refuse(
                s, first,
                "expected a number: objects are for a buffer of structs, which has no 'dtype'");
        }
    } else if (type && !vkml_shape_group(&shape, layout->leaves.count)) {
        vkml_refuse(s, data,
                    "data of shape %s does not divide into rows of %s, which has %zu scalars",
                    vkml_shape_format(&shape).text, type->name, layout->leaves.count);
    }
    return shape;
}

typedef struct {
    const vkml_layout *layout;
    vkml_data bytes;
    uint64_t scalar; /* the next to be written */
} writer;

static writer start(const vkml_scope *s, const vkml_layout *layout, uint64_t scalars)
{
    uint64_t size_bytes = vkml_layout_size(layout, vkml_round_up(scalars, layout->leaves.count));
    return (writer){layout, .bytes = {BIND_NEW(s, char, size_bytes), .size_bytes = size_bytes}};
}

static void write_next(const vkml_scope *s, writer *w, const vkml_literal *literal, bool is_element)
{
    const vkml_layout *layout = w->layout;
    vkml_cursor cursor = {
        .arena = s->binder->arena,
        .type = is_element ? layout->type : vkml_layout_leaf(layout, w->scalar)->type,
        .name = "element",
        .data = &w->bytes,
        .offset_bytes = (is_element ? vkml_layout_size : vkml_layout_offset)(layout, w->scalar)};
    w->scalar += is_element ? layout->leaves.count : 1;
    vkml_encode_value(s, cursor, literal);
}

/* Whether this is one element written with objects: an object, or an array of them. */
static bool has_objects(const vkml_json *json, const vkml_type *type)
{
    for (; type->kind == VKML_TYPE_ARRAY && json->kind == VKML_JSON_ARRAY && json->count;
         type = type->element) {
        json = json->items;
    }
    return json->kind == VKML_JSON_OBJECT;
}

static void write_data(const vkml_scope *s, writer *w, const vkml_literal *literal)
{
    bool is_element = has_objects(literal->json, w->layout->type);
    if (is_element || literal->json->kind != VKML_JSON_ARRAY) {
        write_next(s, w, literal, is_element);
        return;
    }
    for (size_t i = 0; i < literal->json->count; i++) {
        vkml_literal item = vkml_literal_item(literal, i);
        write_data(s, w, &item);
    }
}

vkml_data vkml_encode_data(const vkml_scope *s, const vkml_layout *layout, const vkml_literal *data,
                           uint64_t scalars)
{
    writer w = start(s, layout, scalars);
    write_data(s, &w, data);
    return w.bytes;
}

vkml_data vkml_encode_fill(const vkml_scope *s, const vkml_layout *layout, const vkml_literal *fill)
{
    writer w = start(s, layout, layout->leaves.count);
    vkml_value value;
    if (fill->json->kind == VKML_JSON_ARRAY || fill->json->kind == VKML_JSON_OBJECT ||
        (fill->expr && layout->type->count && vkml_try_evaluate(s, fill->expr, &value) &&
         value.list)) {
        write_next(s, &w, fill, true);
        return w.bytes;
    }
    /* A zero serves for a null pointer too, so any struct can be cleared. */
    bool zero = fill->json->kind == VKML_JSON_NUMBER && fill->json->number.real == 0;
    VKML_EACH(const vkml_leaf, leaf, &layout->leaves) {
        if (zero && leaf->type->kind == VKML_TYPE_POINTER) {
            w.scalar++;
        } else {
            write_next(s, &w, fill, false);
        }
    }
    return w.bytes;
}
