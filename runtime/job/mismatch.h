/* Collects the scalars that fail an expectation, and reports them in words and as a picture. */
#ifndef VKML_RUNTIME_JOB_MISMATCH_H
#define VKML_RUNTIME_JOB_MISMATCH_H

#include "runtime/job/expectation.h"

typedef struct {
    uint64_t scalar; /* in the view */
    vkml_number got, want;
    vkml_dtype dtype, want_dtype;
    bool unwritten, want_unwritten;
    double error;    /* its distance from what is wanted */
    double severity; /* that, as a multiple of what is allowed */
} vkml_mismatch;

typedef struct {
    const vkml_expectation *expectation;
    vkml_arena *arena;
    uint64_t count, unwritten_count;
    vkml_mismatch first[5], worst;
    vkml_tensor picture; /* has data once a mismatch is painted */
} vkml_mismatches;

bool vkml_mismatches_add(vkml_mismatches *all, const vkml_mismatch *mismatch, vkml_error *err);

/* Sets the error, and writes the picture if the case asks for those. */
void vkml_mismatches_report(const vkml_mismatches *all, vkml_error *err);

#endif
