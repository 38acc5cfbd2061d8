/* Turns literals into a kernel's arguments, or a buffer's bytes. */
#include <inttypes.h>
#include <string.h>

#include "runtime/job/bind/binder.h"

/* ---- The values of expressions, for types that are made of scalars */

static bool is_made_of_scalars(const vkml_type *type)
{
    while (type->count) {
        type = type->element;
    }
    return type->kind == VKML_TYPE_SCALAR;
}

/* Takes "Fast" and "Mode.Fast" alike. */
static const vkml_enumerator *find_enumerator(const vkml_type *type, const char *name)
{
    const char *dot = strrchr(name, '.');
    VKML_EACH(const vkml_enumerator, enumerator, &type->enumerators) {
        if (strcmp(enumerator->name, dot ? dot + 1 : name) == 0) {
            return enumerator;
        }
    }
    return NULL;
}

static void store_number(const vkml_scope *s, const vkml_cursor *cursor, vkml_amount amount,
                         const vkml_json *json)
{
    vkml_dtype dtype = cursor->type->dtype;
    bind_must_at(
        s, json,
        vkml_store_number(dtype, vkml_present(s, amount), vkml_cursor_bytes(cursor), s->err));
    if (amount.formula) {
        vkml_patch patch = {cursor->offset_bytes, dtype, amount.formula,
                            vkml_json_loc(s->binder->arena, json)};
        s->binder->patched |= vkml_formula_levels(s->binder->formulas, amount.formula);
        BIND_APPEND(s, &cursor->data->patches, patch);
    }
}

static vkml_amount read_enumerator(const vkml_scope *s, const vkml_type *type, const char *text,
                                   const vkml_json *json)
{
    const vkml_enumerator *enumerator = find_enumerator(type, text);
    if (enumerator) {
        return (vkml_amount){.number = enumerator->value};
    }
    if (!type->enumerators.count) {
        vkml_refuse(s, json,
                    "expected a number, not the text '%s'; in params and -p, only \"${...}\" is "
                    "evaluated",
                    text);
    }
    vkml_suggestion suggestion = {.wrong = text};
    VKML_EACH(const vkml_enumerator, known, &type->enumerators) {
        vkml_suggestion_offer(&suggestion, known->name);
    }
    vkml_complain(s, "%s has no case '%s'", type->name, text);
    vkml_suggestion_append(&suggestion, s->err);
    vkml_throw_at(s, json);
}

/* Holds the length of a list against its type, and tells whether it is flat: all the scalars of a
 * vector, matrix or array, with no lists inside. */
static bool check_length(const vkml_scope *s, const vkml_type *type, size_t count, bool is_nested,
                         const vkml_json *json)
{
    bool flat = count && !is_nested && is_made_of_scalars(type) && count == vkml_type_scalars(type);
    bool unbounded_resources = !type->count && !type->element->size_bytes;
    if (!flat && count != type->count && !unbounded_resources) {
        vkml_refuse(s, json, "expected a list of %" PRIu64 " for %s, not of %zu", type->count,
                    type->name, count);
    }
    return flat;
}

static vkml_cursor item_cursor(vkml_cursor cursor, uint64_t index, bool flat)
{
    while (flat && cursor.type->element->count) {
        uint64_t width = vkml_max(1, vkml_type_scalars(cursor.type->element));
        cursor = vkml_cursor_item(&cursor, index / width);
        index %= width;
    }
    return vkml_cursor_item(&cursor, index);
}

static void store_value(const vkml_scope *s, vkml_cursor cursor, vkml_value value,
                        const vkml_json *json)
{
    const vkml_type *type = cursor.type;
    const vkml_values *list = value.list;
    if (list && !type->count) {
        vkml_refuse(s, json, "expected a number, not a list");
    }
    if (!list && type->count) {
        vkml_refuse(s, json, "expected a list for %s, not %s", type->name,
                    value.text ? "text" : "a number");
    }
    if (!list) {
        store_number(s, &cursor,
                     value.text ? read_enumerator(s, type, value.text, json) : value.amount, json);
        return;
    }
    bool flat = check_length(s, type, list->count, list->count && list->items->list, json);
    for (size_t i = 0; i < list->count; i++) {
        store_value(s, item_cursor(cursor, i, flat), list->items[i], json);
    }
}

/* ---- Parameters that have no argument */

typedef struct {
    const vkml_scope *scope;
    vkml_cursor cursor;
    vkml_value value;
    const vkml_json *place;
} from_param;

