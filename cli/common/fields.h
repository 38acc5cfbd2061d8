/* The members of the cJSON objects that the program itself builds: requests, results and reports.
 * `object` may be NULL throughout. A call that adds is false only for a lack of memory. */
#ifndef VKML_CLI_COMMON_FIELDS_H
#define VKML_CLI_COMMON_FIELDS_H

#include <cjson/cJSON.h>

#include "base/file.h"
#include "base/text.h"

#define vkml_fail_memory(err) vkml_fail(err, VKML_ERR_MEMORY, VKML_NOWHERE, "out of host memory")

/* Has the arena delete `value`, and returns it. NULL counts as a lack of memory. */
cJSON *vkml_field_keep(vkml_arena *arena, cJSON *value, vkml_error *err);

/* NULL, "" and 0 stand for a member that is absent. */
cJSON *vkml_field_get(const cJSON *object, const char *key);
const char *vkml_field_text(const cJSON *object, const char *key);
vkml_bytes vkml_field_bytes(const cJSON *object, const char *key); /* of a text */
double vkml_field_number(const cJSON *object, const char *key);

/* These add nothing for "" and for 0. A figure is rounded to six digits. */
bool vkml_field_add_text(cJSON *object, const char *key, const char *text);
bool vkml_field_add_figure(cJSON *object, const char *key, double figure);

/* Finishes a text that was being built, and adds it likewise. */
bool vkml_field_add_built(cJSON *object, const char *key, vkml_text *text, vkml_error *err);

/* Adds a copy of each member of `source`. */
bool vkml_field_add_all(cJSON *object, const cJSON *source);

/* A new object at the end of an array; or NULL. */
cJSON *vkml_field_add_item(cJSON *array);

/* Settings are an object of strings. Those read belong to the arena. */
bool vkml_field_add_settings(cJSON *object, const char *key, const vkml_settings *settings);
bool vkml_field_settings(const cJSON *object, const char *key, vkml_arena *arena,
                         vkml_settings *settings, vkml_error *err);

/* Visits the items or members of `parent`. */
/* NOLINTBEGIN(bugprone-macro-parentheses): a declaration cannot take them. */
#define VKML_FIELD_EACH(item, parent)                                                              \
    for (const cJSON *item = (parent) ? (parent)->child : NULL; item; item = item->next)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
