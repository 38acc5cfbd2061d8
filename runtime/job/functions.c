#include "runtime/job/functions.h"

#include <math.h>

#include "runtime/job/arithmetic.h"

static const char by_zero[] = "division by zero";

static bool ordered(vkml_number a, vkml_number b)
{
    return !isnan(a.real) && !isnan(b.real);
}

static bool below(vkml_number a, vkml_number b)
{
    return ordered(a, b) && vkml_number_compare(a, b) < 0;
}

static bool same(vkml_number a, vkml_number b)
{
    return ordered(a, b) && vkml_number_compare(a, b) == 0;
}

/* Defines a row's function from the value that it gives. */
#define TOTAL(name, value)                                                                         \
    static const char *name(vkml_number a, vkml_number b, vkml_number *result)                     \
    {                                                                                              \
        (void)b;                                                                                   \
        *result = (value);                                                                         \
        return NULL;                                                                               \
    }

TOTAL(either, vkml_number_from_int(a.real != 0 || b.real != 0))
TOTAL(both, vkml_number_from_int(a.real != 0 && b.real != 0))
TOTAL(equal, vkml_number_from_int(same(a, b)))
TOTAL(unequal, vkml_number_from_int(!same(a, b)))
TOTAL(less, vkml_number_from_int(below(a, b)))
TOTAL(greater, vkml_number_from_int(below(b, a)))
TOTAL(at_most, vkml_number_from_int(below(a, b) || same(a, b)))
TOTAL(at_least, vkml_number_from_int(below(b, a) || same(a, b)))
TOTAL(add, vkml_number_add(a, b))
TOTAL(subtract, vkml_number_subtract(a, b))
TOTAL(multiply, vkml_number_multiply(a, b))
TOTAL(power, vkml_number_power(a, b))
TOTAL(least, below(b, a) || isnan(b.real) ? b : a)
TOTAL(most, below(a, b) || isnan(b.real) ? b : a)
TOTAL(absolute, signbit(a.real) ? vkml_number_negate(a) : a)
TOTAL(round_down, a.exact ? a : vkml_number_rounded(floor(a.real)))
TOTAL(round_up, a.exact ? a : vkml_number_rounded(ceil(a.real)))
TOTAL(square_root, vkml_number_rounded(sqrt(a.real)))

/* The same for one that divides by `b`. */
#define DIVIDING(name, function)                                                                   \
    static const char *name(vkml_number a, vkml_number b, vkml_number *result)                     \
    {                                                                                              \
        if (b.real == 0) {                                                                         \
            return by_zero;                                                                        \
        }                                                                                          \
        *result = function(a, b);                                                                  \
        return NULL;                                                                               \
    }

DIVIDING(divide, vkml_number_divide)
DIVIDING(divide_up, vkml_number_divide_up)
DIVIDING(modulo, vkml_number_remainder)

/* The least k with base^k >= n, by multiplying: logarithms are inexact at the very powers. */
static const char *ceiling_log(vkml_number n, vkml_number base, vkml_number *result)
{
    if (!isfinite(n.real) || !base.exact || base.real < 2) {
        return "clog needs a finite number and a whole base of at least 2";
    }
    int64_t exponent = 0;
    for (vkml_number reached = vkml_number_from_int(1); below(reached, n); exponent++) {
        reached = vkml_number_multiply(reached, base);
    }
    *result = vkml_number_from_int(exponent);
    return NULL;
}

const vkml_function vkml_functions[] = {
    {"||", 1, 2, either},
    {"&&", 2, 2, both},
    {"==", 3, 2, equal},
    {"!=", 3, 2, unequal},
    {"<=", 4, 2, at_most},
    {">=", 4, 2, at_least},
    {"<", 4, 2, less},
    {">", 4, 2, greater},
    {"+", 5, 2, add},
    {"-", 5, 2, subtract},
    {"*", 6, 2, multiply},
    {"/", 6, 2, divide},
    {"%", 6, 2, modulo},
    {"abs", 0, 1, absolute},
    {"cdiv", 0, 2, divide_up},
    {"ceil", 0, 1, round_up},
    {"clog", 0, 2, ceiling_log},
    {"floor", 0, 1, round_down},
    {"max", 0, 0, most},
    {"min", 0, 0, least},
    {"pow", 0, 2, power},
    {"sqrt", 0, 1, square_root},
    {0},
};
