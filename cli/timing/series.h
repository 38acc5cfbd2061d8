/* What `bench` and `tune` share in the parent process: the job, its cases, and their report. */
#ifndef VKML_CLI_TIMING_SERIES_H
#define VKML_CLI_TIMING_SERIES_H

#include "cli/worker.h"
#include "runtime/job/job.h"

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

#endif
