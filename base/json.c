#include "base/json.h"

#include <cjson/cJSON.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/json_scan.h"

/* Copies cJSON's tree into the arena, taking a mark for each value. */
typedef struct {
    vkml_arena *arena, *scratch;
    const char *text, *path;
    const vkml_json_mark *mark;
    vkml_error *err;
} builder;

static int by_key_then_place(const void *a, const void *b)
{
    const vkml_json *first = *(const vkml_json *const *)a;
    const vkml_json *second = *(const vkml_json *const *)b;
    int order = strcmp(first->key, second->key);
    return order ? order : (first > second) - (first < second);
}

bool vkml_json_check_repeats(vkml_arena *scratch, const vkml_json *object, vkml_error *err)
{
    if (object->kind != VKML_JSON_OBJECT) {
        return true;
    }
    const vkml_json **sorted = VKML_NEW(scratch, const vkml_json *, object->count, err);
    if (!sorted) {
        return false;
    }
    for (size_t i = 0; i < object->count; i++) {
        sorted[i] = &object->items[i];
    }
    qsort(sorted, object->count, sizeof *sorted, by_key_then_place);
    for (size_t i = 1; i < object->count; i++) {
        if (strcmp(sorted[i - 1]->key, sorted[i]->key) == 0) {
            return vkml_json_fail(err, sorted[i], "repeated key '%s', first given on line %u",
                                  sorted[i]->key, sorted[i - 1]->line);
        }
    }
    return true;
}

static const char *copy_string(builder *b, const char *string)
{
    return vkml_arena_copy(b->arena, string, strlen(string), b->err);
}

static bool build(builder *b, const cJSON *source, vkml_json *value);

static bool build_items(builder *b, const cJSON *source, vkml_json *value)
{
    value->count = (size_t)cJSON_GetArraySize(source);
    vkml_json *item = VKML_NEW(b->arena, vkml_json, value->count, b->err);
    value->items = item;
    for (const cJSON *child = source->child; item && child; child = child->next, item++) {
        item->parent = value;
        item->key = child->string ? copy_string(b, child->string) : NULL;
        if ((child->string && !item->key) || !build(b, child, item)) {
            return false;
        }
    }
    return value->items && vkml_json_check_repeats(b->scratch, value, b->err);
}

static bool build(builder *b, const cJSON *source, vkml_json *value)
{
    vkml_json_mark mark = *b->mark++;
    value->path = b->path;
    value->line = mark.line;
    value->column = mark.column;
    if (cJSON_IsNumber(source)) {
        value->kind = VKML_JSON_NUMBER;
        vkml_json_scan_number(b->text + mark.offset, &value->number);
    } else if (cJSON_IsBool(source)) {
        value->kind = VKML_JSON_BOOL;
        value->number = vkml_number_from_int(cJSON_IsTrue(source));
    } else if (cJSON_IsString(source)) {
        value->kind = VKML_JSON_STRING;
        value->string = copy_string(b, source->valuestring);
        return value->string != NULL;
    } else if (!cJSON_IsNull(source)) {
        value->kind = cJSON_IsArray(source) ? VKML_JSON_ARRAY : VKML_JSON_OBJECT;
        return build_items(b, source, value);
    }
    return true;
}

const vkml_json *vkml_json_parse(vkml_arena *arena, const char *text, const char *path,
                                 vkml_error *err)
{
    vkml_arena scratch = {0};
    vkml_json_scan scan;
    vkml_json *root = VKML_NEW(arena, vkml_json, 1, err);
    bool ok = root && vkml_json_scan_text(&scratch, text, path, &scan, err);
    if (ok) {
        cJSON *tree = cJSON_Parse(scan.strict);
        builder b = {arena, &scratch, text, path, scan.marks.items, err};
        ok = tree ? build(&b, tree, root)
                  : vkml_fail(err, VKML_ERR_MEMORY, (vkml_loc){.path = path},
                              "out of host memory for this file's values");
        cJSON_Delete(tree);
    }
    vkml_arena_release(&scratch);
    return ok ? root : NULL;
}

