/* Builds the automaton of a regular expression. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/os.h"
#include "base/text.h"
#include "runtime/directives/match/pattern.h"

enum {
    MAX_DEPTH = 16,
    MAX_BOUND = 255, /* POSIX's RE_DUP_MAX */
    MAX_SIZE = 8192, /* of states and pieces together */
    UNBOUNDED = MAX_BOUND + 1,
};

typedef struct {
    vkml_ere *ere;
    const char *expression, *at;
    vkml_error *err;
} parser;

static bool read_alternatives(parser *p, size_t depth);

static bool refuse(const parser *p, const char *fault)
{
    return vkml_fail(p->err, VKML_ERR_INPUT, VKML_NOWHERE, "the regular expression '%s' %s",
                     p->expression, fault);
}

static bool check_room(const vkml_ere *ere, vkml_error *err)
{
    return ere->states.count + ere->pieces.count < MAX_SIZE ||
           vkml_fail(err, VKML_ERR_INPUT, VKML_NOWHERE,
                     "the pattern has more than the limit of %d items once its repetitions are "
                     "written out; split it over several checks",
                     MAX_SIZE);
}

static bool append(vkml_ere *ere, vkml_ere_state state, vkml_error *err)
{
    return check_room(ere, err) && VKML_APPEND(ere->arena, &ere->states, state, err);
}

/* Puts a fork before the states from `first` on, which leads past them and `more` besides. */
static bool make_optional(const parser *p, size_t first, size_t more)
{
    size_t count = p->ere->states.count - first;
    vkml_ere_state fork = {VKML_ERE_FORK, .skip = (int32_t)(1 + count + more)};
    if (!append(p->ere, fork, p->err)) {
        return false;
    }
    vkml_ere_state *states = p->ere->states.items + first;
    memmove(states + 1, states, count * sizeof *states);
    *states = fork;
    return true;
}

static void admit(vkml_ere_state *state, char c)
{
    state->set[(unsigned char)c / 8] |= 1U << (unsigned char)c % 8;
}

static bool append_character(vkml_ere *ere, char c, vkml_error *err)
{
    vkml_ere_state state = {.kind = VKML_ERE_TAKE};
    admit(&state, c);
    return append(ere, state, err);
}

/* A dot or a bracket expression. */
static bool read_set(parser *p, const char *end)
{
    const char *text = vkml_arena_copy(p->ere->arena, p->at, (size_t)(end - p->at), p->err);
    bool matches[UINT8_MAX + 1];
    if (!text || !vkml_regex_list_bytes(text, matches)) {
        return text && refuse(p, "has a wrong range or class in brackets");
    }
    vkml_ere_state state = {.kind = VKML_ERE_TAKE};
    for (size_t byte = 0; byte < VKML_COUNT(matches); byte++) {
        if (matches[byte]) {
            admit(&state, (char)byte);
        }
    }
    p->at = end;
    return append(p->ere, state, p->err);
}

static bool read_brackets(parser *p)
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
    return at && *at ? read_set(p, at + 1) : refuse(p, "lacks a ']'");
}

static bool at_repetition(const char *at)
{
    return (*at && strchr("*+?", *at)) || (at[0] == '{' && isdigit((unsigned char)at[1]));
}

static bool read_atom(parser *p, size_t depth)
{
    if (at_repetition(p->at) || (*p->at == '^' && at_repetition(p->at + 1))) {
        return refuse(p, "has a repetition of nothing");
    }
    if (vkml_skip_prefix(&p->at, "(")) {
        return (depth < MAX_DEPTH || refuse(p, "nests too deeply")) &&
               read_alternatives(p, depth + 1) &&
               (vkml_skip_prefix(&p->at, ")") || refuse(p, "lacks a ')'"));
    }
    if (*p->at == '[' || *p->at == '.') {
        return *p->at == '[' ? read_brackets(p) : read_set(p, p->at + 1);
    }
    if (*p->at == '^' || *p->at == '$') {
        vkml_ere_state anchor = {.kind = *p->at++ == '^' ? VKML_ERE_LINE_START : VKML_ERE_LINE_END};
        return append(p->ere, anchor, p->err);
    }
    if (vkml_skip_prefix(&p->at, "\\") && !*p->at) {
        return refuse(p, "ends with a backslash");
    }
    return append_character(p->ere, *p->at++, p->err);
}

