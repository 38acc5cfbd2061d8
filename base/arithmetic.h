/* Arithmetic on numbers that keeps integers exact for as long as they fit 64 bits. Beyond that a
 * result is a double that no integer type accepts. */
#ifndef VKML_BASE_ARITHMETIC_H
#define VKML_BASE_ARITHMETIC_H

#include "base/number.h"

vkml_number vkml_number_add(vkml_number a, vkml_number b);
vkml_number vkml_number_subtract(vkml_number a, vkml_number b);
vkml_number vkml_number_multiply(vkml_number a, vkml_number b);

/* A test gives 1 or 0. */
typedef enum {
    VKML_OP_OR,
    VKML_OP_AND,
    VKML_OP_EQUAL,
    VKML_OP_UNEQUAL,
    VKML_OP_AT_MOST,
    VKML_OP_AT_LEAST,
    VKML_OP_LESS,
    VKML_OP_GREATER,
    VKML_OP_ADD,
    VKML_OP_SUBTRACT,
    VKML_OP_MULTIPLY,
    VKML_OP_DIVIDE,
    VKML_OP_DIVIDE_UP,
    VKML_OP_REMAINDER, /* with the sign of the divisor, as in Python */
    VKML_OP_CEILING_LOG,
    VKML_OP_MAX,
    VKML_OP_MIN,
    VKML_OP_POWER,
    /* These have one operand. */
    VKML_OP_PLUS,
    VKML_OP_NEGATE,
    VKML_OP_NOT,
    VKML_OP_ABS,
    VKML_OP_CEIL,
    VKML_OP_FLOOR,
    VKML_OP_POWER_OF_TWO, /* the least that is no smaller */
    VKML_OP_SQRT,
    VKML_OP_IS_WHOLE,
    VKML_OP_IS_DEFINED,
} vkml_operator;

/* Where an operator has no result, as in a division by zero, this gives a NaN of a kind of its own,
 * which VKML_OP_IS_DEFINED tells from any other. */
vkml_number vkml_operate(vkml_operator op, vkml_number a, vkml_number b);

/* Why the operator may have no result; NULL for one that always has. */
const char *vkml_operator_problem(vkml_operator op);

#endif
