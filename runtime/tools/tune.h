/* The variants of a job's `tune` space. Each is checked and timed by vkml_bench_case. */
#ifndef VKML_RUNTIME_TOOLS_TUNE_H
#define VKML_RUNTIME_TOOLS_TUNE_H

#include "runtime/job/program.h"

#define VKML_MAX_VARIANTS 10000 /* of one case */

typedef VKML_LIST(vkml_settings) vkml_variants;

/* Every combination of the axes' values, starting with the first of each. The error has no place.
 */
bool vkml_tune_list_variants(const vkml_tune_space *space, vkml_arena *arena,
                             vkml_variants *variants, vkml_error *err);

/* Alike for two variants of a case that give the device the same work. Empty where that cannot be
 * told without running them. */
typedef struct {
    char text[33];
} vkml_fingerprint;

/* Compiles a variant through Slang and the driver, into their caches, and runs nothing: so many
 * processes may do it at once. Refuses a case that has no expectation. */
bool vkml_tune_prepare(vkml_device *device, const vkml_job *job,
                       const vkml_program_options *variant, vkml_fingerprint *fingerprint,
                       vkml_error *err);

#endif
