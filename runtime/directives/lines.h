/* Text taken apart, as every reader in this folder needs it. */
#ifndef VKML_RUNTIME_DIRECTIVES_LINES_H
#define VKML_RUNTIME_DIRECTIVES_LINES_H

#include "base/text.h"

#define VKML_BLANKS " \t"

/* Adds the lines of `text`, without their LF or CRLF. No line follows a last newline. */
bool vkml_split_lines(vkml_arena *arena, const char *text, vkml_strings *lines, vkml_error *err);

/* A copy of the first `length` characters, without white space at either end. */
const char *vkml_trim(vkml_arena *arena, const char *text, size_t length, vkml_error *err);

const char *vkml_skip_blanks(const char *text);

/* Moves `*at` past `prefix`, if that is there. */
bool vkml_skip_prefix(const char **at, const char *prefix);

/* Of the C identifier that `text` starts with; 0 if it starts with none. */
size_t vkml_identifier_length(const char *text);

#endif
