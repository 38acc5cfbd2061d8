#include "cli/common/fields.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void delete_value(void *value)
{
    cJSON_Delete(value);
}

cJSON *vkml_field_keep(vkml_arena *arena, cJSON *value, vkml_error *err)
{
    bool kept = value ? vkml_arena_defer(arena, delete_value, value, err) : vkml_fail_memory(err);
    return kept ? value : NULL;
}

cJSON *vkml_field_get(const cJSON *object, const char *key)
{
    return cJSON_GetObjectItemCaseSensitive(object, key);
}

const char *vkml_field_text(const cJSON *object, const char *key)
{
    const char *text = cJSON_GetStringValue(vkml_field_get(object, key));
    return text ? text : "";
}

vkml_bytes vkml_field_bytes(const cJSON *object, const char *key)
{
    const char *text = vkml_field_text(object, key);
    return (vkml_bytes){text, strlen(text)};
}

double vkml_field_number(const cJSON *object, const char *key)
{
    const cJSON *number = vkml_field_get(object, key);
    return number ? number->valuedouble : 0;
}

bool vkml_field_add_text(cJSON *object, const char *key, const char *text)
{
    return !text || !*text || cJSON_AddStringToObject(object, key, text);
}

bool vkml_field_add_figure(cJSON *object, const char *key, double figure)
{
    char digits[32];
    snprintf(digits, sizeof digits, "%.6g", figure);
    return figure == 0 || cJSON_AddNumberToObject(object, key, strtod(digits, NULL));
}

bool vkml_field_add_built(cJSON *object, const char *key, vkml_text *text, vkml_error *err)
{
    const char *string = vkml_text_finish(text, err);
    return string && (vkml_field_add_text(object, key, string) || vkml_fail_memory(err));
}

bool vkml_field_add_all(cJSON *object, const cJSON *source)
{
    VKML_FIELD_EACH(member, source) {
        cJSON *copy = cJSON_Duplicate(member, true);
        if (!cJSON_AddItemToObject(object, member->string, copy)) {
            cJSON_Delete(copy);
            return false;
        }
    }
    return true;
}

cJSON *vkml_field_add_item(cJSON *array)
{
    cJSON *item = array ? cJSON_CreateObject() : NULL;
    cJSON_AddItemToArray(array, item);
    return item;
}

bool vkml_field_add_settings(cJSON *object, const char *key, const vkml_settings *settings)
{
    cJSON *added = cJSON_AddObjectToObject(object, key);
    VKML_EACH(const vkml_setting, setting, settings) {
        cJSON_DeleteItemFromObjectCaseSensitive(added, setting->name); /* the last one holds */
        if (!cJSON_AddStringToObject(added, setting->name, setting->value)) {
            return false;
        }
    }
    return added != NULL;
}

bool vkml_field_settings(const cJSON *object, const char *key, vkml_arena *arena,
                         vkml_settings *settings, vkml_error *err)
{
    VKML_FIELD_EACH(member, vkml_field_get(object, key)) {
        vkml_setting setting = {vkml_format(arena, err, "%s", member->string),
                                vkml_format(arena, err, "%s", member->valuestring)};
        if (!setting.name || !setting.value || !VKML_APPEND(arena, settings, setting, err)) {
            return false;
        }
    }
    return true;
}
