/* Turns literals into a kernel's arguments, or a buffer's bytes. */
#include <inttypes.h>
#include <string.h>

#include "runtime/job/bind/binder.h"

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

static bool store_number(const vkml_encoder *e, const vkml_cursor *cursor, vkml_amount amount,
                         const vkml_json *json)
{
    vkml_binder *binder = e->scope->binder;
    vkml_patch patch = {cursor->offset_bytes, cursor->type->dtype, .formula = amount.formula};
    if (!vkml_placed(vkml_store_number(patch.dtype, vkml_present(binder, amount),
                                       vkml_cursor_bytes(cursor), e->err),
                     json, e->err)) {
        return false;
    }
    if (!amount.formula) {
        return true;
    }
    patch.origin = vkml_json_loc(binder->arena, json);
    binder->patched |= vkml_formula_levels(binder->formulas, amount.formula);
    return VKML_APPEND(binder->arena, &cursor->data->patches, patch, e->err);
}

static bool store_text(const vkml_encoder *e, const vkml_cursor *cursor, const char *text,
                       const vkml_json *json)
{
    const vkml_type *type = cursor->type;
    const vkml_enumerator *enumerator = find_enumerator(type, text);
    if (enumerator) {
        return store_number(e, cursor, (vkml_amount){.number = enumerator->value}, json);
    }
    if (!type->enumerators.count) {
        return vkml_json_fail(e->err, json,
                              "expected a number, not the text '%s'; in params and -p, only "
                              "\"${...}\" is evaluated",
                              text);
    }
    vkml_suggestion suggestion = {.wrong = text};
    VKML_EACH(const vkml_enumerator, known, &type->enumerators) {
        vkml_suggestion_offer(&suggestion, known->name);
    }
    (void)vkml_json_fail(e->err, json, "%s has no case '%s'", type->name, text);
    vkml_suggestion_append(&suggestion, e->err);
    return false;
}

static bool is_made_of_scalars(const vkml_type *type)
{
    while (type->count) {
        type = type->element;
    }
    return type->kind == VKML_TYPE_SCALAR;
}

/* The cursor at one of the scalars of a vector, matrix or array, as a flat list counts them. */
static vkml_cursor scalar_cursor(vkml_cursor cursor, uint64_t scalar)
{
    while (cursor.type->count) {
        uint64_t width = vkml_max(1, vkml_type_scalars(cursor.type->element));
        cursor = vkml_cursor_item(&cursor, scalar / width);
        scalar %= width;
    }
    return cursor;
}

static bool refuse_length(const vkml_type *type, size_t count, const vkml_json *json,
                          vkml_error *err)
{
    return vkml_json_fail(err, json, "expected a list of %" PRIu64 " for %s, not of %zu",
                          type->count, type->name, count);
}

/* The value of an expression, for a type that is made of scalars. */
static bool store_value(const vkml_encoder *e, const vkml_cursor *cursor, const vkml_value *value,
                        const vkml_json *json)
{
    const vkml_type *type = cursor->type;
    const vkml_values *list = value->list;
    if (!list != !type->count) {
        return list ? vkml_json_fail(e->err, json, "expected a number, not a list")
                    : vkml_json_fail(e->err, json, "expected a list for %s, not %s", type->name,
                                     value->text ? "text" : "a number");
    }
    if (!list) {
        return value->text ? store_text(e, cursor, value->text, json)
                           : store_number(e, cursor, value->amount, json);
    }
    bool flat = list->count && !list->items->list && list->count == vkml_type_scalars(type);
    if (!flat && list->count != type->count) {
        return refuse_length(type, list->count, json, e->err);
    }
    for (size_t i = 0; i < list->count; i++) {
        vkml_cursor inner = flat ? scalar_cursor(*cursor, i) : vkml_cursor_item(cursor, i);
        if (!store_value(e, &inner, &list->items[i], json)) {
            return false;
        }
    }
    return true;
}

static bool encode_expression(const vkml_encoder *e, const vkml_cursor *cursor,
                              const vkml_literal *literal)
{
    const vkml_json *json = literal->json;
    const vkml_expr *expr = literal->expr;
    if (cursor->type->enumerators.count &&
        (find_enumerator(cursor->type, json->string) ||
         (vkml_is_name(json->string) && !vkml_scope_has(e->scope, expr->symbol)))) {
        return store_text(e, cursor, json->string, json);
    }
    vkml_value value;
    return vkml_evaluate(e->scope, expr, &value, e->err) && store_value(e, cursor, &value, json);
}

