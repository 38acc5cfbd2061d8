/* Builds a POSIX extended regular expression from users' pieces. libc's regcomp takes time and
 * memory without bound on some short expressions, and reads escapes such as \b that FileCheck does
 * not, so each piece is parsed here first. Errors have no place. */
#ifndef VKML_RUNTIME_DIRECTIVES_ERE_H
#define VKML_RUNTIME_DIRECTIVES_ERE_H

#include "base/text.h"

/* Start with `{.text.arena = arena}`. */
typedef struct {
    vkml_text text;
    size_t groups;
    uint64_t weight; /* its size once the repetitions are written out */
} vkml_ere;

void vkml_ere_add_text(vkml_ere *ere, const char *text, size_t length);

/* Adds an expression as one group, whose number is what `groups` was, plus one. */
bool vkml_ere_add_group(vkml_ere *ere, const char *expression, vkml_error *err);

/* Adds what matches the same text as an earlier group. */
bool vkml_ere_add_repeat(vkml_ere *ere, size_t group, vkml_error *err);

#endif
