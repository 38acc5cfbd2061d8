#include "runtime/directives/match/pattern.h"

#include <string.h>

#include "base/text.h"

#define wrong(err, ...) vkml_fail(err, VKML_ERR_INPUT, VKML_NOWHERE, __VA_ARGS__)

/* A pattern on its way to a regular expression. The variables that it defines wait at the end of
 * the matcher's list, where they hide older ones of the same name. */
typedef struct {
    vkml_matcher *matcher;
    const vkml_check *check;
    vkml_ere ere;
} builder;

static bool define(builder *b, const char *name, size_t length, vkml_numeric_format format,
                   vkml_error *err)
{
    vkml_matcher *m = b->matcher;
    const vkml_variable *old = vkml_variable_find(&m->variables, name, length);
    if (old && !old->format.conversion != !format.conversion) {
        return wrong(err, "'%s' cannot hold both text and a number", old->name);
    }
    vkml_variable variable = {.name =
                                  old ? old->name : vkml_arena_copy(m->arena, name, length, err),
                              .format = format,
                              .piece = b->ere.pieces.count + 1};
    return variable.name && VKML_APPEND(m->arena, &m->variables, variable, err);
}

static bool add_number(builder *b, const char *text, vkml_error *err)
{
    vkml_numeric_block block;
    return vkml_numeric_parse(&b->matcher->scratch, text, &b->matcher->variables, b->check->at.line,
                              &block, err) &&
           (!block.defines || define(b, block.defines, strlen(block.defines), block.format, err)) &&
           vkml_ere_add_expression(&b->ere, block.expression, err);
}

/* `text` is what stands between "[[" and "]]". */
static bool add_variable(builder *b, const char *text, vkml_error *err)
{
    if (b->check->kind == VKML_CHECK_LABEL) {
        return wrong(err, "a label cannot capture or use a variable");
    }
    if (vkml_skip_prefix(&text, "#") || *text == '@') {
        return add_number(b, text, err);
    }
    size_t length = vkml_variable_name_length(text);
    if (length == 0 || (text[length] && text[length] != ':')) {
        return wrong(err, "expected [[NAME]], [[NAME:regex]] or [[#expression]], not [[%s]]", text);
    }
    if (text[length]) {
        return define(b, text, length, (vkml_numeric_format){0}, err) &&
               vkml_ere_add_expression(&b->ere, text + length + 1, err);
    }
    const vkml_variable *variable = vkml_variable_find(&b->matcher->variables, text, length);
    if (!variable || variable->format.conversion) {
        return wrong(err, "nothing has captured the text '%s'", text);
    }
    return variable->piece
               ? vkml_ere_add_repeat(&b->ere, variable->piece, err)
               : vkml_ere_add_text(&b->ere, variable->text, strlen(variable->text), err);
}

/* The "]]" that closes a variable, passing over any brackets of its regular expression. */
static const char *find_variable_end(const char *at)
{
    for (size_t depth = 0; *at; at++) {
        if (depth == 0 && vkml_starts_with(at, "]]")) {
            return at;
        }
        depth += *at == '[';
        depth -= *at == ']' && depth > 0;
        at += at[0] == '\\' && at[1];
    }
    return NULL;
}

/* Of what stands for itself, up to the next "{{" or "[[". */
static size_t text_length(const char *start)
{
    const char *at = start;
    while (*at && !vkml_starts_with(at, "{{") && (!vkml_starts_with(at, "[[") || at[2] == '[')) {
        at++;
    }
    return (size_t)(at - start);
}

static bool add_bracketed(builder *b, const char **at, vkml_error *err)
{
    bool regex = **at == '{';
    const char *start = *at + 2, *end = regex ? strstr(start, "}}") : find_variable_end(start);
    if (!end) {
        return wrong(err, "the pattern lacks a '%s'", regex ? "}}" : "]]");
    }
    *at = end + 2;
    const char *text = vkml_arena_copy(&b->matcher->scratch, start, (size_t)(end - start), err);
    return text &&
           (regex ? vkml_ere_add_expression(&b->ere, text, err) : add_variable(b, text, err));
}

