/* FileCheck's variables and numeric blocks. */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "runtime/directives/match/pattern.h"

enum {
    MAX_DEPTH = 32,
    MAX_PRECISION = 64
};

#define wrong(err, ...) vkml_fail(err, VKML_ERR_INPUT, VKML_NOWHERE, __VA_ARGS__)

typedef struct {
    const char *at;
    const vkml_variables *variables;
    uint32_t line;
    vkml_numeric_format format; /* of the variables so far */
    bool formats_differ;
} parser;

static bool read_sum(parser *p, size_t depth, vkml_wide *sum, vkml_error *err);

size_t vkml_variable_name_length(const char *text)
{
    size_t sigil = *text == '$';
    size_t length = vkml_identifier_length(text + sigil);
    return length ? sigil + length : 0;
}

vkml_variable *vkml_variable_find(const vkml_variables *variables, const char *name, size_t length)
{
    for (size_t i = variables->count; i-- > 0;) {
        vkml_variable *variable = &variables->items[i];
        if (strncmp(variable->name, name, length) == 0 && !variable->name[length]) {
            return variable;
        }
    }
    return NULL;
}

static bool accept(parser *p, const char *token)
{
    p->at = vkml_skip_blanks(p->at);
    return vkml_skip_prefix(&p->at, token);
}

static bool expect(parser *p, const char *token, vkml_error *err)
{
    return accept(p, token) || wrong(err, "expected '%s' at '%s]]'", token, p->at);
}

static bool check_range(vkml_wide value, bool overflowed, vkml_error *err)
{
    return (!overflowed && value >= INT64_MIN && value <= UINT64_MAX) ||
           wrong(err, "a number does not fit in 64 bits");
}

/* `base` is strtoull's. */
static bool read_integer(const char **at, int base, vkml_wide *value, vkml_error *err)
{
    bool negative = vkml_skip_prefix(at, "-");
    if (!(base == 16 ? isxdigit((unsigned char)**at) : isdigit((unsigned char)**at))) {
        return wrong(err, "expected a number or a variable at '%s]]'", *at);
    }
    char *end = NULL;
    errno = 0;
    *value = strtoull(*at, &end, base);
    *value = negative ? -*value : *value;
    *at = end;
    return check_range(*value, errno == ERANGE, err);
}

static void note_format(parser *p, vkml_numeric_format format)
{
    p->formats_differ |= p->format.conversion && memcmp(&p->format, &format, sizeof format) != 0;
    p->format = format;
}

typedef enum {
    ADD,
    SUBTRACT,
    MULTIPLY,
    DIVIDE,
    LARGER,
    SMALLER,
    OPERATION_COUNT
} operation;

static bool apply(operation op, vkml_wide *a, vkml_wide b, vkml_error *err)
{
    switch (op) {
    case MULTIPLY:
        /* A product far out of range could overflow even this type. */
        if ((double)*a * (double)b > 0x1p100 || (double)*a * (double)b < -0x1p100) {
            return check_range(0, true, err);
        }
        *a *= b;
        break;
    case DIVIDE:
        if (b == 0) {
            return wrong(err, "division by zero");
        }
        *a /= b;
        break;
    case LARGER:
    case SMALLER:
        *a = (*a < b) == (op == LARGER) ? b : *a;
        break;
    default:
        *a += op == ADD ? b : -b;
    }
    return check_range(*a, false, err);
}

static bool read_call(parser *p, const char *name, size_t length, size_t depth, vkml_wide *value,
                      vkml_error *err)
{
    static const char *const functions[OPERATION_COUNT] = {"add", "sub", "mul",
                                                           "div", "max", "min"};
    for (operation op = ADD; op < OPERATION_COUNT; op++) {
        vkml_wide second = 0;
        if (length == strlen(functions[op]) && vkml_starts_with(name, functions[op])) {
            return read_sum(p, depth, value, err) && expect(p, ",", err) &&
                   read_sum(p, depth, &second, err) && expect(p, ")", err) &&
                   apply(op, value, second, err);
        }
    }
    return wrong(err, "unknown function '%.*s'; there are add, sub, mul, div, max and min",
                 (int)length, name);
}

static bool read_operand(parser *p, size_t depth, vkml_wide *value, vkml_error *err)
{
    if (accept(p, "(")) {
        return read_sum(p, depth, value, err) && expect(p, ")", err);
    }
    if (accept(p, "@LINE")) {
        note_format(p, (vkml_numeric_format){.conversion = 'u'});
        *value = p->line;
        return true;
    }
    const char *name = p->at;
    size_t length = vkml_variable_name_length(name);
    if (length == 0) {
        return read_integer(&p->at, 0, value, err);
    }
    p->at += length;
    if (accept(p, "(")) {
        return read_call(p, name, length, depth, value, err);
    }
    const vkml_variable *variable = vkml_variable_find(p->variables, name, length);
    if (!variable || variable->piece || !variable->format.conversion) {
        return wrong(err, "no earlier line has captured the number '%.*s'", (int)length, name);
    }
    note_format(p, variable->format);
    *value = variable->number;
    return true;
}

