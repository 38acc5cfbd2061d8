/* The tokens of an input line. */
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/tensor/dtype.h"
#include "base/text.h"
#include "runtime/directives/inputs/private.h"

#define DIGITS "0123456789"

char vkml_scan_peek(vkml_scanner *scanner)
{
    for (;;) {
        scanner->at = vkml_skip_blanks(scanner->at);
        if (vkml_skip_prefix(&scanner->at, "/*")) {
            const char *end = strstr(scanner->at, "*/");
            scanner->at = end ? end + 2 : strchr(scanner->at, '\0');
        } else if (vkml_skip_prefix(&scanner->at, "//")) {
            scanner->at = strchr(scanner->at, '\0');
        } else {
            return *scanner->at;
        }
    }
}

vkml_loc vkml_scan_place(vkml_scanner *scanner)
{
    vkml_scan_peek(scanner);
    return (vkml_loc){.path = scanner->path,
                      .line = scanner->line,
                      .column = (uint32_t)(scanner->at - scanner->start) + 1};
}

bool vkml_scan_accept(vkml_scanner *scanner, const char *token)
{
    vkml_scan_peek(scanner);
    return vkml_identifier_length(scanner->at) == vkml_identifier_length(token) &&
           vkml_skip_prefix(&scanner->at, token);
}

static void fail_at_token(vkml_scanner *scanner, const char *quote, const char *wanted,
                          vkml_error *err)
{
    vkml_error_set(err, VKML_ERR_INPUT, vkml_scan_place(scanner), "expected %s%s%s, not ", quote,
                   wanted, quote);
    size_t length = vkml_max(1, strcspn(scanner->at, VKML_BLANKS ",:=()[]{}"));
    if (*scanner->at) {
        vkml_error_append(err, "'%.*s'", (int)length, scanner->at);
    } else {
        vkml_error_append(err, "the end of the line");
    }
}

void vkml_scan_unexpected(vkml_scanner *scanner, const char *wanted, vkml_error *err)
{
    fail_at_token(scanner, "", wanted, err);
}

bool vkml_scan_expect(vkml_scanner *scanner, const char *token, vkml_error *err)
{
    bool found = vkml_scan_accept(scanner, token);
    if (!found) {
        fail_at_token(scanner, "'", token, err);
    }
    return found;
}

bool vkml_scan_at_word(vkml_scanner *scanner)
{
    vkml_scan_peek(scanner);
    return vkml_identifier_length(scanner->at) > 0;
}

const char *vkml_scan_word(vkml_scanner *scanner, vkml_error *err)
{
    if (!vkml_scan_at_word(scanner)) {
        vkml_scan_unexpected(scanner, "a name", err);
        return NULL;
    }
    const char *word = scanner->at;
    scanner->at += vkml_identifier_length(word);
    return vkml_arena_copy(scanner->arena, word, (size_t)(scanner->at - word), err);
}

static const char *read_integer(const char *at, bool negative, vkml_literal *literal)
{
    bool hex = at[0] == '0' && at[1] == 'x' && isxdigit((unsigned char)at[2]);
    uint32_t base = hex ? 16 : 10;
    *literal = (vkml_literal){.kind = VKML_LITERAL_INTEGER};
    for (at += hex ? 2 : 0; hex ? isxdigit((unsigned char)*at) : isdigit((unsigned char)*at);
         at++) {
        uint32_t digit = (uint32_t)(*at <= '9' ? *at - '0' : tolower(*at) - 'a' + 10);
        literal->bits = literal->bits * base + digit;
        literal->value = literal->value * base + digit;
    }
    if (negative) {
        literal->bits = -literal->bits;
        literal->value = -literal->value;
    }
    return at + (*at == 'u');
}

/* This format rounds a tie away from zero, where IEEE 754 rounds it to even. */
static uint16_t half_bits(float value)
{
    double rounded = copysignf(INFINITY, value);
    if (fabsf(value) < 65520) {
        double ulp = vkml_dtype_ulp(VKML_F16, value);
        rounded = round(value / ulp) * ulp;
    }
    uint16_t bits = 0;
    vkml_dtype_store(VKML_F16, (vkml_number){.real = rounded}, &bits);
    return bits;
}

static const char *read_float(const char *at, bool negative, vkml_literal *literal)
{
    char *end = NULL;
    *literal = (vkml_literal){.kind = VKML_LITERAL_FLOAT, .value = strtod(at, &end)};
    literal->value = negative ? -literal->value : literal->value;
    float single = (float)literal->value;
    memcpy(&literal->bits, &single, sizeof single);
    if (*end == 'h') {
        literal->kind = VKML_LITERAL_HALF;
        literal->bits = half_bits(single);
    }
    return end + (*end == 'h' || *end == 'f');
}

bool vkml_scan_literal(vkml_scanner *scanner, vkml_literal *literal, vkml_error *err)
{
    bool negative = vkml_scan_accept(scanner, "-");
    vkml_scan_peek(scanner);
    const char *at = scanner->at;
    const char *end = NULL;
    if (isdigit((unsigned char)at[*at == '.'])) {
        bool is_float = strspn(at + strspn(at, DIGITS), ".eE") > 0;
        end = is_float ? read_float(at, negative, literal) : read_integer(at, negative, literal);
    }
    if (!end || isalnum((unsigned char)*end) || *end == '_' || *end == '.') {
        vkml_scan_unexpected(scanner, "a number such as 12, 0x1F, 1.5 or 1.5h", err);
        return false;
    }
    scanner->at = end;
    return true;
}

bool vkml_scan_count(vkml_scanner *scanner, uint32_t *count, vkml_error *err)
{
    vkml_scanner before = *scanner;
    vkml_literal literal;
    if (!vkml_scan_literal(scanner, &literal, err) || literal.kind != VKML_LITERAL_INTEGER ||
        literal.value < 0 || literal.value > INT32_MAX) {
        vkml_scan_unexpected(&before, "an integer from 0 to 2147483647", err);
        return false;
    }
    *count = literal.bits;
    return true;
}
