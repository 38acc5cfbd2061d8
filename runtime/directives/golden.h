/* Holds a listing against the text that a file expects. */
#ifndef VKML_RUNTIME_DIRECTIVES_GOLDEN_H
#define VKML_RUNTIME_DIRECTIVES_GOLDEN_H

#include "runtime/directives/listing.h"

typedef struct {
    const char *path;
    vkml_strings lines; /* without the blank ones at the end */
} vkml_golden;

bool vkml_golden_parse(vkml_arena *arena, const char *text, const char *path, vkml_golden *golden,
                       vkml_error *err);

/* Whether it holds no value, and so would match any buffer. */
bool vkml_golden_is_empty(const vkml_golden *golden);

/* Floats match within a tolerance, and lines beyond the golden's go unchecked. A difference is
 * VKML_ERR_CHECK, at the golden's line. */
bool vkml_golden_match_buffers(const vkml_golden *golden, vkml_listing *listing, vkml_error *err);

/* Every line must be the same, and none may be added. */
bool vkml_golden_match_exactly(const vkml_golden *golden, vkml_listing *listing, vkml_error *err);

#endif
