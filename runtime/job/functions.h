/* The operators and functions of expressions that depend on their operands alone. */
#ifndef VKML_RUNTIME_JOB_FUNCTIONS_H
#define VKML_RUNTIME_JOB_FUNCTIONS_H

#include "runtime/job/expression.h"

typedef struct {
    const char *name; /* or an operator's symbol */
    int precedence;   /* of an operator: higher binds tighter. 0 for a function */
    int operands;     /* 1 or 2; or 0 for any number, which are then folded in pairs */
    /* Gives NULL, or what is wrong with the operands. */
    const char *(*apply)(vkml_number a, vkml_number b, vkml_number *result);
} vkml_function;

/* Ends with a row of zeros. A symbol comes before any other that it starts with. */
extern const vkml_function vkml_functions[];

#endif
