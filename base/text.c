#include "base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#define REPLACEMENT "\xef\xbf\xbd" /* U+FFFD */

enum {
    FIRST_CAPACITY = 64,
    LONGEST_COMPARED = 63
};

/* Makes room for `length` more bytes and a terminator. */
static bool reserve(vkml_text *text, size_t length)
{
    if (!text->failed && length >= text->capacity - text->length) {
        vkml_error ignored;
        size_t capacity = vkml_max(FIRST_CAPACITY, 2 * text->length + length + 1);
        char *data = VKML_NEW(text->arena, char, capacity, &ignored);
        text->failed = !data;
        if (data) {
            text->data = text->length ? memcpy(data, text->data, text->length) : data;
            text->capacity = capacity;
        }
    }
    return !text->failed;
}

void vkml_text_append(vkml_text *text, const void *bytes, size_t length)
{
    if (length && reserve(text, length)) {
        memcpy(text->data + text->length, bytes, length);
        text->length += length;
    }
}

/* Of the character that starts here, or 0 if none does: table 3-7 of the Unicode standard. */
static size_t character_length(const unsigned char *at)
{
    size_t length = *at < 0x80 ? 1 : *at < 0xc2 ? 0 : *at < 0xe0 ? 2 : *at < 0xf0 ? 3 : 4;
    unsigned low = *at == 0xe0 ? 0xa0 : *at == 0xf0 ? 0x90 : 0x80;
    unsigned high = *at == 0xed ? 0x9f : *at == 0xf4 ? 0x8f : 0xbf;
    for (size_t i = 1; i < length; i++, low = 0x80, high = 0xbf) {
        if (at[i] < low || at[i] > high) {
            return 0;
        }
    }
    return *at > 0xf4 ? 0 : length;
}

void vkml_text_append_utf8(vkml_text *text, const char *string)
{
    while (*string) {
        size_t length = character_length((const unsigned char *)string);
        vkml_text_append(text, length ? string : REPLACEMENT,
                         length ? length : strlen(REPLACEMENT));
        string += vkml_max(length, 1);
    }
}

/* XML has no way to hold most control characters, U+FFFE or U+FFFF, and an attribute turns plain
 * tabs and line ends into spaces. */
void vkml_text_append_xml(vkml_text *xml, const char *text, bool attribute)
{
    while (*text) {
        unsigned char first = (unsigned char)*text;
        size_t length = character_length((const unsigned char *)text);
        if (strchr(attribute ? "&<>\"\r\n\t" : "&<>\r", first)) {
            vkml_text_printf(xml, "&#%d;", first);
        } else if (first < ' ' && first != '\n' && first != '\t') {
            vkml_text_printf(xml, "\\x%02x", first);
        } else if (!length || vkml_starts_with(text, "\xef\xbf\xbe") ||
                   vkml_starts_with(text, "\xef\xbf\xbf")) {
            vkml_text_printf(xml, REPLACEMENT);
        } else {
            vkml_text_append(xml, text, length);
        }
        text += vkml_max(length, 1);
    }
}

void vkml_text_vprintf(vkml_text *text, const char *format, va_list args)
{
    va_list measured;
    va_copy(measured, args);
    int length = vsnprintf(NULL, 0, format, measured);
    va_end(measured);
    text->failed |= length < 0;
    if (reserve(text, (size_t)length)) {
        vsnprintf(text->data + text->length, (size_t)length + 1, format, args);
        text->length += (size_t)length;
    }
}

void vkml_text_printf(vkml_text *text, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vkml_text_vprintf(text, format, args);
    va_end(args);
}

const char *vkml_text_finish(vkml_text *text, vkml_error *err)
{
    if (!reserve(text, 0)) {
        vkml_error_set(err, VKML_ERR_MEMORY, VKML_NOWHERE, "out of host memory for text");
        return NULL;
    }
    text->data[text->length] = '\0';
    return text->data;
}

const char *vkml_format(vkml_arena *arena, vkml_error *err, const char *format, ...)
{
    vkml_text text = {.arena = arena};
    va_list args;
    va_start(args, format);
    vkml_text_vprintf(&text, format, args);
    va_end(args);
    return vkml_text_finish(&text, err);
}

bool vkml_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool vkml_split_lines(vkml_arena *arena, const char *text, vkml_strings *lines, vkml_error *err)
{
    char *line = vkml_arena_copy(arena, text, strlen(text), err);
    while (line && *line) {
        char *end = line + strcspn(line, "\r\n");
        char *next = end + (vkml_starts_with(end, "\r\n") ? 2 : *end != '\0');
        *end = '\0';
        if (!VKML_APPEND(arena, lines, line, err)) {
            return false;
        }
        line = next;
    }
    return line != NULL;
}

const char *vkml_trim(vkml_arena *arena, const char *text, size_t length, vkml_error *err)
{
    while (length && isspace((unsigned char)*text)) {
        text++;
        length--;
    }
    while (length && isspace((unsigned char)text[length - 1])) {
        length--;
    }
    return vkml_arena_copy(arena, text, length, err);
}

const char *vkml_skip_blanks(const char *text)
{
    return text + strspn(text, VKML_BLANKS);
}

bool vkml_skip_prefix(const char **at, const char *prefix)
{
    bool found = vkml_starts_with(*at, prefix);
    *at += found ? strlen(prefix) : 0;
    return found;
}

size_t vkml_identifier_length(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_') {
        length++;
    }
    return isdigit((unsigned char)*text) ? 0 : length;
}

const char *vkml_settings_find(const vkml_settings *settings, const char *name)
{
    const char *value = NULL;
    VKML_EACH(const vkml_setting, setting, settings) {
        value = strcmp(setting->name, name) == 0 ? setting->value : value;
    }
    return value;
}

bool vkml_settings_equal(const vkml_settings *a, const vkml_settings *b)
{
    bool equal = a->count == b->count;
    for (size_t i = 0; equal && i < a->count; i++) {
        const char *value = vkml_settings_find(b, a->items[i].name);
        equal = value && strcmp(value, a->items[i].value) == 0;
    }
    return equal;
}

bool vkml_strings_contain(const vkml_strings *strings, const char *text)
{
    for (size_t i = 0; i < strings->count; i++) {
        if (strcmp(strings->items[i], text) == 0) {
            return true;
        }
    }
    return false;
}

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, replacements and swaps of neighbours, in any letter case. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    uint8_t edits[LONGEST_COMPARED + 1][LONGEST_COMPARED + 1];
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            size_t least = i + j;
            if (i && j) {
                least = vkml_min(edits[i - 1][j], edits[i][j - 1]) + 1;
                least = vkml_min(least, edits[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
            }
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1])) {
                least = vkml_min(least, edits[i - 2][j - 2] + 1U);
            }
            edits[i][j] = (uint8_t)least;
        }
    }
    return edits[a_length][b_length];
}

void vkml_suggestion_offer(vkml_suggestion *suggestion, const char *right)
{
    size_t wrong_length = strnlen(suggestion->wrong, LONGEST_COMPARED);
    size_t right_length = strnlen(right, LONGEST_COMPARED);
    size_t distance = edit_distance(suggestion->wrong, wrong_length, right, right_length);
    bool near = distance <= 1 + vkml_max(wrong_length, right_length) / 4;
    if (near && (!suggestion->nearest || distance < suggestion->distance)) {
        suggestion->nearest = right;
        suggestion->distance = distance;
    }
}

void vkml_suggestion_append(const vkml_suggestion *suggestion, vkml_error *err)
{
    if (suggestion->nearest) {
        vkml_error_append(err, "; did you mean '%s'?", suggestion->nearest);
    }
}
