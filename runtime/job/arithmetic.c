#include "runtime/job/arithmetic.h"

#include <math.h>

static bool is_negative(vkml_number a)
{
    return a.real < 0;
}

static vkml_number integer(bool negative, uint64_t magnitude)
{
    double real = (double)magnitude;
    return (vkml_number){negative && magnitude ? -real : real, magnitude, true};
}

vkml_number vkml_number_rounded(double value)
{
    return fabs(value) < 0x1p53 ? vkml_number_from_double(value) : (vkml_number){.real = value};
}

vkml_number vkml_number_negate(vkml_number a)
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
    return vkml_number_rounded(a.real + b.real);
}

vkml_number vkml_number_subtract(vkml_number a, vkml_number b)
{
    return vkml_number_add(a, vkml_number_negate(b));
}

vkml_number vkml_number_multiply(vkml_number a, vkml_number b)
{
    uint64_t product = 0;
    if (a.exact && b.exact && vkml_multiply(a.magnitude, b.magnitude, &product)) {
        return integer(is_negative(a) != is_negative(b), product);
    }
    return vkml_number_rounded(a.real * b.real);
}

vkml_number vkml_number_power(vkml_number base, vkml_number exponent)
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
    return vkml_number_rounded(pow(base.real, exponent.real));
}

vkml_number vkml_number_divide(vkml_number a, vkml_number b)
{
    if (!a.exact || !b.exact) {
        return vkml_number_rounded(a.real / b.real);
    }
    if (a.magnitude % b.magnitude) {
        return (vkml_number){.real = a.real / b.real};
    }
    return integer(is_negative(a) != is_negative(b), a.magnitude / b.magnitude);
}

vkml_number vkml_number_divide_up(vkml_number a, vkml_number b)
{
    if (!a.exact || !b.exact) {
        return vkml_number_rounded(ceil(a.real / b.real));
    }
    if (is_negative(a) != is_negative(b)) {
        return integer(true, a.magnitude / b.magnitude);
    }
    return integer(false, vkml_divide_up(a.magnitude, b.magnitude));
}

vkml_number vkml_number_remainder(vkml_number a, vkml_number b)
{
    vkml_number rest = a.exact && b.exact ? integer(is_negative(a), a.magnitude % b.magnitude)
                                          : vkml_number_rounded(fmod(a.real, b.real));
    return rest.real != 0 && is_negative(rest) != is_negative(b) ? vkml_number_add(rest, b) : rest;
}
