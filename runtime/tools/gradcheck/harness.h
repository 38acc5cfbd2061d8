/* The kernels that call a function and its derivatives, one thread to a row of numbers.
 *
 * A row holds every scalar that goes into the function, and then the three of vkml_row_tail. Inputs
 * and outputs are numbered among the differentiable scalars alone. */
#ifndef VKML_RUNTIME_TOOLS_GRADCHECK_HARNESS_H
#define VKML_RUNTIME_TOOLS_GRADCHECK_HARNESS_H

#include "compiler/signature.h"
#include "runtime/plan/plan.h"

typedef enum {
    VKML_HARNESS_PRIMAL,   /* gives each output */
    VKML_HARNESS_FORWARD,  /* gives each output's derivative by the input, and then each output */
    VKML_HARNESS_BACKWARD, /* gives the output's derivative by the input */
    VKML_HARNESS_KIND_COUNT,
} vkml_harness_kind;

/* The seed is the derivative that is passed in, and multiplies the one that comes out. */
typedef enum {
    VKML_ROW_INPUT,
    VKML_ROW_OUTPUT,
    VKML_ROW_SEED,
    VKML_ROW_TAIL
} vkml_row_tail;

typedef struct {
    size_t scalars, outputs;
    vkml_dtype dtype; /* of rows on the device: the narrowest that holds them exactly */
} vkml_row_format;

vkml_row_format vkml_row_format_of(const vkml_signature *signature);

/* How many numbers a kernel gives for each row. */
size_t vkml_harness_results(const vkml_row_format *format, vkml_harness_kind kind);

#define VKML_HARNESS_ENTRY "vkml_gradcheck"

/* Appends the entry point, whose parameters are `vkml_count`, `vkml_rows` and `vkml_results`. */
void vkml_harness_write(const vkml_signature *signature, vkml_harness_kind kind, vkml_text *text);

#endif