const vkml_json *vkml_json_load(vkml_arena *arena, const char *path, vkml_error *err)
{
    vkml_arena scratch = {0};
    const char *text = vkml_file_read_text(&scratch, path, err);
    const vkml_json *root = text ? vkml_json_parse(arena, text, path, err) : NULL;
    vkml_arena_release(&scratch);
    return root;
}

const vkml_json *vkml_json_get(const vkml_json *object, const char *key)
{
    if (object && object->kind == VKML_JSON_OBJECT) {
        VKML_JSON_EACH(member, object) {
            if (strcmp(member->key, key) == 0) {
                return member;
            }
        }
    }
    return NULL;
}

const char *vkml_json_kind_name(vkml_json_kind kind)
{
    static const char *const names[] = {
        [VKML_JSON_NULL] = "null",       [VKML_JSON_BOOL] = "a boolean",
        [VKML_JSON_NUMBER] = "a number", [VKML_JSON_STRING] = "a string",
        [VKML_JSON_ARRAY] = "an array",  [VKML_JSON_OBJECT] = "an object",
    };
    return names[kind];
}

static void append_key_path(vkml_text *text, const vkml_json *value)
{
    if (!value->parent) {
        return;
    }
    append_key_path(text, value->parent);
    if (value->key) {
        vkml_text_printf(text, "%s%s", text->length ? "." : "", value->key);
    } else {
        vkml_text_printf(text, "[%td]", value - value->parent->items);
    }
}

vkml_loc vkml_json_loc(vkml_arena *arena, const vkml_json *value)
{
    vkml_error ignored;
    vkml_text key = {.arena = arena};
    append_key_path(&key, value);
    return (vkml_loc){value->path, value->line, value->column, vkml_text_finish(&key, &ignored)};
}

void vkml_json_locate(const vkml_json *value, vkml_error *err)
{
    vkml_arena scratch = {0};
    vkml_error_move(err, vkml_json_loc(&scratch, value));
    vkml_arena_release(&scratch);
}

bool vkml_json_expect(const vkml_json *value, vkml_json_kind kind, vkml_error *err)
{
    return value->kind == kind ||
           vkml_json_fail(err, value, "expected %s, not %s", vkml_json_kind_name(kind),
                          vkml_json_kind_name(value->kind));
}

static bool fail_unknown_key(const vkml_json *member, const char *const *keys, vkml_error *err)
{
    vkml_suggestion suggestion = {.wrong = member->key};
    for (const char *const *key = keys; *key; key++) {
        vkml_suggestion_offer(&suggestion, *key);
    }
    vkml_error_set(err, VKML_ERR_INPUT, VKML_NOWHERE, "unknown key '%s'", member->key);
    vkml_suggestion_append(&suggestion, err);
    for (const char *const *key = keys; *key && !suggestion.nearest; key++) {
        vkml_error_append(err, "%s %s", key == keys ? "; the keys here are" : ",", *key);
    }
    vkml_json_locate(member, err);
    return false;
}

bool vkml_json_check_keys(const vkml_json *object, const char *const *keys, vkml_error *err)
{
    if (!vkml_json_expect(object, VKML_JSON_OBJECT, err)) {
        return false;
    }
    VKML_JSON_EACH(member, object) {
        const char *const *key = keys;
        while (*key && strcmp(*key, member->key) != 0) {
            key++;
        }
        if (!*key) {
            return fail_unknown_key(member, keys, err);
        }
    }
    return true;
}

static void append_value(vkml_text *text, cJSON *value)
{
    char *printed = value ? cJSON_Print(value) : NULL;
    if (printed) {
        vkml_text_append_utf8(text, printed);
    } else {
        text->failed = true;
    }
    cJSON_free(printed);
    cJSON_Delete(value);
}

void vkml_json_print(vkml_text *text, struct cJSON *value)
{
    append_value(text, value);
    vkml_text_append(text, "\n", 1);
}

void vkml_json_quote(vkml_text *text, const char *string)
{
    append_value(text, cJSON_CreateStringReference(string));
}
