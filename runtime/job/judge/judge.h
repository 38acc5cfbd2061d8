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
    vkml_arena scratch; /* for the work of one print or expectation */

    /* What one run has come to. */
    struct vkml_judged_run {
        vkml_arena arena;
        uint32_t poison;
        bool second;   /* with the other poison, to resolve a doubt */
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

/* Lists a further failed check after the first. An error of any other kind takes their place. */
void vkml_verdict_add(vkml_error *verdict, const vkml_error *more);

/* ---- values.c */

/* These two move a view between the device and the host's dense layout. */
bool vkml_view_fetch(vkml_plan *plan, const vkml_view *view, vkml_arena *arena, vkml_tensor *tensor,
                     vkml_error *err);
bool vkml_view_store(vkml_plan *plan, const vkml_view *view, const void *data, vkml_error *err);

/* Whole elements on the host, laid out as on the device. */
typedef struct {
    const vkml_layout *layout;
    const unsigned char *bytes;
    uint64_t offset_bytes; /* in their buffer */
    uint32_t poison;       /* of the run that they are from */
} vkml_scalars;

typedef struct {
    const vkml_leaf *leaf;
    vkml_number number;
    bool equals_poison;
} vkml_scalar;

vkml_scalar vkml_scalar_at(const vkml_scalars *scalars, uint64_t index);

/* "y[3]", in the arena. */
const char *vkml_view_name_scalar(const vkml_view *view, uint64_t scalar, vkml_arena *arena,
                                  vkml_error *err);

/* ---- snapshot.c: the results of one run, kept on the host so that runs can be held against each
 * other. A result is what the job expects or saves; if that is nothing, each of its own buffers. */

/* What memory that nothing wrote may be made to hold. The first is a small number in every float
 * type, so that any NaN is a kernel's own. The others show through a product with zero, a minimum
 * and a maximum. Each repeats every two bytes. */
#define VKML_MILD_POISON UINT32_C(0x3C013C01)
extern const uint32_t vkml_harsh_poisons[3];

typedef struct {
    vkml_expectation expectation; /* that any value meets, if the job has none */
    vkml_scalars values;
    uint64_t capacity_bytes;
} vkml_result;

struct vkml_snapshot {
    vkml_judge *judge;
    vkml_arena *arena;
    uint32_t poison;
    vkml_run_options options;
    VKML_LIST(vkml_result *) results;
    vkml_map by_place;  /* the same, by their JSON and buffer */
    bool is_incidental; /* the job asks for no result, so none need be written */

    /* The first result of a checked run with values that are undefined; one that may be meant only
     * if there is no other. */
    struct vkml_undefined {
        vkml_loc origin;
        uint64_t count, total; /* `count` is 0 if there is no such result */
        const char *place;     /* of the first */
        const char *cause;     /* as vkml_plan_cause gives it */
        bool may_be_meant;     /* each is a NaN or an infinity that is held against a reference */
    } undefined;
};

/* Runs from the initial buffers, and prints, judges and writes nothing. The snapshot belongs to the
 * arena. */
vkml_snapshot *vkml_snapshot_take(vkml_judge *judge, uint32_t poison, vkml_run_options options,
                                  vkml_arena *arena, vkml_error *err);

typedef enum {
    VKML_DIFFERENCE_NONE,
    VKML_DIFFERENCE_VALUES,
    VKML_DIFFERENCE_UNWRITTEN, /* the first value that differs is the poison of each run */
} vkml_difference;

/* Runs again, with the same poison or another. Fails with VKML_ERR_CHECK and a difference unless
 * each two values could be within the result's tolerance of one truth. Floats for which the job
 * states no reference are passed over unless `all_floats`. */
bool vkml_snapshot_repeat(const vkml_snapshot *first, uint32_t poison, bool all_floats,
                          vkml_difference *difference, vkml_error *err);

/* Whether it holds the buffer against other values. */
static inline bool vkml_has_reference(const vkml_expectation *expectation)
{
    return expectation->kind != VKML_EXPECT_WRITTEN && expectation->kind != VKML_EXPECT_BOUNDS;
}

#endif
