/* Arithmetic on numbers that keeps integers exact for as long as they fit 64 bits. Beyond that a
 * result is a double that no integer type accepts. */
#ifndef VKML_RUNTIME_JOB_ARITHMETIC_H
#define VKML_RUNTIME_JOB_ARITHMETIC_H

#include "base/number.h"

/* The result of arithmetic on doubles: exact only where a double has every digit. */
vkml_number vkml_number_rounded(double value);

vkml_number vkml_number_negate(vkml_number a);
vkml_number vkml_number_add(vkml_number a, vkml_number b);
vkml_number vkml_number_subtract(vkml_number a, vkml_number b);
vkml_number vkml_number_multiply(vkml_number a, vkml_number b);
vkml_number vkml_number_power(vkml_number base, vkml_number exponent);

/* For these three `b` is not zero. A remainder has the sign of `b`, as in Python. */
vkml_number vkml_number_divide(vkml_number a, vkml_number b);
vkml_number vkml_number_divide_up(vkml_number a, vkml_number b);
vkml_number vkml_number_remainder(vkml_number a, vkml_number b);

#endif
