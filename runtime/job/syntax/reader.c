#include "runtime/job/syntax/reader.h"

#include <stdio.h>
#include <string.h>

void vkml_reject(vkml_reader *r, const vkml_json *at, const char *format, ...)
{
    char message[sizeof r->escape.err->message];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    (void)vkml_json_fail(r->escape.err, at, "%s", message);
    vkml_throw(&r->escape);
}

bool vkml_check_kind(const vkml_json *json, unsigned kinds, vkml_error *err)
{
    if (kinds & 1U << json->kind) {
        return true;
    }
    (void)vkml_json_fail(err, json, "expected ");
    unsigned left = kinds & VKML_ANY;
    for (vkml_json_kind kind = VKML_JSON_BOOL; kind <= VKML_JSON_OBJECT; kind++) {
        if (left & 1U << kind) {
            left -= 1U << kind;
            vkml_error_append(err, "%s%s", vkml_json_kind_name(kind),
                              left && !(left & (left - 1)) ? " or " : ", ");
        }
    }
    vkml_error_append(err, "not %s", vkml_json_kind_name(json->kind));
    return false;
}

void vkml_need_at_most_one(vkml_reader *r, const vkml_json *object, const char *const *keys)
{
    for (const vkml_json *found = NULL; *keys; keys++) {
        const vkml_json *member = vkml_json_get(object, *keys);
        if (member && found) {
            vkml_reject(r, member, "'%s' and '%s' exclude each other", found->key, member->key);
        }
        found = member ? member : found;
    }
}

