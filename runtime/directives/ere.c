#include "runtime/directives/ere.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/directives/lines.h"

enum {
    MAX_DEPTH = 16,
    MAX_BOUND = 255, /* POSIX's RE_DUP_MAX */
    MAX_WEIGHT = 1000,
    /* libc copies all that can follow an anchor, and backtracks over a repeated group. */
    ANCHOR_WEIGHT = 100,
    REPEAT_WEIGHT = 400,
};

typedef struct {
    vkml_ere *ere;
    const char *at;
    const char *fault;
} parser;

typedef struct {
    uint64_t weight;
    bool optional; /* it can match nothing */
} piece;

static piece read_alternatives(parser *p, size_t depth);

static piece refuse(parser *p, const char *fault)
{
    p->fault = p->fault ? p->fault : fault;
    p->at = "";
    return (piece){0};
}

void vkml_ere_add_text(vkml_ere *ere, const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        vkml_text_append(&ere->text, "\\", strchr("()^$|*+?.[\\{", text[i]) != NULL);
        vkml_text_append(&ere->text, &text[i], 1);
    }
}

static void copy_to(parser *p, const char *end)
{
    vkml_text_append(&p->ere->text, p->at, (size_t)(end - p->at));
    p->at = end;
}

static piece read_brackets(parser *p)
{
    const char *at = p->at + 1;
    vkml_skip_prefix(&at, "^");
    vkml_skip_prefix(&at, "]");
    while (at && *at && *at != ']') {
        if (at[0] == '[' && strspn(at + 1, ":.=")) {
            at = strstr(at + 2, (const char[]){at[1], ']', '\0'});
            at = at ? at + 2 : NULL;
        } else {
            at++;
        }
    }
    if (!at || !*at) {
        return refuse(p, "lacks a ']'");
    }
    copy_to(p, at + 1);
    return (piece){.weight = 1};
}

static piece read_group(parser *p, size_t depth)
{
    if (depth == MAX_DEPTH) {
        return refuse(p, "nests too deeply");
    }
    p->ere->groups++;
    copy_to(p, p->at + 1);
    piece group = read_alternatives(p, depth + 1);
    if (*p->at != ')') {
        return refuse(p, "lacks a ')'");
    }
    copy_to(p, p->at + 1);
    group.weight += 2;
    return group;
}

static bool at_repetition(const char *at)
{
    return (*at && strchr("*+?", *at)) || (at[0] == '{' && isdigit((unsigned char)at[1]));
}

static piece read_atom(parser *p, size_t depth)
{
    char c = *p->at;
    if (at_repetition(p->at)) {
        return refuse(p, "has a repetition of nothing");
    }
    if (c == '(') {
        return read_group(p, depth);
    }
    if (c == '[') {
        return read_brackets(p);
    }
    if (c == '^' || c == '$' || c == '.') {
        copy_to(p, p->at + 1);
        return (piece){.weight = c == '.' ? 1 : ANCHOR_WEIGHT, .optional = c != '.'};
    }
    if (vkml_skip_prefix(&p->at, "\\") && !*p->at) {
        return refuse(p, "ends with a backslash");
    }
    vkml_ere_add_text(p->ere, p->at++, 1);
    return (piece){.weight = 1};
}

static piece read_repetition(parser *p, piece atom)
{
    char c = *p->at;
    uint64_t least = c == '+', copies = least + 1;
    const char *end = p->at + 1;
    if (c == '{') {
        char *rest = NULL;
        least = strtoul(end, &rest, 10);
        uint64_t most = least;
        if (*rest == ',' && isdigit((unsigned char)*++rest)) {
            most = strtoul(rest, &rest, 10);
        }
        if (*rest != '}' || least > most || most > MAX_BOUND) {
            return refuse(p, "has a wrong count in braces");
        }
        copies = most + 1;
        end = rest + 1;
    }
    if (atom.optional && c != '?') {
        return refuse(p, "repeats a part that can be empty");
    }
    copy_to(p, end);
    return (piece){.weight = atom.weight * copies + 1, .optional = atom.optional || least == 0};
}

static piece read_branch(parser *p, size_t depth)
{
    piece branch = {.optional = true};
    if (!*p->at || *p->at == '|' || *p->at == ')') {
        return refuse(p, "has an empty part");
    }
    while (*p->at && *p->at != '|' && *p->at != ')') {
        piece next = read_atom(p, depth);
        next = at_repetition(p->at) ? read_repetition(p, next) : next;
        branch.weight = vkml_min(branch.weight + next.weight, MAX_WEIGHT + 1);
        branch.optional &= next.optional;
    }
    return branch;
}

static piece read_alternatives(parser *p, size_t depth)
{
    piece all = read_branch(p, depth);
    while (*p->at == '|') {
        copy_to(p, p->at + 1);
        piece next = read_branch(p, depth);
        all.weight += next.weight + (all.optional && next.optional ? ANCHOR_WEIGHT : 1);
        all.optional |= next.optional;
    }
    return all;
}

static bool add_weight(vkml_ere *ere, uint64_t weight, vkml_error *err)
{
    ere->weight += weight;
    return ere->weight <= MAX_WEIGHT ||
           vkml_fail(err, VKML_ERR_INPUT, VKML_NOWHERE,
                     "the pattern is too complex; split it over several checks");
}

bool vkml_ere_add_group(vkml_ere *ere, const char *expression, vkml_error *err)
{
    parser p = {.ere = ere, .at = expression};
    ere->groups++;
    vkml_text_append(&ere->text, "(", 1);
    piece group = read_alternatives(&p, 0);
    vkml_text_append(&ere->text, ")", 1);
    if (*p.at) {
        refuse(&p, "lacks a '('");
    }
    if (p.fault) {
        return vkml_fail(err, VKML_ERR_INPUT, VKML_NOWHERE, "the regular expression '%s' %s",
                         expression, p.fault);
    }
    return add_weight(ere, group.weight + 2, err);
}

bool vkml_ere_add_repeat(vkml_ere *ere, size_t group, vkml_error *err)
{
    if (group > 9) {
        return vkml_fail(err, VKML_ERR_INPUT, VKML_NOWHERE,
                         "only a line's first nine groups can be used on that same line");
    }
    vkml_text_printf(&ere->text, "\\%zu", group);
    return add_weight(ere, REPEAT_WEIGHT, err);
}
