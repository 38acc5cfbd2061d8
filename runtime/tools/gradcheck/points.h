/* The points at which a function is checked: a value for each scalar that goes into it. */
#ifndef VKML_RUNTIME_TOOLS_GRADCHECK_POINTS_H
#define VKML_RUNTIME_TOOLS_GRADCHECK_POINTS_H

#include "compiler/signature.h"
#include "runtime/tools/gradcheck/method.h"

typedef struct {
    const char *name; /* "ray.origin[0]" */
    vkml_dtype dtype;
    bool differentiable;
    double low, high; /* an integer's range includes both */
} vkml_coordinate;

typedef struct {
    VKML_LIST(vkml_coordinate) coordinates;
    uint64_t seed;
} vkml_points;

/* Each of `ranges` is "LO:HI" for all floats and integers that no other names, or "ARG=LO:HI" for
 * an argument or a part of one. */
bool vkml_points_create(const vkml_signature *signature, const vkml_strings *ranges, uint64_t seed,
                        vkml_arena *arena, vkml_points *points, vkml_error *err);

/* The value of coordinate `index` at the probe's sample and copy. */
double vkml_points_value(const vkml_points *points, vkml_probe probe, size_t index);

#endif
