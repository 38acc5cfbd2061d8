/* JSON as people write it: with comments, trailing commas, NaN and Infinity. Every value knows its
 * place, and 64-bit integers stay exact. A repeated key is an error. */
#ifndef VKML_BASE_JSON_H
#define VKML_BASE_JSON_H

#include "base/number.h"
#include "base/text.h"

typedef enum {
    VKML_JSON_NULL,
    VKML_JSON_BOOL,
    VKML_JSON_NUMBER,
    VKML_JSON_STRING,
    VKML_JSON_ARRAY,
    VKML_JSON_OBJECT,
} vkml_json_kind;

typedef struct vkml_json vkml_json;
struct vkml_json {
    vkml_json_kind kind;
    uint32_t line, column; /* of a member's key, else of the value */
    const char *path;      /* of the file */
    const vkml_json *parent;
    const char *key;        /* of an object's member */
    const vkml_json *items; /* of an array or object, in the file's order */
    size_t count;
    union {
        vkml_number number; /* of a bool too: 0 or 1 */
        const char *string;
    };
};

/* The tree belongs to the arena, and points to `path`, which only labels the text. */
const vkml_json *vkml_json_parse(vkml_arena *arena, const char *text, const char *path,
                                 vkml_error *err);
const vkml_json *vkml_json_load(vkml_arena *arena, const char *path, vkml_error *err);

/* NULL if the key is absent, or if `object` is NULL or no object. Letter case matters. */
const vkml_json *vkml_json_get(const vkml_json *object, const char *key);

/* Visits the items or members of `parent`, which may be NULL. */
/* NOLINTBEGIN(bugprone-macro-parentheses): a declaration cannot take them. */
#define VKML_JSON_EACH(item, parent)                                                               \
    for (const vkml_json *item = (parent) ? (parent)->items : NULL;                                \
         item && item < (parent)->items + (parent)->count; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* "a number", "an object", ... */
const char *vkml_json_kind_name(vkml_json_kind kind);

/* The value's place, key path included. Short of memory, it goes without the key path. */
vkml_loc vkml_json_loc(vkml_arena *arena, const vkml_json *value);

/* Moves an error that is set to the value's place, as vkml_error_move does. */
void vkml_json_locate(const vkml_json *value, vkml_error *err);

/* Like vkml_fail, for VKML_ERR_INPUT at the value's place. */
#define vkml_json_fail(err, value, ...)                                                            \
    (vkml_error_set(err, VKML_ERR_INPUT, VKML_NOWHERE, __VA_ARGS__), vkml_json_locate(value, err), \
     false)

/* Fails with "expected an object, not a number" unless the value is of this kind. */
bool vkml_json_expect(const vkml_json *value, vkml_json_kind kind, vkml_error *err);

/* Fails unless the value is an object whose every key is among `keys`, which end with NULL. */
bool vkml_json_check_keys(const vkml_json *object, const char *const *keys, vkml_error *err);

/* For a tree that was not parsed: fails if the value is an object with a key twice. */
bool vkml_json_check_repeats(vkml_arena *scratch, const vkml_json *object, vkml_error *err);

/* For output, which is built with cJSON: appends `value` as JSON and a newline, with U+FFFD for
 * any bytes that are not UTF-8. Deletes `value`; NULL counts as a lack of memory. */
struct cJSON;
void vkml_json_print(vkml_text *text, struct cJSON *value);

/* Appends a string in quotes, escaped likewise. */
void vkml_json_quote(vkml_text *text, const char *string);

#endif
