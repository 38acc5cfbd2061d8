/* What `bench` and `tune` share in the parent process: the job, its cases, and their report. */
#ifndef VKML_CLI_TIMING_SESSION_H
#define VKML_CLI_TIMING_SESSION_H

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
} vkml_session;

bool vkml_session_open(const vkml_options *options, vkml_arena *arena, vkml_session *session,
                       vkml_error *err);

/* Notes the device that a task has run on, if any. */
bool vkml_session_note_device(vkml_session *session, const vkml_outcome *outcome, vkml_error *err);

/* Adds a case to the report, with copies of the members of `details`, and prints its `verdict` if
 * that is an error. */
bool vkml_session_add_case(vkml_session *session, size_t index, const vkml_error *verdict,
                           const cJSON *details, vkml_error *err);

/* Prints the report under --json, and else the device. Returns the exit code. */
int vkml_session_finish(const vkml_session *session);

#endif
