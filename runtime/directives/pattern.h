/* Looks for one check's pattern: text, with {{regular expressions}} and [[variables]] in it. */
#ifndef VKML_RUNTIME_DIRECTIVES_PATTERN_H
#define VKML_RUNTIME_DIRECTIVES_PATTERN_H

#include "runtime/directives/checks.h"
#include "runtime/directives/numeric.h"

/* Characters of the text, up to but not including `end`. */
typedef struct {
    size_t start, end;
} vkml_range;

/* A text being checked, and what its checks have captured. Release `scratch` when done. */
typedef struct {
    vkml_arena *arena;
    const char *text;
    vkml_variables variables;
    vkml_arena scratch;
} vkml_matcher;

/* Finds the first match within `range`, and captures its variables. Finding none is no failure; a
 * pattern that is wrongly written is. */
bool vkml_pattern_find(vkml_matcher *matcher, const vkml_check *check, vkml_range range,
                       bool *found, vkml_range *match, vkml_error *err);

/* Adds the values of the variables that the check names to an error that is set. */
void vkml_pattern_explain(const vkml_matcher *matcher, const vkml_check *check, vkml_error *err);

#endif
