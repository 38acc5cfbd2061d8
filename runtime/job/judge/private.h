/* What the files of this folder share. */
#ifndef VKML_RUNTIME_JOB_JUDGE_PRIVATE_H
#define VKML_RUNTIME_JOB_JUDGE_PRIVATE_H

#include "runtime/job/judge/judge.h"

/* Whether a scalar of this type that equals the poison cannot be a result. */
static inline bool vkml_poison_is_reserved(const vkml_leaf *leaf)
{
    return leaf->size_bytes > 1 &&
           (leaf->dtype == VKML_BOOL || vkml_dtype_about(leaf->dtype)->is_float);
}

/* Whether one in this buffer is plainly unwritten. Small integers too often equal it by chance. */
static inline bool vkml_poison_is_plain(const vkml_job_buffer *buffer, const vkml_leaf *leaf)
{
    return vkml_poison_is_reserved(leaf) || (buffer->poisoned && leaf->size_bytes >= 4);
}

/* ---- compare.c */

/* Holds a view on the device against what is expected of it, a piece at a time. Fails with
 * VKML_ERR_CHECK and the report of the mismatches. */
bool vkml_compare(vkml_judge *judge, const vkml_expectation *expectation, vkml_error *err);

/* The tolerance that holds for a type, with its defaults filled in. */
vkml_tolerance vkml_tolerance_for(vkml_tolerance tolerance, vkml_dtype dtype);

/* How far a value of this type may be from `want`. */
double vkml_tolerance_allowance(vkml_tolerance tolerance, vkml_dtype dtype, double want);

/* ---- mismatch.c: collects the scalars that fail, and reports them in words and as a picture. */

typedef struct {
    uint64_t scalar; /* in the view */
    vkml_number got, want;
    vkml_dtype dtype, want_dtype;
    bool unwritten, want_unwritten;
    double error;    /* its distance from what is wanted */
    double severity; /* that, as a multiple of what is allowed */
} vkml_mismatch;

typedef struct {
    vkml_judge *judge;
    const vkml_expectation *expectation;
    uint64_t count, unwritten_count;
    vkml_mismatch first[5], worst;
    vkml_tensor picture; /* has data once a mismatch is painted */
} vkml_mismatches;

bool vkml_mismatches_add(vkml_mismatches *all, const vkml_mismatch *mismatch, vkml_error *err);

/* Sets the error, and writes the picture if the options ask for those. */
void vkml_mismatches_report(const vkml_mismatches *all, vkml_error *err);

/* ---- print.c */

bool vkml_print_views(vkml_judge *judge, const vkml_stop_work *work, uint64_t pass,
                      vkml_error *err);

/* ---- outputs.c */

/* Takes the buffer's present values, to be written if the whole run succeeds. Fails if the file
 * could not hold them closely enough for the expectation to pass. */
bool vkml_stage_update(vkml_judge *judge, const vkml_expectation *expectation, vkml_error *err);

bool vkml_write_saves(vkml_judge *judge, vkml_error *err);
bool vkml_write_updates(vkml_judge *judge, vkml_error *err);

/* ---- snapshot.c */

/* Takes the place of judging, in a run for a snapshot. Of a check in a loop the last pass is kept.
 */
bool vkml_snapshot_keep(vkml_snapshot *snapshot, const vkml_expectation *expectation,
                        vkml_error *err);

/* Fails unless the results are the same whatever the memory holds that nothing wrote. */
bool vkml_check_poisons(vkml_judge *judge, vkml_error *err);

#endif