static bool build(builder *b, vkml_error *err)
{
    for (const char *at = b->check->pattern; *at;) {
        size_t length = text_length(at);
        if (!(length ? vkml_ere_add_text(&b->ere, at, length, err) : add_bracketed(b, &at, err))) {
            return false;
        }
        at += length;
    }
    return true;
}

/* Gives the waiting variables their values, each in the place of an older one if there is one. */
static bool capture(vkml_matcher *m, size_t known_count, const char *text, const size_t *bounds,
                    vkml_error *err)
{
    size_t count = m->variables.count;
    m->variables.count = known_count;
    for (size_t i = known_count; i < count; i++) {
        vkml_variable variable = m->variables.items[i];
        size_t start = bounds[variable.piece - 1];
        variable.text =
            vkml_arena_copy(m->arena, text + start, bounds[variable.piece] - start, err);
        variable.piece = 0;
        if (!variable.text ||
            (variable.format.conversion &&
             !vkml_numeric_read(variable.text, variable.format, &variable.number, err))) {
            return false;
        }
        vkml_variable *old =
            vkml_variable_find(&m->variables, variable.name, strlen(variable.name));
        *(old ? old : &m->variables.items[m->variables.count++]) = variable;
    }
    return true;
}

static bool find_expression(vkml_matcher *m, const vkml_check *check, vkml_range range, bool *found,
                            vkml_range *match, vkml_error *err)
{
    vkml_arena_clear(&m->scratch);
    builder b = {.matcher = m, .check = check, .ere.arena = &m->scratch};
    size_t known_count = m->variables.count;
    const char *text = m->text + range.start;
    const size_t *bounds = NULL;
    if (!build(&b, err) || !vkml_ere_search(&b.ere, text, range.end - range.start,
                                            m->variables.count > known_count, &bounds, err)) {
        return false;
    }
    *found = bounds != NULL;
    if (!bounds) {
        m->variables.count = known_count;
        return true;
    }
    *match = (vkml_range){range.start + bounds[0], range.start + bounds[b.ere.pieces.count]};
    return capture(m, known_count, text, bounds, err);
}

static bool find_empty_line(const char *text, vkml_range range, vkml_range *match)
{
    for (size_t i = range.start + 1; i <= range.end; i++) {
        if (text[i - 1] == '\n' && (i == range.end || text[i] == '\n')) {
            *match = (vkml_range){i, i};
            return true;
        }
    }
    return false;
}

static bool find_text(const char *text, const char *wanted, vkml_range range, vkml_range *match)
{
    const char *at = memmem(text + range.start, range.end - range.start, wanted, strlen(wanted));
    if (at) {
        *match = (vkml_range){(size_t)(at - text), (size_t)(at - text) + strlen(wanted)};
    }
    return at != NULL;
}

bool vkml_pattern_find(vkml_matcher *matcher, const vkml_check *check, vkml_range range,
                       bool *found, vkml_range *match, vkml_error *err)
{
    if (check->kind == VKML_CHECK_EMPTY) {
        *found = find_empty_line(matcher->text, range, match);
    } else if (check->literal || (!strstr(check->pattern, "{{") && !strstr(check->pattern, "[["))) {
        *found = find_text(matcher->text, check->pattern, range, match);
    } else if (!find_expression(matcher, check, range, found, match, err)) {
        vkml_error_move(err, check->at);
        return false;
    }
    return true;
}

void vkml_pattern_explain(const vkml_matcher *matcher, const vkml_check *check, vkml_error *err)
{
    const char *uses = check->literal ? NULL : strstr(check->pattern, "[[");
    VKML_EACH(const vkml_variable, variable, &matcher->variables) {
        if (uses && strstr(uses, variable->name)) {
            vkml_error_append(err, "\nwhere:    %s is %.200s", variable->name, variable->text);
        }
    }
}