static bool read_sum(parser *p, size_t depth, vkml_wide *sum, vkml_error *err)
{
    if (depth == MAX_DEPTH) {
        return wrong(err, "an expression may nest %d deep at most", MAX_DEPTH);
    }
    bool read = read_operand(p, depth + 1, sum, err);
    while (read && (accept(p, "+") || accept(p, "-"))) {
        operation op = p->at[-1] == '+' ? ADD : SUBTRACT;
        vkml_wide term = 0;
        read = read_operand(p, depth + 1, &term, err) && apply(op, sum, term, err);
    }
    return read;
}

static bool is_hex(vkml_numeric_format format)
{
    return format.conversion == 'x' || format.conversion == 'X';
}

static bool read_format(parser *p, vkml_numeric_format *format, vkml_error *err)
{
    vkml_wide precision = 0;
    format->prefixed = accept(p, "#");
    if (accept(p, ".") && !read_integer(&p->at, 10, &precision, err)) {
        return false;
    }
    if (strspn(p->at, "udxX")) {
        format->conversion = *p->at++;
    }
    if (precision < 0 || precision > MAX_PRECISION || (format->prefixed && !is_hex(*format)) ||
        !accept(p, ",")) {
        return wrong(err, "expected a format such as '%%d,', '%%u,', '%%.8X,' or '%%#x,'");
    }
    format->precision = (uint8_t)precision;
    return true;
}

static const char *any_value(vkml_arena *arena, vkml_numeric_format format, vkml_error *err)
{
    const char *sign = format.conversion == 'd' ? "-?" : format.prefixed ? "0x" : "";
    const char *letters = format.conversion == 'x' ? "a-f" : format.conversion == 'X' ? "A-F" : "";
    if (format.precision == 0) {
        return vkml_format(arena, err, "%s[0-9%s]+", sign, letters);
    }
    return vkml_format(arena, err, "%s([1-9%s][0-9%s]*)?[0-9%s]{%d}", sign, letters, letters,
                       letters, format.precision);
}

static const char *one_value(vkml_arena *arena, vkml_numeric_format format, vkml_wide value,
                             vkml_error *err)
{
    if (format.conversion == 'd' ? value > INT64_MAX : value < 0) {
        vkml_error_set(err, VKML_ERR_INPUT, VKML_NOWHERE, "the value does not fit the format %%%c",
                       format.conversion);
        return NULL;
    }
    const char *sign = value < 0 ? "-" : format.prefixed ? "0x" : "";
    return vkml_format(arena, err,
                       format.conversion == 'x'   ? "%s%.*" PRIx64
                       : format.conversion == 'X' ? "%s%.*" PRIX64
                                                  : "%s%.*" PRIu64,
                       sign, (int)vkml_max(1, format.precision),
                       (uint64_t)(value < 0 ? -value : value));
}

static bool read_definition(vkml_arena *arena, parser *p, const char **name, vkml_error *err)
{
    p->at = vkml_skip_blanks(p->at);
    size_t length = vkml_variable_name_length(p->at);
    if (length == 0 || *vkml_skip_blanks(p->at + length) != ':') {
        return true;
    }
    *name = vkml_arena_copy(arena, p->at, length, err);
    p->at += length;
    return *name && expect(p, ":", err);
}

bool vkml_numeric_parse(vkml_arena *arena, const char *text, const vkml_variables *variables,
                        uint32_t line, vkml_numeric_block *block, vkml_error *err)
{
    parser p = {.at = text, .variables = variables, .line = line};
    *block = (vkml_numeric_block){0};
    if ((accept(&p, "%") && !read_format(&p, &block->format, err)) ||
        !read_definition(arena, &p, &block->defines, err)) {
        return false;
    }
    vkml_wide value = 0;
    bool has_value = accept(&p, "==") || *p.at;
    if (has_value && !read_sum(&p, 0, &value, err)) {
        return false;
    }
    if (*vkml_skip_blanks(p.at)) {
        return wrong(err, "expected '+', '-' or ']]' at '%s]]'", p.at);
    }
    if (!block->format.conversion) {
        if (p.formats_differ) {
            return wrong(err, "the variables differ in format, so the block must state one");
        }
        block->format.conversion = 'u';
        block->format = p.format.conversion ? p.format : block->format;
    }
    block->expression = has_value ? one_value(arena, block->format, value, err)
                                  : any_value(arena, block->format, err);
    return block->expression != NULL;
}

bool vkml_numeric_read(const char *text, vkml_numeric_format format, vkml_wide *number,
                       vkml_error *err)
{
    return read_integer(&text, is_hex(format) ? 16 : 10, number, err);
}
