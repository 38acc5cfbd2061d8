/* Strings in an arena: building them, taking them apart, and suggesting one for a misspelling. */
#ifndef VKML_BASE_TEXT_H
#define VKML_BASE_TEXT_H

#include "base/arena.h"

/* Text, or any bytes, being built: start with `{.arena = arena}`. A lack of memory is remembered,
 * so that only vkml_text_finish needs checking. */
typedef struct {
    vkml_arena *arena;
    char *data;
    size_t length, capacity;
    bool failed;
} vkml_text;

void vkml_text_append(vkml_text *text, const void *bytes, size_t length);
void vkml_text_printf(vkml_text *text, const char *format, ...) VKML_PRINTF(2, 3);
void vkml_text_vprintf(vkml_text *text, const char *format, va_list args) VKML_PRINTF(2, 0);

/* Appends a string with U+FFFD for each byte that is not part of a UTF-8 character. */
void vkml_text_append_utf8(vkml_text *text, const char *string);

/* Likewise, and escaped for an XML element's text or an attribute's value. */
void vkml_text_append_xml(vkml_text *xml, const char *text, bool attribute);

/* The terminated string, which the arena owns; NULL if any addition failed. */
const char *vkml_text_finish(vkml_text *text, vkml_error *err);

/* A formatted string that the arena owns. */
const char *vkml_format(vkml_arena *arena, vkml_error *err, const char *format, ...)
    VKML_PRINTF(3, 4);

bool vkml_starts_with(const char *text, const char *prefix);

#define VKML_BLANKS " \t"

/* Adds the lines of `text`, without their LF, CRLF or CR. No line follows a last newline. */
bool vkml_split_lines(vkml_arena *arena, const char *text, vkml_strings *lines, vkml_error *err);

/* A copy of the first `length` characters, without white space at either end. */
const char *vkml_trim(vkml_arena *arena, const char *text, size_t length, vkml_error *err);

const char *vkml_skip_blanks(const char *text);

/* Moves `*at` past `prefix`, if that is there. */
bool vkml_skip_prefix(const char **at, const char *prefix);

/* Of the C identifier that `text` starts with; 0 if it starts with none. */
size_t vkml_identifier_length(const char *text);

bool vkml_strings_contain(const vkml_strings *strings, const char *text);

/* The value that the settings give a name, the last winning; or NULL. */
const char *vkml_settings_find(const vkml_settings *settings, const char *name);

/* Whether the two have the same names, none of them twice, with the same values. */
bool vkml_settings_equal(const vkml_settings *a, const vkml_settings *b);

/* Finds the right name nearest to a wrong one: start with `{.wrong = name}` and offer each. */
typedef struct {
    const char *wrong;
    const char *nearest; /* NULL while nothing is near enough */
    size_t distance;
} vkml_suggestion;

void vkml_suggestion_offer(vkml_suggestion *suggestion, const char *right);

/* Adds "; did you mean 'x'?" to an error that is set, if anything was near. */
void vkml_suggestion_append(const vkml_suggestion *suggestion, vkml_error *err);

#endif
