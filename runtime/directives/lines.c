#include "runtime/directives/lines.h"

#include <ctype.h>
#include <string.h>

bool vkml_split_lines(vkml_arena *arena, const char *text, vkml_strings *lines, vkml_error *err)
{
    char *line = vkml_arena_copy(arena, text, strlen(text), err);
    while (line && *line) {
        char *end = strchrnul(line, '\n');
        char *next = *end ? end + 1 : end;
        end[end > line && end[-1] == '\r' ? -1 : 0] = '\0';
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