static void store_param(void *context)
{
    const from_param *it = context;
    store_value(it->scope, it->cursor, it->value, it->place);
}

static void encode_value(const vkml_scope *s, vkml_cursor cursor, const vkml_literal *literal);
static void encode_fields(const vkml_scope *s, vkml_cursor cursor, const vkml_literal *object,
                          const vkml_json *place);

/* `place` is the nearest value that there is. */
static void encode_by_name(const vkml_scope *s, vkml_cursor cursor, const vkml_json *place)
{
    bool live = vkml_type_is_live(cursor.type, cursor.live);
    if (cursor.type->kind == VKML_TYPE_BLOCK) {
        bind_must(s, vkml_cursor_enter(&cursor, s->err));
    }
    const vkml_symbol *symbol = vkml_job_find(s->frame->job, cursor.name);
    if (cursor.type->kind == VKML_TYPE_STRUCT) {
        encode_fields(s, cursor, NULL, place);
    } else if (vkml_takes_buffer(cursor.type) && (live || !s->frame->call) &&
               vkml_has_buffer(s, symbol)) {
        /* An unused binding still types the job's own buffer, but makes no scratch for a callee. */
        vkml_slice slice;
        if (vkml_try_find(s, BIND_VIEW(symbol, place), &slice)) {
            vkml_bind_slice(s, &cursor, &slice);
        } else {
            bind_must(s, !live);
        }
    } else if (live && is_made_of_scalars(cursor.type) && vkml_scope_has(s, symbol)) {
        from_param it = {s, cursor, vkml_evaluate(s, BIND_NAME(symbol, place)), place};
        if (!vkml_catch(&s->binder->escape, store_param, &it)) {
            vkml_error_append(s->err, " (parameter '%s', from the param of that name)",
                              cursor.name);
            vkml_throw_at(s, place);
        }
    } else if (live) {
        vkml_refuse(s, place, "parameter '%s' (%s) has no argument", cursor.name,
                    cursor.type->name);
    }
}

/* ---- Literals */

/* `object` may be NULL. Its keys are not checked here, since two structs share a step's `args`. */
static void encode_fields(const vkml_scope *s, vkml_cursor cursor, const vkml_literal *object,
                          const vkml_json *place)
{
    if (cursor.type->kind == VKML_TYPE_BLOCK) {
        bind_must(s, vkml_cursor_enter(&cursor, s->err));
    }
    VKML_EACH(const vkml_field, field, &cursor.type->fields) {
        const vkml_literal *member = vkml_literal_get(object, field->name);
        if (member) {
            encode_value(s, vkml_cursor_field(&cursor, field), member);
        } else if (cursor.arguments) {
            encode_by_name(s, vkml_cursor_field(&cursor, field), place);
        } else if (!s->skips_pointers || field->type->kind != VKML_TYPE_POINTER) {
            vkml_refuse(s, place, "missing field '%s' of %s", field->name, cursor.type->name);
        }
    }
}

static _Noreturn void refuse_key(const vkml_scope *s, const vkml_json *member,
                                 const vkml_type *const *structs, const char *holder)
{
    vkml_suggestion suggestion = {.wrong = member->key};
    for (; *structs; structs++) {
        VKML_EACH(const vkml_field, field, &(*structs)->fields) {
            const vkml_type *type = field->type;
            if (vkml_type_find_field(type->kind == VKML_TYPE_BLOCK ? type->element : type,
                                     member->key)) {
                vkml_refuse(s, member, "%s has no '%s'; did you mean \"%s\": {\"%s\": ...}?",
                            holder, member->key, field->name, member->key);
            }
            vkml_suggestion_offer(&suggestion, field->name);
        }
    }
    vkml_complain(s, "%s has no '%s'", holder, member->key);
    vkml_suggestion_append(&suggestion, s->err);
    vkml_throw_at(s, member);
}

static void check_keys(const vkml_scope *s, const vkml_literal *object,
                       const vkml_type *const *structs, const char *holder)
{
    VKML_JSON_EACH(member, object ? object->json : NULL) {
        const vkml_type *const *it = structs;
        while (*it && !vkml_type_find_field(*it, member->key)) {
            it++;
        }
        if (!*it) {
            refuse_key(s, member, structs, holder);
        }
    }
}

