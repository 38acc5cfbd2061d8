#include "compiler/slang/declarations.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

static const char *skip_blanks(const char *text)
{
    for (;;) {
        text += strspn(text, " \t\r\n");
        if (vkml_starts_with(text, "//")) {
            text = strchrnul(text, '\n');
        } else if (vkml_starts_with(text, "/*") && strstr(text + 2, "*/")) {
            text = strstr(text + 2, "*/") + 2;
        } else {
            return text;
        }
    }
}

/* Moves past the next word or character, and tells whether it is `token`. */
static bool take(const char **text, const char *token)
{
    const char *start = skip_blanks(*text);
    const char *end = start;
    while (isalnum((unsigned char)*end) || *end == '_') {
        end++;
    }
    *text = end + (end == start && *start);
    return (size_t)(*text - start) == strlen(token) && vkml_starts_with(start, token);
}

/* Moves up to the first of `stops` that is outside any angle brackets, and gives what it passed. */
static vkml_bytes take_until(const char **text, const char *stops)
{
    const char *start = skip_blanks(*text);
    *text = start;
    for (int depth = 0;; take(text, "")) {
        char next = *skip_blanks(*text);
        if (!next || (depth == 0 && strchr(stops, next))) {
            return (vkml_bytes){start, (size_t)(*text - start)};
        }
        depth += (next == '<') - (next == '>');
    }
}

/* Reads what follows `mark`, if that comes next. */
static vkml_bytes take_part(const char **text, const char *mark, const char *stops)
{
    const char *rest = *text;
    if (!take(&rest, mark)) {
        return (vkml_bytes){"", 0};
    }
    *text = rest;
    return take_until(text, stops);
}

bool vkml_find_extern_struct(const char *text, const char *name, vkml_declaration *found)
{
    while (*text) {
        if (!take(&text, "extern")) {
            continue;
        }
        const char *rest = text;
        bool is_struct = take(&rest, "struct");
        /* A visibility may stand between the two. */
        if ((is_struct || take(&rest, "struct")) && take(&rest, name)) {
            found->bound = take_part(&rest, ":", "=;{");
            found->value = take_part(&rest, "=", ";");
            return true;
        }
    }
    return false;
}

static bool find_in_list(const char *list, const char *name, vkml_declaration *found)
{
    do {
        vkml_bytes head = take_until(&list, ":=,>");
        found->bound = take_part(&list, ":", "=,>");
        found->value = take_part(&list, "=", ",>");
        /* The name comes last, after any "let", "typename" or type. */
        bool is_it = false;
        for (const char *word = head.data; word < (const char *)head.data + head.size_bytes;) {
            is_it = take(&word, name);
        }
        if (is_it) {
            return true;
        }
    } while (take(&list, ","));
    return false;
}

bool vkml_find_generic_parameter(const char *text, const char *function, const char *name,
                                 vkml_declaration *found)
{
    while (*text) {
        bool is_named = take(&text, function);
        const char *list = text;
        if (is_named && take(&list, "<") && find_in_list(list, name, found)) {
            return true;
        }
    }
    return false;
}

bool vkml_declares_local_size(const char *text)
{
    while (*text) {
        if (!take(&text, "layout")) {
            continue;
        }
        vkml_bytes qualifiers = take_part(&text, "(", ")");
        if (memmem(qualifiers.data, qualifiers.size_bytes, "local_size_", strlen("local_size_"))) {
            return true;
        }
    }
    return false;
}

bool vkml_declares_entry_point(const char *text)
{
    static const char *const attributes[] = {"shader", "Shader", "numthreads", "NumThreads"};
    while (*text) {
        bool is_open = take(&text, "[");
        for (size_t i = 0; is_open && i < VKML_COUNT(attributes); i++) {
            const char *rest = text;
            if (take(&rest, attributes[i]) && take(&rest, "(")) {
                return true;
            }
        }
    }
    return false;
}

bool vkml_declares_register(const char *text)
{
    while (*text) {
        if (take(&text, "register") && take(&text, "(")) {
            return true;
        }
    }
    return false;
}