void vkml_need_one(vkml_reader *r, const vkml_json *object, const char *const *keys)
{
    for (const char *const *key = keys; *key; key++) {
        if (vkml_json_get(object, *key)) {
            vkml_need_at_most_one(r, object, key);
            return;
        }
    }
    (void)vkml_json_fail(r->escape.err, object, "missing key '%s'", keys[0]);
    while (*++keys) {
        vkml_error_append(r->escape.err, " or '%s'", *keys);
    }
    vkml_throw(&r->escape);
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

static void read_value(vkml_reader *r, const vkml_json *json, const vkml_key *key, void *field)
{
    vkml_must(&r->escape, vkml_check_kind(json, key->kinds, r->escape.err));
    VKML_JSON_EACH(item, key->item_kinds ? json : NULL) {
        vkml_must(&r->escape, vkml_check_kind(item, key->item_kinds, r->escape.err));
    }
    bool steers = r->names.steers;
    r->names.steers &= !(key->kinds & VKML_INERT);
    if (key->keys && json->kind == VKML_JSON_OBJECT) {
        vkml_read_object(r, json, VKML_FORMS({key->keys, field}));
    } else if (key->kinds & VKML_BY_ITEM && json->kind != VKML_JSON_STRING) {
        VKML_JSON_EACH(item, json) {
            key->read(r, item, field);
        }
    } else if (key->read) {
        key->read(r, json, field);
    }
    r->names.steers = steers;
}

static void read_member(vkml_reader *r, const vkml_json *member, const vkml_form *forms)
{
    for (const vkml_form *form = forms; form->keys; form++) {
        const vkml_key *key = vkml_find_key(form->keys, member->key);
        if (key) {
            read_value(r, member, key, (char *)form->target + key->offset);
            return;
        }
    }
    vkml_strings known = {0};
    for (; forms->keys; forms++) {
        for (const vkml_key *key = forms->keys; key->key; key++) {
            if (!vkml_strings_contain(&known, key->key)) {
                VKML_ADD(r, &known, key->key);
            }
        }
    }
    VKML_ADD(r, &known, NULL);
    vkml_must(&r->escape, vkml_json_check_keys(member->parent, known.items, r->escape.err));
}

static void check_company(vkml_reader *r, const vkml_json *object, const vkml_key *key)
{
    if (key->kinds & VKML_NEEDED) {
        vkml_need_one(r, object, VKML_KEYS(key->key, key->rival));
    } else if (key->rival) {
        vkml_need_at_most_one(r, object, VKML_KEYS(key->key, key->rival));
    }
    const vkml_json *member = key->partner ? vkml_json_get(object, key->key) : NULL;
    if (member && !vkml_json_get(object, key->partner)) {
        vkml_reject(r, member, "'%s' needs '%s' beside it", key->key, key->partner);
    }
}

void vkml_read_object(vkml_reader *r, const vkml_json *object, const vkml_form *forms)
{
    vkml_must(&r->escape, vkml_check_kind(object, VKML_OBJECT, r->escape.err));
    VKML_JSON_EACH(member, object) {
        read_member(r, member, forms);
    }
    for (; forms->keys; forms++) {
        for (const vkml_key *key = forms->keys; key->key; key++) {
            check_company(r, object, key);
        }
    }
}

typedef vkml_expr parse_fn(vkml_names *names, const char *text, const vkml_json *json);

/* With no `parse`, a string is read both ways. */
static vkml_expr parse_value(vkml_reader *r, const vkml_json *json, parse_fn *parse)
{
    if (json->kind == VKML_JSON_NULL) {
        return (vkml_expr){VKML_EXPR_MISTAKE, .json = json, .text = "expected a number, not null"};
    }
    if (json->kind == VKML_JSON_BOOL || json->kind == VKML_JSON_NUMBER) {
        return (vkml_expr){VKML_EXPR_NUMBER, .json = json, .number = json->number};
    }
    if (json->kind == VKML_JSON_STRING && parse) {
        return parse(&r->names, json->string, json);
    }
    if (json->kind == VKML_JSON_STRING) {
        vkml_expr *both = VKML_MAKE(r, vkml_expr, 2);
        both[0] = vkml_parse_expression(&r->names, json->string, json);
        both[1] = vkml_parse_template(&r->names, json->string, json);
        return (vkml_expr){VKML_EXPR_EITHER, .source = json->string, .json = json,
                           .operands = {both, 2, 2}};
    }
    vkml_expr *items = VKML_MAKE(r, vkml_expr, json->count);
    for (size_t i = 0; i < json->count; i++) {
        items[i] = parse_value(r, &json->items[i], parse);
    }
    return (vkml_expr){VKML_EXPR_LIST, .json = json, .operands = {items, json->count, json->count}};
}

const vkml_expr *vkml_keep_expr(vkml_reader *r, vkml_expr expr)
{
    return memcpy(VKML_MAKE(r, vkml_expr, 1), &expr, sizeof expr);
}

void vkml_read_number(vkml_reader *r, const vkml_json *json, void *field)
{
    *(const vkml_expr **)field = vkml_keep_expr(r, parse_value(r, json, vkml_parse_expression));
}

void vkml_read_text(vkml_reader *r, const vkml_json *json, void *field)
{
    *(const vkml_expr **)field = vkml_keep_expr(r, parse_value(r, json, vkml_parse_template));
}

void vkml_read_either(vkml_reader *r, const vkml_json *json, void *field)
{
    *(const vkml_expr **)field = vkml_keep_expr(r, parse_value(r, json, NULL));
}

void vkml_read_view(vkml_reader *r, const vkml_json *json, void *field)
{
    *(const vkml_view_expr **)field = vkml_parse_view(&r->names, json->string, json);
}

vkml_symbol *vkml_value_named(vkml_reader *r, const char *text, const vkml_json *at)
{
    if (!vkml_is_name(text)) {
        vkml_reject(r, at, "'%s' cannot name a param: %s", text,
                    strchr(text, '@')
                        ? "an @ is replaced only in a file that is included 'for' names"
                        : "use letters, digits and '_', and none of inf, nan, true and false");
    }
    return vkml_intern(&r->names, text);
}

void vkml_read_name(vkml_reader *r, const vkml_json *json, void *field)
{
    *(const vkml_symbol **)field = vkml_value_named(r, json->string, json);
}
