/* Applies a file's inputs to a kernel's parameters. Words go where they are put, unconverted, and
 * what gets nothing stays zero or null. */
#ifndef VKML_RUNTIME_DIRECTIVES_BINDER_H
#define VKML_RUNTIME_DIRECTIVES_BINDER_H

#include "runtime/directives/inputs.h"

/* A buffer marked `out`. */
typedef struct {
    const char *name;
    vkml_span span;
    vkml_dtype dtype;      /* of its values, where its parameter has one */
    const char *type_name; /* of that scalar */
} vkml_test_output;

typedef struct {
    vkml_plan_desc desc; /* its buffers and images; the rest is for the caller to add */
    vkml_arguments arguments;
    VKML_LIST(vkml_test_output) outputs;
    vkml_strings warnings;
    /* Types that interface-typed values need, and that the kernel does not describe. Unless there
     * are none, the rest is incomplete: ask the compiler for these too, and bind again. */
    VKML_LIST(vkml_conformance) missing_types;
} vkml_test_binding;

/* `request` is the one that made the kernel. The result belongs to the arena. */
bool vkml_test_bind(vkml_arena *arena, const vkml_request *request, const vkml_kernel *kernel,
                    const vkml_input_list *inputs, vkml_test_binding *binding, vkml_error *err);

#endif
