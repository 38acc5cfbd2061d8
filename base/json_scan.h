/* The pass that makes JSON as people write it fit for cJSON, and keeps what cJSON would lose. For
 * json.c alone. */
#ifndef VKML_BASE_JSON_SCAN_H
#define VKML_BASE_JSON_SCAN_H

#include "base/number.h"
#include "base/text.h"

#define VKML_MAX_JSON_DEPTH 200
#define VKML_MAX_JSON_VALUES 10000000

typedef struct {
    uint32_t line, column; /* of a member's key, else of the value */
    uint32_t offset;       /* of the value in the text */
} vkml_json_mark;

typedef struct {
    char *strict; /* the text with comments and trailing commas blanked, and 0 for each number */
    VKML_LIST(vkml_json_mark) marks; /* one for each value, in the order in which they start */
} vkml_json_scan;

/* Fails, with the place and the cause, on any text that cJSON could not then read. */
bool vkml_json_scan_text(vkml_arena *arena, const char *text, const char *path,
                         vkml_json_scan *scan, vkml_error *err);

/* As vkml_number_scan, with NaN and Infinity too. */
size_t vkml_json_scan_number(const char *text, vkml_number *number);

#endif
