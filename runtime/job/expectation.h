/* What is expected of a view, once it has been read, and how near a value must be to hold. */
#ifndef VKML_RUNTIME_JOB_EXPECTATION_H
#define VKML_RUNTIME_JOB_EXPECTATION_H

#include "runtime/job/view.h"

/* Below zero, `rtol` and `atol` are the defaults of each scalar's type, and `ulp` is not used. */
typedef struct {
    double rtol, atol, ulp;
} vkml_tolerance;

typedef enum {
    VKML_EXPECT_WRITTEN, /* any value will do */
    VKML_EXPECT_VALUES,
    VKML_EXPECT_FILL,
    VKML_EXPECT_BUFFER,
    VKML_EXPECT_BOUNDS,
} vkml_expectation_kind;

typedef struct {
    vkml_expectation_kind kind;
    const vkml_json *json;
    vkml_view view;
    vkml_tolerance tolerance;

    vkml_layout layout; /* of the reference */
    const void *bytes;  /* its values, or the one element of a fill */
    vkml_shape shape;   /* of a file's tensor */
    vkml_view other;
    vkml_number min, max;

    bool is_image;
    vkml_output update; /* has a path if the reference is to be rewritten */
} vkml_expectation;

/* The tolerance that holds for a type, with its defaults filled in. */
vkml_tolerance vkml_tolerance_for(vkml_tolerance tolerance, vkml_dtype dtype);

/* How far a value of this type may be from `want`. */
double vkml_tolerance_allowance(vkml_tolerance tolerance, vkml_dtype dtype, double want);

#endif
