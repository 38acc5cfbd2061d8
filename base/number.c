#include "base/number.h"

#include <ctype.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* Far beyond any double's exponent, and far from overflowing. */
#define MAX_EXPONENT INT64_C(1000000000000)

/* The powers of ten that a double holds exactly. */
static const double powers_of_ten[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                       1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                       1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

/* digits * 10^exponent, where `digits` does not end in a zero. */
typedef struct {
    uint64_t digits;
    int64_t exponent;
    bool overflowed; /* `digits` could not hold them all */
} decimal;

vkml_number vkml_number_from_double(double value)
{
    double size = fabs(value);
    bool exact = size < 0x1p64 && (double)(uint64_t)size == size;
    return (vkml_number){.real = value, .magnitude = exact ? (uint64_t)size : 0, .exact = exact};
}

vkml_number vkml_number_from_int(int64_t value)
{
    uint64_t magnitude = value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
    return (vkml_number){.real = (double)value, .magnitude = magnitude, .exact = true};
}

vkml_number vkml_number_from_uint(uint64_t value)
{
    return (vkml_number){.real = (double)value, .magnitude = value, .exact = true};
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* Multiplies by 10^power; false on overflow. */
static bool scale(uint64_t *value, int64_t power)
{
    for (; power > 0 && *value; power--) {
        if (!vkml_multiply(*value, 10, value)) {
            return false;
        }
    }
    return true;
}

static const char *scan_significand(const char *at, decimal *value)
{
    int64_t zeros = 0; /* held back until another digit follows them */
    bool in_fraction = false;
    for (; is_digit(*at) || (*at == '.' && !in_fraction); at++) {
        if (*at == '.') {
            in_fraction = true;
            continue;
        }
        value->exponent -= in_fraction;
        if (*at == '0') {
            zeros++;
            continue;
        }
        value->overflowed = value->overflowed || !scale(&value->digits, zeros + 1) ||
                            !vkml_add(value->digits, (uint64_t)(*at - '0'), &value->digits);
        zeros = 0;
    }
    value->exponent += zeros;
    return at;
}

static const char *scan_exponent(const char *start, decimal *value)
{
    if (*start != 'e' && *start != 'E') {
        return start;
    }
    const char *at = start + 1 + (start[1] == '+' || start[1] == '-');
    if (!is_digit(*at)) {
        return start;
    }
    int64_t exponent = 0;
    for (; is_digit(*at); at++) {
        exponent = exponent < MAX_EXPONENT ? exponent * 10 + (*at - '0') : exponent;
    }
    value->exponent += start[1] == '-' ? -exponent : exponent;
    return at;
}

/* Whether a literal is an integer is read from its digits, never from the rounded double. */
static const char *scan_decimal(const char *start, vkml_number *number)
{
    decimal value = {0};
    const char *end = scan_exponent(scan_significand(start, &value), &value);
    uint64_t whole = value.digits;
    if (!value.overflowed && (value.exponent >= 0 || !whole) && scale(&whole, value.exponent)) {
        *number = vkml_number_from_uint(whole);
    } else if (!value.overflowed && value.digits >> DBL_MANT_DIG == 0 && value.exponent < 0 &&
               -value.exponent < (int64_t)VKML_COUNT(powers_of_ten)) {
        /* Both operands are exact, so the quotient is correctly rounded. */
        *number = (vkml_number){.real = (double)value.digits / powers_of_ten[-value.exponent]};
    } else {
        *number = (vkml_number){.real = strtod(start, NULL)};
    }
    return end;
}

static const char *scan_hexadecimal(const char *at, vkml_number *number)
{
    uint64_t bits = 0;
    double lost_scale = 1;
    for (; isxdigit((unsigned char)*at); at++) {
        unsigned digit = (unsigned)(is_digit(*at) ? *at - '0' : (*at | ' ') - 'a' + 10);
        if (bits >> 60) {
            bits |= digit != 0; /* enough to round the right way */
            lost_scale *= 16;
        } else {
            bits = bits << 4 | digit;
        }
    }
    *number = lost_scale == 1 ? vkml_number_from_uint(bits)
                              : (vkml_number){.real = (double)bits * lost_scale};
    return at;
}

size_t vkml_number_scan(const char *text, vkml_number *number)
{
    const char *at = text + (*text == '+' || *text == '-');
    if (at[0] == '0' && (at[1] == 'x' || at[1] == 'X') && isxdigit((unsigned char)at[2])) {
        at = scan_hexadecimal(at + 2, number);
    } else if (is_digit(at[0]) || (at[0] == '.' && is_digit(at[1]))) {
        at = scan_decimal(at, number);
    } else {
        return 0;
    }
    if (*text == '-') {
        number->real = -number->real;
    }
    return (size_t)(at - text);
}

int vkml_number_compare(vkml_number a, vkml_number b)
{
    /* Rounding keeps order, so only equal doubles can hide a difference. */
    if (a.real != b.real || !(a.exact || b.exact)) {
        return (a.real > b.real) - (a.real < b.real);
    }
    a = a.exact ? a : vkml_number_from_double(a.real);
    b = b.exact ? b : vkml_number_from_double(b.real);
    int by_size = a.exact && b.exact ? (a.magnitude > b.magnitude) - (a.magnitude < b.magnitude)
                                     : b.exact - a.exact; /* the other one is 2^64 */
    return a.real < 0 ? -by_size : by_size;
}

vkml_digits vkml_number_format(vkml_number number)
{
    vkml_digits digits;
    if (number.exact) {
        snprintf(digits.text, sizeof digits.text, "%s%" PRIu64, signbit(number.real) ? "-" : "",
                 number.magnitude);
        return digits;
    }
    if (isnan(number.real)) {
        return (vkml_digits){"nan"};
    }
    /* %g drops trailing zeros, and DBL_DIG digits always survive in a normal double. */
    for (int count = isnormal(number.real) ? DBL_DIG : 1; count <= DBL_DECIMAL_DIG; count++) {
        snprintf(digits.text, sizeof digits.text, "%.*g", count, number.real);
        if (strtod(digits.text, NULL) == number.real) {
            break;
        }
    }
    return digits;
}
