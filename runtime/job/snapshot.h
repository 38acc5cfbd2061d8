/* The results of one run of a case, kept on the host so that runs can be held against each other.
 * A result is what the job expects or saves; if that is nothing, each of its own buffers. */
#ifndef VKML_RUNTIME_JOB_SNAPSHOT_H
#define VKML_RUNTIME_JOB_SNAPSHOT_H

#include "runtime/job/expectation.h"

typedef struct vkml_snapshot vkml_snapshot;

/* Runs the case from its initial buffers, and prints, judges and writes nothing. The snapshot
 * belongs to the arena. */
vkml_snapshot *vkml_case_snapshot(vkml_case *job_case, uint32_t poison, vkml_run_options options,
                                  vkml_arena *arena, vkml_error *err);

/* Takes the place of judging, in such a run. Of a check step in a loop the last pass is kept. */
bool vkml_snapshot_keep(vkml_snapshot *snapshot, const vkml_expectation *expectation,
                        vkml_error *err);

/* Where two snapshots first disagree. */
typedef struct {
    vkml_loc origin;
    uint64_t count, total; /* of that result's values; `count` is 0 if they all agree */
    const char *place;     /* "y[3]" */
    vkml_digits values[2];
    bool unwritten; /* each value is its run's poison */
} vkml_difference;

/* Two values agree if both could be within the result's tolerance of one truth. Floats for which
 * the job states no reference are passed over unless `all_floats`. */
bool vkml_snapshots_compare(const vkml_snapshot *a, const vkml_snapshot *b, bool all_floats,
                            vkml_arena *arena, vkml_difference *difference, vkml_error *err);

enum {
    VKML_NAN,
    VKML_INFINITY,
    VKML_SPECIAL_COUNT
};

/* The first NaN and the first infinity among some values. */
typedef struct {
    bool found[VKML_SPECIAL_COUNT];
    uint64_t scalar[VKML_SPECIAL_COUNT];
} vkml_specials;

/* Among all results, or only those that the job holds against a reference. */
vkml_specials vkml_snapshot_specials(const vkml_snapshot *snapshot, bool with_reference);

/* Among the bytes of one of the plan's buffers; none if kernels may take them for another type. */
vkml_specials vkml_case_specials(const vkml_case *job_case, uint32_t buffer, const void *bytes);

/* "y[3]", in the arena. */
const char *vkml_case_describe_scalar(const vkml_case *job_case, uint32_t buffer, uint64_t scalar,
                                      vkml_arena *arena, vkml_error *err);

#endif