static bool encode_items(const vkml_encoder *e, const vkml_cursor *cursor,
                         const vkml_literal *literal)
{
    const vkml_type *type = cursor->type;
    const vkml_json *json = literal->json;
    if (json->kind != VKML_JSON_ARRAY) {
        return vkml_json_fail(e->err, json, "expected a list for %s, not %s", type->name,
                              vkml_json_kind_name(json->kind));
    }
    bool flat = is_made_of_scalars(type) && json->count && json->items->kind != VKML_JSON_ARRAY &&
                json->count == vkml_type_scalars(type);
    bool unbounded_resources = !type->count && !type->element->size_bytes;
    if (!flat && json->count != type->count && !unbounded_resources) {
        return refuse_length(type, json->count, json, e->err);
    }
    for (size_t i = 0; i < json->count; i++) {
        vkml_cursor inner = flat ? scalar_cursor(*cursor, i) : vkml_cursor_item(cursor, i);
        vkml_literal item = vkml_literal_item(literal, i);
        if (!vkml_encode_value(e, &inner, &item)) {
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

static bool encode_param(const vkml_encoder *e, const vkml_cursor *cursor,
                         const vkml_symbol *symbol, const vkml_json *place)
{
    vkml_value value;
    if (!vkml_placed(vkml_look_up(e->scope, symbol, &value, e->err), place, e->err)) {
        return false;
    }
    bool stored = store_value(e, cursor, &value, place);
    if (!stored) {
        vkml_error_append(e->err, " (parameter '%s', from the param of that name)", cursor->name);
    }
    return stored;
}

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
        return vkml_encode_fields(e, cursor, NULL, place);
    }
    /* An unused binding still types the job's own buffer, but makes no scratch for a callee. */
    const vkml_symbol *symbol = vkml_job_find(scope->frame->job, name);
    if (takes_buffer(cursor->type) && (live || !scope->frame->site->depth) &&
        vkml_has_buffer(scope, symbol)) {
        vkml_slice slice;
        if (vkml_placed(vkml_find_buffer(scope, symbol, &slice, e->err), place, e->err)) {
            return vkml_bind_slice(scope, cursor, &slice, place, e->err);
        }
        return !live;
    }
    if (!live) {
        return true;
    }
    if (is_made_of_scalars(cursor->type) && vkml_scope_has(scope, symbol)) {
        return encode_param(e, cursor, symbol, place);
    }
    return vkml_json_fail(e->err, place, "parameter '%s' (%s) has no argument", name,
                          cursor->type->name);
}

bool vkml_encode_fields(const vkml_encoder *e, const vkml_cursor *cursor,
                        const vkml_literal *object, const vkml_json *place)
{
    VKML_EACH(const vkml_field, field, &cursor->type->fields) {
        vkml_cursor inner = vkml_cursor_field(cursor, field);
        const vkml_literal *member = vkml_literal_get(object, field->name);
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
                       const char *holder, vkml_error *err)
{
    vkml_suggestion suggestion = {.wrong = member->key};
    (void)vkml_json_fail(err, member, "%s has no '%s'", holder, member->key);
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

bool vkml_check_fields(const vkml_json *object, const vkml_type *const *structs, size_t count,
                       const char *holder, vkml_error *err)
{
    VKML_JSON_EACH(member, object) {
        size_t i = 0;
        while (i < count && !vkml_type_find_field(structs[i], member->key)) {
            i++;
        }
        if (i == count) {
            return refuse_key(member, structs, count, holder, err);
        }
    }
    return true;
}

bool vkml_encode_value(const vkml_encoder *encoder, const vkml_cursor *cursor,
                       const vkml_literal *literal)
{
    const vkml_type *type = cursor->type;
    const vkml_json *json = literal->json;
    if (literal->expr && is_made_of_scalars(type)) {
        return encode_expression(encoder, cursor, literal);
    }
    switch (type->kind) {
    case VKML_TYPE_SCALAR:
        return json->kind == VKML_JSON_NUMBER || json->kind == VKML_JSON_BOOL
                   ? store_number(encoder, cursor, (vkml_amount){.number = json->number}, json)
                   : vkml_json_fail(encoder->err, json, "expected a number, not %s",
                                    vkml_json_kind_name(json->kind));
    case VKML_TYPE_VECTOR:
    case VKML_TYPE_MATRIX:
    case VKML_TYPE_ARRAY:
        return encode_items(encoder, cursor, literal);
    case VKML_TYPE_STRUCT:
        if (json->kind != VKML_JSON_OBJECT) {
            return vkml_json_fail(encoder->err, json, "expected an object for %s, not %s",
                                  type->name, vkml_json_kind_name(json->kind));
        }
        return vkml_check_fields(json, &type, 1, type->name, encoder->err) &&
               vkml_encode_fields(encoder, cursor, literal, json);
    case VKML_TYPE_BLOCK: {
        vkml_cursor inner = *cursor;
        return vkml_cursor_enter(&inner, encoder->err) &&
               vkml_encode_value(encoder, &inner, literal);
    }
    default:
        return (type->kind == VKML_TYPE_POINTER && encoder->skip_pointers) ||
               vkml_bind_resource(encoder->scope, cursor, literal, encoder->err);
    }
}

bool vkml_encode_arguments(const vkml_scope *scope, const vkml_kernel *kernel,
                           vkml_arguments *arguments, vkml_error *err)
{
    const vkml_literal *args = scope->step->args;
    const vkml_type *blocks[] = {kernel->globals, kernel->parameters};
    const vkml_type *structs[] = {kernel->globals->element, kernel->parameters->element};
    if (!vkml_check_fields(args ? args->json : NULL, structs, VKML_COUNT(structs), "the kernel",
                           err)) {
        return false;
    }
    vkml_encoder encoder = {.scope = scope, .err = err};
    for (size_t i = 0; i < VKML_COUNT(blocks); i++) {
        vkml_cursor cursor = vkml_cursor_root(scope->binder->arena, arguments, blocks[i]);
        if (!vkml_cursor_enter(&cursor, err) ||
            !vkml_encode_fields(&encoder, &cursor, args, args ? args->json : scope->step->json)) {
            return false;
        }
    }
    return true;
}
