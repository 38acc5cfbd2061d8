/* Runs a bound job, and turns its results into a verdict: it prints, compares and writes files. */
#ifndef VKML_RUNTIME_JOB_JUDGE_JUDGE_H
#define VKML_RUNTIME_JOB_JUDGE_JUDGE_H

#include "runtime/job/bind/bound.h"

typedef struct vkml_snapshot vkml_snapshot;

/* Start with the first two members, and end with vkml_judge_finish. */
typedef struct {
    vkml_bound *bound;
    vkml_plan *plan;
    double largest_error; /* of the comparisons that have passed */
    /* By buffer: a bit for each scalar that was an integer equal to the poison in the first run. */
    vkml_map suspects;

    /* What one run has come to. */
    struct vkml_judged_run {
        vkml_arena arena;
        uint32_t poison;
        bool second;   /* with the other poison, to settle a doubt */
        bool doubtful; /* an integer that passed equals the poison */
        bool finished; /* every step has run */
        vkml_outputs updates;
        vkml_snapshot *snapshot; /* if set, results are kept in it and not judged */
    } run;
} vkml_judge;

/* ---- judge.c */

/* Runs from the initial buffers, checks every expectation (VKML_ERR_CHECK), then writes files. */
bool vkml_judge_job(vkml_judge *judge, vkml_error *err);

/* Runs the plan as it stands, and does the work of its stops. */
bool vkml_judge_run(vkml_judge *judge, const vkml_run_options *options, vkml_error *err);

void vkml_judge_finish(vkml_judge *judge);

/* ---- transfer.c: moves a view between the device and the host's dense layout. */

bool vkml_view_fetch(vkml_plan *plan, const vkml_view *view, vkml_arena *arena, vkml_tensor *tensor,
                     vkml_error *err);

/* `data` is as vkml_view_fetch gives it. */
bool vkml_view_store(vkml_plan *plan, const vkml_view *view, const void *data, vkml_error *err);

/* ---- snapshot.c: the results of one run, kept on the host so that runs can be held against each
 * other. A result is what the job expects or saves; if that is nothing, each of its own buffers. */

/* What memory that nothing wrote may be made to hold. The first is a small number in every float
 * type, so that any NaN is a kernel's own. The others show through a product with zero, a minimum
 * and a maximum. Each repeats every two bytes. */
#define VKML_MILD_POISON UINT32_C(0x3C013C01)
extern const uint32_t vkml_harsh_poisons[3];

/* Runs from the initial buffers, and prints, judges and writes nothing. The snapshot belongs to the
 * arena. */
vkml_snapshot *vkml_snapshot_take(vkml_judge *judge, uint32_t poison, vkml_run_options options,
                                  vkml_arena *arena, vkml_error *err);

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

/* These fail with a difference: one between runs that were alike, and one between poisons. */
bool vkml_fail_unstable(const vkml_difference *difference, vkml_error *err);
bool vkml_fail_unwritten(const vkml_difference *difference, vkml_error *err);

/* A result of a checked run with values that are undefined. */
typedef struct {
    vkml_loc origin;
    uint64_t count, total; /* `count` is 0 if there is no such result */
    const char *place;     /* of the first */
    const char *cause;     /* as vkml_plan_cause gives it */
    bool may_be_meant;     /* each is a NaN or an infinity that is held against a reference */
} vkml_undefined;

/* The first such result; one that may be meant only if there is no other. */
const vkml_undefined *vkml_snapshot_undefined(const vkml_snapshot *snapshot);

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

/* Among the bytes of a buffer; none if kernels may take them for another type. */
vkml_specials vkml_buffer_specials(const vkml_job_buffer *buffer, const void *bytes);

/* "y[3]", in the arena. */
const char *vkml_view_name_scalar(const vkml_view *view, uint64_t scalar, vkml_arena *arena,
                                  vkml_error *err);

#endif
