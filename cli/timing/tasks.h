/* What `bench` and `tune` have their workers do. The pool's `shared` is the job. Results are in the
 * shape of --json, which docs/bench.md gives. */
#ifndef VKML_CLI_TIMING_TASKS_H
#define VKML_CLI_TIMING_TASKS_H

#include "cli/worker.h"

/* For a case, or with `values` for one of its variants. NULL for a lack of memory. */
cJSON *vkml_timing_request(size_t case_index, const vkml_settings *values, double rival_seconds);

/* Gives "checked", "tuning", "total" and "steps". */
vkml_work vkml_timing_bench_case;

/* Gives the "variants" of a case, each with its "values"; and the "job", "device" and "point" under
 * which the choice is stored. */
vkml_work vkml_timing_list_variants;

/* Gives the variant's "fingerprint", if it has one. */
vkml_work vkml_timing_prepare_variant;

/* Gives the variant's measurement, the "statistics" of its first dispatch, and its "status". */
vkml_work vkml_timing_time_variant;

#endif
