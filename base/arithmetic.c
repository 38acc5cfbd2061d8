#include "base/arithmetic.h"

#include <math.h>

static const vkml_number undefined = {.real = NAN, .magnitude = 1};

static bool is_negative(vkml_number a)
{
    return a.real < 0;
}

static vkml_number integer(bool negative, uint64_t magnitude)
{
    double real = (double)magnitude;
    return (vkml_number){negative && magnitude ? -real : real, magnitude, true};
}

/* The result of arithmetic on doubles: exact only where a double has every digit. */
static vkml_number rounded(double value)
{
    return fabs(value) < 0x1p53 ? vkml_number_from_double(value) : (vkml_number){.real = value};
}

static vkml_number negate(vkml_number a)
{
    a.real = -a.real;
    return a;
}

vkml_number vkml_number_add(vkml_number a, vkml_number b)
{
    if (a.exact && b.exact && is_negative(a) != is_negative(b)) {
        return a.magnitude > b.magnitude ? integer(is_negative(a), a.magnitude - b.magnitude)
                                         : integer(is_negative(b), b.magnitude - a.magnitude);
    }
    uint64_t sum = 0;
    if (a.exact && b.exact && vkml_add(a.magnitude, b.magnitude, &sum)) {
        return integer(is_negative(a), sum);
    }
    return rounded(a.real + b.real);
}

vkml_number vkml_number_subtract(vkml_number a, vkml_number b)
{
    return vkml_number_add(a, negate(b));
}

vkml_number vkml_number_multiply(vkml_number a, vkml_number b)
{
    uint64_t product = 0;
    if (a.exact && b.exact && vkml_multiply(a.magnitude, b.magnitude, &product)) {
        return integer(is_negative(a) != is_negative(b), product);
    }
    return rounded(a.real * b.real);
}

static vkml_number power(vkml_number base, vkml_number exponent)
{
    if (base.exact && exponent.exact && !is_negative(exponent) && exponent.magnitude <= 64) {
        vkml_number result = integer(false, 1);
        for (uint64_t i = 0; i < exponent.magnitude; i++) {
            result = vkml_number_multiply(result, base);
        }
        if (result.exact) {
            return result;
        }
    }
    return rounded(pow(base.real, exponent.real));
}

static vkml_number divide(vkml_number a, vkml_number b)
{
    if (!a.exact || !b.exact) {
        return rounded(a.real / b.real);
    }
    if (a.magnitude % b.magnitude) {
        return (vkml_number){.real = a.real / b.real};
    }
    return integer(is_negative(a) != is_negative(b), a.magnitude / b.magnitude);
}

static vkml_number divide_up(vkml_number a, vkml_number b)
{
    if (!a.exact || !b.exact) {
        return rounded(ceil(a.real / b.real));
    }
    if (is_negative(a) != is_negative(b)) {
        return integer(true, a.magnitude / b.magnitude);
    }
    return integer(false, vkml_divide_up(a.magnitude, b.magnitude));
}

static vkml_number modulo(vkml_number a, vkml_number b)
{
    vkml_number rest = a.exact && b.exact ? integer(is_negative(a), a.magnitude % b.magnitude)
                                          : rounded(fmod(a.real, b.real));
    return rest.real != 0 && is_negative(rest) != is_negative(b) ? vkml_number_add(rest, b) : rest;
}

static vkml_number truth(bool holds)
{
    return (vkml_number){holds, holds, true};
}

static bool below(vkml_number a, vkml_number b)
{
    return a.real < b.real || (a.real == b.real && vkml_number_compare(a, b) < 0);
}

static bool same(vkml_number a, vkml_number b)
{
    return a.real == b.real && vkml_number_compare(a, b) == 0;
}

/* The least k with base^k >= n, by multiplying: logarithms are inexact at the very powers. */
static vkml_number ceiling_log(vkml_number n, vkml_number base)
{
    if (!isfinite(n.real) || !base.exact || base.real < 2) {
        return undefined;
    }
    uint64_t exponent = 0;
    for (vkml_number reached = integer(false, 1); below(reached, n); exponent++) {
        reached = vkml_number_multiply(reached, base);
    }
    return integer(false, exponent);
}

static vkml_number operate_on_one(vkml_operator op, vkml_number a)
{
    const vkml_number two = integer(false, 2);
    switch (op) {
    case VKML_OP_NEGATE:
        return negate(a);
    case VKML_OP_NOT:
        return truth(a.real == 0);
    case VKML_OP_ABS:
        return signbit(a.real) ? negate(a) : a;
    case VKML_OP_CEIL:
        return a.exact ? a : rounded(ceil(a.real));
    case VKML_OP_FLOOR:
        return a.exact ? a : rounded(floor(a.real));
    case VKML_OP_POWER_OF_TWO:
        return isfinite(a.real) ? power(two, ceiling_log(a, two)) : a;
    case VKML_OP_SQRT:
        return rounded(sqrt(a.real));
    case VKML_OP_IS_WHOLE:
        return truth(a.exact);
    case VKML_OP_IS_DEFINED:
        return truth(!isnan(a.real) || a.magnitude != undefined.magnitude);
    default:
        return a;
    }
}

vkml_number vkml_operate(vkml_operator op, vkml_number a, vkml_number b)
{
    switch (op) {
    case VKML_OP_OR:
        return truth(a.real != 0 || b.real != 0);
    case VKML_OP_AND:
        return truth(a.real != 0 && b.real != 0);
    case VKML_OP_EQUAL:
        return truth(same(a, b));
    case VKML_OP_UNEQUAL:
        return truth(!same(a, b));
    case VKML_OP_AT_MOST:
        return truth(below(a, b) || same(a, b));
    case VKML_OP_AT_LEAST:
        return truth(below(b, a) || same(a, b));
    case VKML_OP_LESS:
        return truth(below(a, b));
    case VKML_OP_GREATER:
        return truth(below(b, a));
    case VKML_OP_ADD:
        return vkml_number_add(a, b);
    case VKML_OP_SUBTRACT:
        return vkml_number_subtract(a, b);
    case VKML_OP_MULTIPLY:
        return vkml_number_multiply(a, b);
    case VKML_OP_DIVIDE:
        return b.real == 0 ? undefined : divide(a, b);
    case VKML_OP_DIVIDE_UP:
        return b.real == 0 ? undefined : divide_up(a, b);
    case VKML_OP_REMAINDER:
        return b.real == 0 ? undefined : modulo(a, b);
    case VKML_OP_CEILING_LOG:
        return ceiling_log(a, b);
    case VKML_OP_MAX:
        return below(a, b) || isnan(b.real) ? b : a;
    case VKML_OP_MIN:
        return below(b, a) || isnan(b.real) ? b : a;
    case VKML_OP_POWER:
        return power(a, b);
    default:
        return operate_on_one(op, a);
    }
}

const char *vkml_operator_problem(vkml_operator op)
{
    if (op == VKML_OP_CEILING_LOG) {
        return "clog needs a finite number and a whole base of at least 2";
    }
    bool divides = op == VKML_OP_DIVIDE || op == VKML_OP_DIVIDE_UP || op == VKML_OP_REMAINDER;
    return divides ? "division by zero" : NULL;
}
