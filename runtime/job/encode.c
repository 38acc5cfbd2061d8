#include "runtime/job/encode.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "runtime/job/resource.h"

bool vkml_store_number(vkml_dtype dtype, vkml_number value, void *address, const vkml_json *json,
                       vkml_error *err)
{
    if (vkml_dtype_store(dtype, value, address)) {
        return true;
    }
    const vkml_dtype_info *about = vkml_dtype_about(dtype);
    bool fraction = !about->is_float && floor(value.real) != value.real;
    return vkml_json_fail(err, json, "%s is %s %s", vkml_number_format(value).text,
                          fraction ? "not a whole number, as needed for" : "out of the range of",
                          about->name);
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

static bool store_value(const vkml_encoder *e, const vkml_cursor *cursor, vkml_value value,
                        const vkml_json *json)
{
    const vkml_type *type = cursor->type;
    const vkml_enumerator *enumerator = value.text ? find_enumerator(type, value.text) : NULL;
    if (value.text && !type->enumerators.count) {
        return vkml_json_fail(e->err, json,
                              "expected a number, not the text '%s'; in params and -p, only "
                              "\"${...}\" is evaluated",
                              value.text);
    }
    if (value.text && !enumerator) {
        vkml_suggestion suggestion = {.wrong = value.text};
        VKML_EACH(const vkml_enumerator, known, &type->enumerators) {
            vkml_suggestion_offer(&suggestion, known->name);
        }
        (void)vkml_json_fail(e->err, json, "%s has no case '%s'", type->name, value.text);
        vkml_suggestion_append(&suggestion, e->err);
        return false;
    }
    return vkml_store_number(type->dtype, enumerator ? enumerator->value : value.number,
                             vkml_cursor_bytes(cursor), json, e->err);
}

/* From a JSON value, or if that is NULL from the param with the cursor's name. */
static bool read_scalar(const vkml_encoder *e, const vkml_cursor *cursor, const vkml_json *json,
                        vkml_value *value)
{
    if (!json) {
        return vkml_scope_lookup(e->scope, cursor->name, value, e->err);
    }
    if (json->kind != VKML_JSON_STRING) {
        return vkml_scope_number(e->scope, json, &value->number, e->err);
    }
    if (cursor->type->enumerators.count &&
        (find_enumerator(cursor->type, json->string) ||
         (vkml_is_name(json->string) && !vkml_scope_has(e->scope, json->string)))) {
        value->text = json->string;
        return true;
    }
    vkml_environment environment = vkml_scope_environment(e->scope);
    return vkml_evaluate(&environment, json->string, value, e->err);
}

static bool encode_scalar(const vkml_encoder *e, const vkml_cursor *cursor, const vkml_json *json,
                          const vkml_json *place)
{
    /* A counter that only gives a value changes nothing that the survey looks for. */
    vkml_reads *reads = &e->scope->owner->reads;
    vkml_counter_set shaping = reads->shaping;
    vkml_value value = {0};
    bool read = vkml_placed(read_scalar(e, cursor, json, &value), place, e->err);
    reads->shaping = shaping;
    if (!read) {
        return false;
    }
    bool stored = store_value(e, cursor, value, place);
    if (!stored && !json) {
        vkml_error_append(e->err, " (parameter '%s', from the param of that name)", cursor->name);
    }
    return stored;
}

/* Writes a vector, matrix or array of scalars from consecutive items of one flat list. */
static bool encode_flat(const vkml_encoder *e, const vkml_cursor *cursor, const vkml_json **item)
{
    if (!cursor->type->count) {
        return vkml_encode_value(e, cursor, (*item)++);
    }
    for (uint64_t i = 0; i < cursor->type->count; i++) {
        vkml_cursor inner = vkml_cursor_item(cursor, i);
        if (!encode_flat(e, &inner, item)) {
            return false;
        }
    }
    return true;
}

static bool is_flat(const vkml_type *type, const vkml_json *list)
{
    const vkml_type *innermost = type;
    while (innermost->count) {
        innermost = innermost->element;
    }
    return innermost->kind == VKML_TYPE_SCALAR && list->count &&
           list->items->kind != VKML_JSON_ARRAY && list->count == vkml_type_scalars(type);
}

static bool encode_items(const vkml_encoder *e, const vkml_cursor *cursor, const vkml_json *json)
{
    const vkml_type *type = cursor->type;
    if (json->kind != VKML_JSON_ARRAY) {
        return vkml_json_fail(e->err, json, "expected a list for %s, not %s", type->name,
                              vkml_json_kind_name(json->kind));
    }
    if (is_flat(type, json)) {
        const vkml_json *item = json->items;
        return encode_flat(e, cursor, &item);
    }
    bool unbounded_resources = !type->count && !type->element->size_bytes;
    if (json->count != type->count && !unbounded_resources) {
        return vkml_json_fail(e->err, json, "expected a list of %" PRIu64 " for %s, not of %zu",
                              type->count, type->name, json->count);
    }
    for (size_t i = 0; i < json->count; i++) {
        vkml_cursor inner = vkml_cursor_item(cursor, i);
        if (!vkml_encode_value(e, &inner, &json->items[i])) {
            return false;
        }
    }
    return true;
}

static bool takes_buffer(const vkml_type *type)
{
    return type->kind == VKML_TYPE_POINTER || type->kind == VKML_TYPE_BUFFER ||
           type->kind == VKML_TYPE_TEXEL_BUFFER || type->kind == VKML_TYPE_TEXTURE;
}

static bool encode_fields(const vkml_encoder *e, const vkml_cursor *cursor, const vkml_json *object,
                          const vkml_json *place);

/* A parameter that has no argument. `place` is the nearest value that there is. */
static bool encode_by_name(const vkml_encoder *e, vkml_cursor *cursor, const vkml_json *place)
{
    const vkml_scope *scope = e->scope;
    const char *name = cursor->name;
    bool live = vkml_type_is_live(cursor->type, cursor->live);
    if (cursor->type->kind == VKML_TYPE_BLOCK && !vkml_cursor_enter(cursor, e->err)) {
        return false;
    }
    if (cursor->type->kind == VKML_TYPE_STRUCT) {
        return encode_fields(e, cursor, NULL, place);
    }
    /* An unused binding still types the job's own buffer, but makes no scratch for a callee. */
    if (takes_buffer(cursor->type) && (live || !scope->frame->site->depth) &&
        vkml_view_exists(scope, name)) {
        vkml_view view;
        if (vkml_placed(vkml_view_find(scope, name, &view, e->err), place, e->err)) {
            return vkml_bind_view(scope, cursor, &view, place, e->err);
        }
        return !live;
    }
    if (!live) {
        return true;
    }
    if (cursor->type->kind == VKML_TYPE_SCALAR && vkml_scope_has(scope, name)) {
        return encode_scalar(e, cursor, NULL, place);
    }
    return vkml_json_fail(e->err, place, "parameter '%s' (%s) has no argument", name,
                          cursor->type->name);
}

/* `object` may be NULL. Its keys are not checked here, since two structs share a step's `args`. */
static bool encode_fields(const vkml_encoder *e, const vkml_cursor *cursor, const vkml_json *object,
                          const vkml_json *place)
{
    VKML_EACH(const vkml_field, field, &cursor->type->fields) {
        vkml_cursor inner = vkml_cursor_field(cursor, field);
        const vkml_json *member = vkml_json_get(object, field->name);
        if (member || cursor->arguments) {
            if (!(member ? vkml_encode_value(e, &inner, member)
                         : encode_by_name(e, &inner, place))) {
                return false;
            }
        } else if (!e->skip_pointers || field->type->kind != VKML_TYPE_POINTER) {
            return vkml_json_fail(e->err, place, "missing field '%s' of %s", field->name,
                                  cursor->type->name);
        }
    }
    return true;
}

/* The struct that a parameter of this type takes as an object, or NULL. */
static const vkml_type *struct_of(const vkml_type *type)
{
    type = type->kind == VKML_TYPE_BLOCK ? type->element : type;
    return type->kind == VKML_TYPE_STRUCT ? type : NULL;
}

static bool refuse_key(const vkml_json *member, const vkml_type *const *structs, size_t count,
                       const char *owner, vkml_error *err)
{
    vkml_suggestion suggestion = {.wrong = member->key};
    (void)vkml_json_fail(err, member, "%s has no '%s'", owner, member->key);
    for (size_t i = 0; i < count; i++) {
        VKML_EACH(const vkml_field, field, &structs[i]->fields) {
            const vkml_type *inner = struct_of(field->type);
            if (inner && vkml_type_find_field(inner, member->key)) {
                vkml_error_append(err, "; did you mean \"%s\": {\"%s\": ...}?", field->name,
                                  member->key);
                return false;
            }
            vkml_suggestion_offer(&suggestion, field->name);
        }
    }
    vkml_suggestion_append(&suggestion, err);
    return false;
}

/* Each key must be a field of one of the structs. */
static bool check_keys(const vkml_json *object, const vkml_type *const *structs, size_t count,
                       const char *owner, vkml_error *err)
{
    VKML_JSON_EACH(member, object) {
        size_t i = 0;
        while (i < count && !vkml_type_find_field(structs[i], member->key)) {
            i++;
        }
        if (i == count) {
            return refuse_key(member, structs, count, owner, err);
        }
    }
    return true;
}

bool vkml_encode_value(const vkml_encoder *encoder, const vkml_cursor *cursor,
                       const vkml_json *json)
{
    const vkml_type *type = cursor->type;
    switch (type->kind) {
    case VKML_TYPE_SCALAR:
        return encode_scalar(encoder, cursor, json, json);
    case VKML_TYPE_VECTOR:
    case VKML_TYPE_MATRIX:
    case VKML_TYPE_ARRAY:
        return encode_items(encoder, cursor, json);
    case VKML_TYPE_STRUCT:
        if (json->kind != VKML_JSON_OBJECT) {
            return vkml_json_fail(encoder->err, json, "expected an object for %s, not %s",
                                  type->name, vkml_json_kind_name(json->kind));
        }
        return check_keys(json, &type, 1, type->name, encoder->err) &&
               encode_fields(encoder, cursor, json, json);
    case VKML_TYPE_BLOCK: {
        vkml_cursor inner = *cursor;
        return vkml_cursor_enter(&inner, encoder->err) && vkml_encode_value(encoder, &inner, json);
    }
    default:
        return (type->kind == VKML_TYPE_POINTER && encoder->skip_pointers) ||
               vkml_bind_resource(encoder->scope, cursor, json, encoder->err);
    }
}

bool vkml_encode_arguments(const vkml_scope *scope, const vkml_kernel *kernel,
                           vkml_arguments *arguments, vkml_error *err)
{
    const vkml_json *args = vkml_json_get(scope->step, "args");
    const vkml_type *blocks[] = {kernel->globals, kernel->parameters};
    const vkml_type *structs[] = {kernel->globals->element, kernel->parameters->element};
    if (!check_keys(args, structs, VKML_COUNT(structs), "the kernel", err)) {
        return false;
    }
    vkml_encoder encoder = {.scope = scope, .err = err};
    for (size_t i = 0; i < VKML_COUNT(blocks); i++) {
        vkml_cursor cursor = vkml_cursor_root(scope->arena, arguments, blocks[i]);
        if (!vkml_cursor_enter(&cursor, err) ||
            !encode_fields(&encoder, &cursor, args, args ? args : scope->step)) {
            return false;
        }
    }
    return true;
}