static bool read_bounds(parser *p, uint64_t *least, uint64_t *most)
{
    char c = *p->at++;
    *least = c == '+';
    *most = c == '?' ? 1 : UNBOUNDED;
    if (c != '{') {
        return true;
    }
    char *rest = NULL;
    *most = *least = strtoul(p->at, &rest, 10);
    bool open = *rest == ',' && !isdigit((unsigned char)*++rest);
    if (!open && isdigit((unsigned char)*rest)) {
        *most = strtoul(rest, &rest, 10);
    }
    if (*rest != '}' || *least > *most || *most > MAX_BOUND) {
        return refuse(p, "has a wrong count in braces");
    }
    *most = open ? UNBOUNDED : *most;
    p->at = rest + 1;
    return true;
}

/* Writes the states from `first` on out as often as they may occur. With no bound, the last copy
 * leads back to its own start. */
static bool read_repetition(parser *p, size_t first)
{
    vkml_ere *ere = p->ere;
    size_t count = ere->states.count - first;
    uint64_t least = 0, most = 0;
    if (!read_bounds(p, &least, &most)) {
        return false;
    }
    uint64_t copies = most == UNBOUNDED ? vkml_max(least, 1) : most;
    ere->states.count = copies ? ere->states.count : first;
    for (uint64_t i = count; i < copies * count; i++) {
        if (!append(ere, ere->states.items[first + i - count], p->err)) {
            return false;
        }
    }
    if (most == UNBOUNDED &&
        !append(ere, (vkml_ere_state){VKML_ERE_FORK, .skip = -(int32_t)count}, p->err)) {
        return false;
    }
    while (copies-- > least) {
        if (!make_optional(p, first + copies * count, 0)) {
            return false;
        }
    }
    return true;
}

static bool read_branch(parser *p, size_t depth)
{
    if (strchr("|)", *p->at)) {
        return refuse(p, "has an empty part");
    }
    while (!strchr("|)", *p->at)) {
        size_t first = p->ere->states.count;
        if (!read_atom(p, depth) || (at_repetition(p->at) && !read_repetition(p, first))) {
            return false;
        }
    }
    return true;
}

static bool read_alternatives(parser *p, size_t depth)
{
    vkml_ere *ere = p->ere;
    size_t first = ere->states.count;
    if (!read_branch(p, depth)) {
        return false;
    }
    while (vkml_skip_prefix(&p->at, "|")) {
        size_t jump = ere->states.count + 1;
        if (!make_optional(p, first, 1) ||
            !append(ere, (vkml_ere_state){.kind = VKML_ERE_JUMP}, p->err) ||
            !read_branch(p, depth)) {
            return false;
        }
        ere->states.items[jump].skip = (int32_t)(ere->states.count - jump);
    }
    return true;
}

/* Of the states that have been added since the last one. */
static bool add_piece(vkml_ere *ere, size_t repeats, vkml_error *err)
{
    size_t first = ere->pieces.count ? ere->pieces.items[ere->pieces.count - 1].end : 0;
    vkml_ere_piece piece = {first, ere->states.count, repeats};
    return check_room(ere, err) && VKML_APPEND(ere->arena, &ere->pieces, piece, err);
}

bool vkml_ere_add_text(vkml_ere *ere, const char *text, size_t length, vkml_error *err)
{
    for (size_t i = 0; i < length; i++) {
        if (!append_character(ere, text[i], err)) {
            return false;
        }
    }
    return add_piece(ere, 0, err);
}

bool vkml_ere_add_expression(vkml_ere *ere, const char *expression, vkml_error *err)
{
    parser p = {ere, expression, expression, err};
    return read_alternatives(&p, 0) && (!*p.at || refuse(&p, "lacks a '('")) &&
           add_piece(ere, 0, err);
}

bool vkml_ere_add_repeat(vkml_ere *ere, size_t piece, vkml_error *err)
{
    return add_piece(ere, piece, err);
}