/* A bare name that is no param's, or that is also a case's, is meant as an enum's case. */
static vkml_value read_string(const vkml_scope *s, const vkml_type *type,
                              const vkml_literal *literal)
{
    const char *text = literal->json->string;
    bool is_case = type->enumerators.count &&
                   (find_enumerator(type, text) ||
                    (vkml_is_name(text) && !vkml_scope_has(s, literal->expr->symbol)));
    return is_case ? (vkml_value){.text = text} : vkml_evaluate(s, literal->expr);
}

static void encode_items(const vkml_scope *s, vkml_cursor cursor, const vkml_literal *literal)
{
    const vkml_json *json = literal->json;
    if (json->kind != VKML_JSON_ARRAY) {
        vkml_refuse(s, json, "expected a list for %s, not %s", cursor.type->name,
                    vkml_json_kind_name(json->kind));
    }
    bool is_nested = json->count && json->items->kind == VKML_JSON_ARRAY;
    bool flat = check_length(s, cursor.type, json->count, is_nested, json);
    for (size_t i = 0; i < json->count; i++) {
        vkml_literal item = vkml_literal_item(literal, i);
        encode_value(s, item_cursor(cursor, i, flat), &item);
    }
}

static void encode_value(const vkml_scope *s, vkml_cursor cursor, const vkml_literal *literal)
{
    const vkml_type *type = cursor.type;
    const vkml_json *json = literal->json;
    if (literal->expr && is_made_of_scalars(type)) {
        store_value(s, cursor, read_string(s, type, literal), json);
        return;
    }
    switch (type->kind) {
    case VKML_TYPE_SCALAR:
        bind_must(s,
                  json->kind == VKML_JSON_BOOL || vkml_json_expect(json, VKML_JSON_NUMBER, s->err));
        store_number(s, &cursor, (vkml_amount){.number = json->number}, json);
        break;
    case VKML_TYPE_VECTOR:
    case VKML_TYPE_MATRIX:
    case VKML_TYPE_ARRAY:
        encode_items(s, cursor, literal);
        break;
    case VKML_TYPE_STRUCT:
        if (json->kind != VKML_JSON_OBJECT) {
            vkml_refuse(s, json, "expected an object for %s, not %s", type->name,
                        vkml_json_kind_name(json->kind));
        }
        check_keys(s, literal, (const vkml_type *[]){type, NULL}, type->name);
        encode_fields(s, cursor, literal, json);
        break;
    case VKML_TYPE_BLOCK:
        bind_must(s, vkml_cursor_enter(&cursor, s->err));
        encode_value(s, cursor, literal);
        break;
    default:
        if (type->kind != VKML_TYPE_POINTER || !s->skips_pointers) {
            vkml_bind_resource(s, &cursor, literal);
        }
    }
}

void vkml_encode_arguments(const vkml_scope *s, const vkml_kernel *kernel, vkml_cursor parameters,
                           const vkml_type *names)
{
    const vkml_type *structs[] = {kernel->globals->element, names, NULL};
    check_keys(s, s->step->args, structs, kernel->is_function ? "the function" : "the kernel");
    vkml_cursor globals = vkml_cursor_root(parameters.arena, parameters.arguments, kernel->globals);
    encode_fields(s, globals, s->step->args, vkml_arguments_place(s->step));
    encode_fields(s, parameters, s->step->args, vkml_arguments_place(s->step));
}

/* ---- The values of a whole buffer or reference: `data` and `fill` */

/* `json` has its place already. */
static void write_out(const vkml_scope *s, const vkml_expr *expr, vkml_value value, vkml_json *json)
{
    if (!value.list) {
        json->kind = VKML_JSON_NUMBER;
        json->number = vkml_pin(s, vkml_need_number(s, expr, value));
        return;
    }
    size_t count = value.list->count;
    vkml_json *items = bind_must_have(s, VKML_NEW(s->binder->kept.arena, vkml_json, count, s->err));
    for (size_t i = 0; i < count; i++) {
        items[i] = (vkml_json){.line = json->line, json->column, json->path, .parent = json};
        write_out(s, expr, value.list->items[i], &items[i]);
    }
    json->kind = VKML_JSON_ARRAY;
    json->items = items;
    json->count = count;
}

vkml_literal vkml_read_data(const vkml_scope *s, const vkml_literal *data)
{
    vkml_value value;
    if (!data->expr || !vkml_try_evaluate(s, data->expr, &value) || !value.list) {
        return *data;
    }
    vkml_value_text(s, value, data->json); /* which limits its size */
    vkml_json *list = BIND_KEEP(s, data->json);
    write_out(s, data->expr, value, list);
    return (vkml_literal){.json = list};
}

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
    encode_value(s, cursor, literal);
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
