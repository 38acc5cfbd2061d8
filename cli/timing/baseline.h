/* An earlier output of `vkml bench --json`, to hold new timings against. */
#ifndef VKML_CLI_TIMING_BASELINE_H
#define VKML_CLI_TIMING_BASELINE_H

#include "cli/timing/series.h"
#include "runtime/tools/bench_sampling.h"

typedef struct {
    const vkml_json *device; /* NULL without --baseline */
    vkml_timing *timings;    /* for each of the series' names; zero where it has none */
    double margin;
} vkml_baseline;

/* Reads the file of --baseline, if that is given. It must hold one of the cases to be run. */
bool vkml_baseline_load(const vkml_series *series, vkml_baseline *baseline, vkml_error *err);

/* Holds a case's result against the baseline. A slowdown is VKML_ERR_CHECK, and a baseline from
 * another device VKML_ERR_INPUT. */
bool vkml_baseline_check(const vkml_baseline *baseline, const vkml_series *series, size_t index,
                         const cJSON *result, vkml_error *err);

/* Adds "baseline" to a case's result, if it can be compared. False for a lack of memory. */
bool vkml_baseline_describe(const vkml_baseline *baseline, size_t index, cJSON *result);

#endif
