#include "runtime/job/syntax/reader.h"

#include <string.h>

bool vkml_check_kind(const vkml_json *json, unsigned kinds, vkml_error *err)
{
    if (kinds & 1U << json->kind) {
        return true;
    }
    vkml_error_set(err, VKML_ERR_INPUT, VKML_NOWHERE, "expected ");
    const char *separator = "";
    for (vkml_json_kind kind = VKML_JSON_BOOL; kind <= VKML_JSON_OBJECT; kind++) {
        if (kinds & 1U << kind) {
            vkml_error_append(err, "%s%s", separator, vkml_json_kind_name(kind));
            separator = " or ";
        }
    }
    vkml_error_append(err, ", not %s", vkml_json_kind_name(json->kind));
    vkml_json_locate(json, err);
    return false;
}

const vkml_key *vkml_find_key(const vkml_key *keys, const char *key)
{
    for (; keys->key; keys++) {
        if (strcmp(keys->key, key) == 0) {
            return keys;
        }
    }
    return NULL;
}

static bool read_member(vkml_reader *r, const vkml_json *member, const vkml_key *key, void *target)
{
    bool ok = vkml_check_kind(member, key->kinds, r->err);
    VKML_JSON_EACH(item, member) {
        ok = ok && (!key->item_kinds || vkml_check_kind(item, key->item_kinds, r->err));
    }
    bool steers = r->names.steers;
    r->names.steers &= !(key->kinds & VKML_INERT);
    ok = ok && (!key->read || key->read(r, member, (char *)target + key->offset));
    r->names.steers = steers;
    return ok;
}

static bool refuse_key(const vkml_json *member, const vkml_form *forms, vkml_error *err)
{
    vkml_suggestion suggestion = {.wrong = member->key};
    for (; forms->keys; forms++) {
        for (const vkml_key *key = forms->keys; key->key; key++) {
            vkml_suggestion_offer(&suggestion, key->key);
        }
    }
    (void)vkml_json_fail(err, member, "unknown key '%s'", member->key);
    vkml_suggestion_append(&suggestion, err);
    return false;
}

bool vkml_read_object(vkml_reader *r, const vkml_json *object, const vkml_form *forms)
{
    if (!vkml_check_kind(object, VKML_OBJECT, r->err)) {
        return false;
    }
    VKML_JSON_EACH(member, object) {
        const vkml_form *form = forms;
        const vkml_key *key = NULL;
        while (form->keys && !(key = vkml_find_key(form->keys, member->key))) {
            form++;
        }
        if (!(key ? read_member(r, member, key, form->target)
                  : refuse_key(member, forms, r->err))) {
            return false;
        }
    }
    return true;
}

bool vkml_check_exclusive(const vkml_json *object, const char *const *keys, vkml_error *err)
{
    for (const vkml_json *found = NULL; *keys; keys++) {
        const vkml_json *member = vkml_json_get(object, *keys);
        if (member && found) {
            return vkml_json_fail(err, member, "'%s' and '%s' exclude each other", found->key,
                                  member->key);
        }
        found = member ? member : found;
    }
    return true;
}

bool vkml_check_one_of(const vkml_json *object, const char *const *keys, vkml_error *err)
{
    for (const char *const *key = keys; *key; key++) {
        if (vkml_json_get(object, *key)) {
            return vkml_check_exclusive(object, keys, err);
        }
    }
    (void)vkml_json_fail(err, object, "missing key '%s'", keys[0]);
    while (*++keys) {
        vkml_error_append(err, " or '%s'", *keys);
    }
    return false;
}

typedef bool parse_fn(vkml_names *names, const char *text, const vkml_json *json, vkml_expr *expr,
                      vkml_error *err);

static bool parse_value(vkml_reader *r, const vkml_json *json, parse_fn *parse, vkml_expr *expr)
{
    *expr = (vkml_expr){VKML_EXPR_NUMBER, .json = json};
    switch (json->kind) {
    case VKML_JSON_STRING:
        return parse(&r->names, json->string, json, expr, r->err);
    case VKML_JSON_NULL:
        expr->kind = VKML_EXPR_MISTAKE;
        expr->text = "expected a number, not null";
        return true;
    case VKML_JSON_ARRAY:
    case VKML_JSON_OBJECT:
        expr->kind = VKML_EXPR_LIST;
        expr->operands.items = VKML_NEW(r->arena, vkml_expr, json->count, r->err);
        VKML_JSON_EACH(item, json) {
            if (!expr->operands.items ||
                !parse_value(r, item, parse, &expr->operands.items[expr->operands.count++])) {
                return false;
            }
        }
        return expr->operands.items != NULL;
    default:
        expr->number = json->number;
        return true;
    }
}

static bool read_expr(vkml_reader *r, const vkml_json *json, parse_fn *parse,
                      const vkml_expr **field)
{
    vkml_expr *expr = VKML_NEW(r->arena, vkml_expr, 1, r->err);
    *field = expr;
    return expr && parse_value(r, json, parse, expr);
}

static bool parse_either(vkml_names *names, const char *text, const vkml_json *json,
                         vkml_expr *expr, vkml_error *err)
{
    vkml_expr *both = VKML_NEW(names->arena, vkml_expr, 2, err);
    *expr = (vkml_expr){VKML_EXPR_EITHER, .source = text, .json = json, .operands = {both, 2, 2}};
    return both && vkml_parse_expression(names, text, json, &both[0], err) &&
           vkml_parse_template(names, text, json, &both[1], err);
}

bool vkml_read_number(vkml_reader *r, const vkml_json *json, void *field)
{
    return read_expr(r, json, vkml_parse_expression, field);
}

bool vkml_read_text(vkml_reader *r, const vkml_json *json, void *field)
{
    return read_expr(r, json, vkml_parse_template, field);
}

bool vkml_read_either(vkml_reader *r, const vkml_json *json, void *field)
{
    return read_expr(r, json, parse_either, field);
}

bool vkml_read_json(vkml_reader *r, const vkml_json *json, void *field)
{
    (void)r;
    *(const vkml_json **)field = json;
    return true;
}

bool vkml_read_view(vkml_reader *r, const vkml_json *json, void *field)
{
    const vkml_view_expr **view = field;
    *view = vkml_parse_view(&r->names, json->string, json, r->err);
    return *view != NULL;
}

bool vkml_check_name(const char *name, const vkml_json *at, vkml_error *err)
{
    return vkml_is_name(name) || vkml_json_fail(err, at,
                                                "'%s' cannot name a param: use letters, digits and "
                                                "'_', and none of inf, nan, true and false",
                                                name);
}

bool vkml_read_name(vkml_reader *r, const vkml_json *json, void *field)
{
    const vkml_symbol **symbol = field;
    return vkml_check_name(json->string, json, r->err) &&
           (*symbol = vkml_intern(&r->names, json->string, r->err));
}
