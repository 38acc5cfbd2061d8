/* Finds a file's check lines. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "runtime/directives/match/match.h"

const vkml_check_suffix vkml_check_suffixes[] = {
    {"-NEXT", VKML_CHECK_NEXT},
    {"-SAME", VKML_CHECK_SAME},
    {"-EMPTY", VKML_CHECK_EMPTY},
    {"-LABEL", VKML_CHECK_LABEL},
    {"-DAG", VKML_CHECK_DAG},
    {"-NOT", VKML_CHECK_NOT},
    {VKML_COUNT_SUFFIX, VKML_CHECK_PLAIN},
    {"", VKML_CHECK_PLAIN},
    {NULL, VKML_CHECK_PLAIN},
};

typedef struct {
    vkml_arena *arena;
    const char *prefix;
    vkml_checks *checks;
    bool anchored; /* some check so far fixes a line for NEXT to follow */
} parser;

const char *vkml_squeeze_blanks(vkml_arena *arena, const char *text, vkml_error *err)
{
    char *squeezed = VKML_NEW(arena, char, strlen(text) + 1, err);
    for (char *out = squeezed; out && *text; out++) {
        size_t blanks = strspn(text, VKML_BLANKS);
        *out = *(blanks ? " " : text);
        text += vkml_max(1, blanks);
    }
    return squeezed;
}

static bool is_word_character(char c)
{
    return isalnum((unsigned char)c) || c == '-' || c == '_';
}

static bool read_count(const char **at, vkml_check *check, vkml_error *err)
{
    char *end = NULL;
    unsigned long count = isdigit((unsigned char)**at) ? strtoul(*at, &end, 10) : 0;
    if (count == 0 || count > INT32_MAX || (*end != ':' && *end != '{')) {
        return vkml_fail(err, VKML_ERR_INPUT, check->at,
                         "-COUNT- must be followed by a number from 1 up and a colon");
    }
    check->count = (uint32_t)count;
    *at = end;
    return true;
}

static const vkml_check_suffix *skip_suffix(const char **at)
{
    const vkml_check_suffix *suffix = vkml_check_suffixes;
    while (!vkml_skip_prefix(at, suffix->text)) {
        suffix++;
    }
    return suffix;
}

/* Reads what follows a prefix. `*pattern` stays NULL unless that makes it a check. */
static bool read_label(const char *at, vkml_check *check, const char **pattern, vkml_error *err)
{
    const vkml_check_suffix *suffix = skip_suffix(&at);
    check->kind = suffix->kind;
    if (strcmp(suffix->text, VKML_COUNT_SUFFIX) == 0 && !read_count(&at, check, err)) {
        return false;
    }
    const char *rest = at;
    vkml_check_kind second = skip_suffix(&rest)->kind;
    if (second != VKML_CHECK_PLAIN && *rest == ':' &&
        (second == VKML_CHECK_NOT) != (check->kind == VKML_CHECK_NOT)) {
        return vkml_fail(err, VKML_ERR_INPUT, check->at, "-NOT cannot join another suffix");
    }
    check->literal = vkml_skip_prefix(&at, "{LITERAL}");
    *pattern = *at == ':' ? at + 1 : NULL;
    return true;
}

static bool add_check(parser *p, vkml_check check, const char *label, const char *pattern,
                      vkml_error *err)
{
    check.label = vkml_arena_copy(p->arena, label, (size_t)(pattern - 1 - label), err);
    pattern = check.label ? vkml_trim(p->arena, pattern, strlen(pattern), err) : NULL;
    check.pattern = pattern ? vkml_squeeze_blanks(p->arena, pattern, err) : NULL;
    if (!check.pattern) {
        return false;
    }
    if ((check.kind == VKML_CHECK_EMPTY) != !*check.pattern) {
        return vkml_fail(err, VKML_ERR_INPUT, check.at, "%s %s pattern", check.label,
                         *check.pattern ? "takes no" : "needs a");
    }
    bool follows = check.kind == VKML_CHECK_NEXT || check.kind == VKML_CHECK_SAME ||
                   check.kind == VKML_CHECK_EMPTY;
    if (follows && !p->anchored) {
        return vkml_fail(err, VKML_ERR_INPUT, check.at, "%s needs a '%s:' line before it",
                         check.label, p->prefix);
    }
    p->anchored |= check.kind != VKML_CHECK_DAG && check.kind != VKML_CHECK_NOT;
    return VKML_APPEND(p->arena, p->checks, check, err);
}

static bool read_line(parser *p, const char *line, vkml_loc place, vkml_error *err)
{
    for (const char *at = line; *at; at++) {
        if (at > line && is_word_character(at[-1])) {
            continue;
        }
        vkml_check check = {.at = place, .count = 1};
        const char *rest = at, *pattern = NULL;
        if (vkml_skip_prefix(&rest, p->prefix) && !read_label(rest, &check, &pattern, err)) {
            return false;
        }
        if (pattern) {
            return add_check(p, check, at, pattern, err);
        }
        if (vkml_starts_with(at, "COM:") || vkml_starts_with(at, "RUN:")) {
            break;
        }
    }
    return true;
}

bool vkml_checks_parse(vkml_arena *arena, const char *text, const char *path, const char *prefix,
                       vkml_checks *checks, vkml_error *err)
{
    parser p = {.arena = arena, .prefix = prefix, .checks = checks};
    vkml_strings lines = {0};
    bool read = vkml_split_lines(arena, text, &lines, err);
    for (uint32_t i = 0; read && *prefix && i < lines.count; i++) {
        read = !strstr(lines.items[i], prefix) ||
               read_line(&p, lines.items[i], (vkml_loc){.path = path, .line = i + 1}, err);
    }
    return read;
}
