/* Holds derivatives against central differences. docs/gradcheck.md gives the method. */
#ifndef VKML_RUNTIME_TOOLS_GRADCHECK_H
#define VKML_RUNTIME_TOOLS_GRADCHECK_H

#include "runtime/job/program.h"

#define VKML_MAX_GRADCHECK_SAMPLES 10000000

typedef struct {
    uint64_t samples; /* zero for the default */
    uint64_t seed;
    vkml_strings ranges; /* of a function's inputs, each "[ARG=]LO:HI" */
} vkml_gradcheck_options;

/* A wrong derivative, or too few usable samples, is VKML_ERR_CHECK. On success `*summary`, which
 * belongs to the arena, says what was checked and how finely. */

/* For `request->function`. */
bool vkml_gradcheck_function(vkml_device *device, const vkml_request *request,
                             const vkml_gradcheck_options *options, vkml_arena *arena,
                             const char **summary, vkml_error *err);

/* For a case, by its job's `gradcheck` key. */
bool vkml_gradcheck_case(vkml_program *program, const vkml_gradcheck_options *options,
                         vkml_arena *arena, const char **summary, vkml_error *err);

#endif
