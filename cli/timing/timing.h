/* The parts of `vkml bench` and `vkml tune`. */
#ifndef VKML_CLI_TIMING_TIMING_H
#define VKML_CLI_TIMING_TIMING_H

#include "cli/common/fields.h"
#include "cli/worker/worker.h"
#include "runtime/job/program.h"
#include "runtime/tools/bench_sampling.h"

/* ---- What `bench` and `tune` share in the parent process: the job, its cases, and their report.
 */

#define VKML_REPORT_VERSION 1

typedef struct {
    const vkml_options *options;
    vkml_arena *arena;
    const char *path;
    const vkml_job *job;
    vkml_strings names; /* of all the cases */
    size_t first, end;  /* the range of those to run */
    cJSON *report;      /* as --json prints it; the arena's */
    int code;           /* the exit code so far */
} vkml_series;

bool vkml_series_open(const vkml_options *options, vkml_arena *arena, vkml_series *series,
                      vkml_error *err);

/* Notes the device that a task has run on, if any. */
bool vkml_series_note_device(vkml_series *series, const vkml_outcome *outcome, vkml_error *err);

/* Adds a case to the report, with copies of the members of `details`, and prints its `verdict` if
 * that is an error. */
bool vkml_series_add_case(vkml_series *series, size_t index, const vkml_error *verdict,
                          const cJSON *details, vkml_error *err);

/* Prints the report under --json, and else the device. Returns the exit code. */
int vkml_series_finish(const vkml_series *series);

/* ---- What `bench` and `tune` have their workers do. The pool's `shared` is the job. Results are
 * in the shape of --json, which docs/bench.md gives. */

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

/* ---- An earlier output of `vkml bench --json`, to hold new timings against. */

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

/* ---- A report of `vkml bench` as an SVG picture, with a bar for each case that was timed. */

/* Writes nothing if no case was timed. */
bool vkml_plot_write(const cJSON *report, const char *path, vkml_arena *arena, vkml_error *err);

/* ---- The variants of one case under `vkml tune`, and how they compare. */

typedef struct vkml_variant vkml_variant;
struct vkml_variant {
    size_t case_index;
    vkml_settings values;
    const char *fingerprint;  /* "" if it has none */
    const vkml_variant *twin; /* an earlier variant that does the same work, and stands for it */
    const char *reason;       /* why it was dropped; or NULL */
    vkml_status status;       /* of that reason */
    const cJSON *measurement; /* once it is timed */
};

typedef struct {
    vkml_error verdict;
    const char *tuning_path;
    vkml_tuning tuning; /* with no choice yet */
    VKML_LIST(vkml_variant) variants;
    const vkml_variant *best; /* so far; in the end, the choice */
    bool within_noise;        /* another timed faster than the default, but not beyond the noise */
} vkml_ranking;

/* 0 for a variant that is NULL or not timed. */
double vkml_variant_seconds(const vkml_variant *variant);

/* Adds the case to the series' report with its variants, fastest first; and prints them, unless
 * that is left to --json. */
bool vkml_ranking_report(const vkml_ranking *ranking, vkml_series *series, size_t index,
                         vkml_error *err);

#endif
