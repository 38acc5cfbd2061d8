/* A function under a gradient check: its scalars, the points at which it is checked, and its
 * kernels on the device. */
#ifndef VKML_RUNTIME_TOOLS_GRADCHECK_FUNCTION_H
#define VKML_RUNTIME_TOOLS_GRADCHECK_FUNCTION_H

#include "runtime/plan/plan.h"
#include "runtime/tools/gradcheck/method.h"

#define VKML_MAX_GRADCHECK_SCALARS 1024

/* Where a scalar lies in each element of one of a runner's buffers. */
typedef struct {
    uint32_t buffer;
    uint64_t offset_bytes;
    vkml_dtype dtype; /* VKML_DTYPE_NONE for nowhere */
} vkml_place;

/* One scalar of one of the function's parameters, or of its result. */
typedef struct {
    const char *name; /* "ray.origin[0]" */
    bool in, out;
    vkml_place value, differential;
    double low, high; /* of an input's points; an integer's range includes both */
} vkml_coordinate;

typedef VKML_LIST(vkml_coordinate) vkml_coordinates;

/* Gives the inputs their ranges. Each of `ranges` is "LO:HI" for all floats and integers that no
 * other names, or "ARG=LO:HI" for an argument or a part of one. */
bool vkml_points_set_ranges(vkml_coordinates *inputs, const vkml_strings *ranges,
                            const char *function, vkml_arena *arena, vkml_error *err);

/* The value of input `index` at the probe's sample and copy. */
double vkml_points_value(const vkml_coordinates *inputs, uint64_t seed, vkml_probe probe,
                         size_t index);

/* Calls a function or a derivative of it on many rows of arguments at once. */
typedef struct {
    const vkml_kernel *kernels[VKML_DERIVATIVE_COUNT]; /* NULL for a derivative that it lacks */
    vkml_coordinates coordinates;
    size_t capacity; /* in rows */

    /* Two for each parameter: its values, and its differentials. */
    VKML_LIST(struct vkml_column) columns;
    vkml_plan_desc desc;
    vkml_plan *plan;
} vkml_runner;

/* Compiles the kernels, and lists the coordinates. All belongs to the arena. */
bool vkml_runner_init(vkml_runner *runner, vkml_compiler *compiler, const vkml_request *request,
                      vkml_arena *arena, vkml_error *err);

/* Makes the plan, which lasts as long as the arena. */
bool vkml_runner_start(vkml_runner *runner, vkml_device *device, vkml_arena *arena,
                       vkml_error *err);

/* Zeroes the first `count` rows. */
void vkml_runner_clear(const vkml_runner *runner, size_t count);

/* Makes a row like the one before it. */
void vkml_runner_repeat(const vkml_runner *runner, size_t row);

void vkml_runner_set(const vkml_runner *runner, size_t row, vkml_place place, double value);
double vkml_runner_get(const vkml_runner *runner, size_t row, vkml_place place);

/* Runs the first `count` rows, and puts in them what the kernel writes. */
bool vkml_runner_run(const vkml_runner *runner, vkml_derivative derivative, size_t count,
                     vkml_error *err);

#endif
