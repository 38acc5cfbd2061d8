/* A function's harness kernels, compiled and ready on the device. */
#ifndef VKML_RUNTIME_TOOLS_GRADCHECK_RIG_H
#define VKML_RUNTIME_TOOLS_GRADCHECK_RIG_H

#include "runtime/tools/gradcheck/harness.h"

typedef struct {
    vkml_row_format format;
    const vkml_kernel *kernels[VKML_HARNESS_KIND_COUNT]; /* NULL for a derivative that it lacks */
    size_t capacity;                                     /* in rows */
    double *rows, *results;

    void *narrow; /* either of those in the device's type */
    vkml_plan_desc desc;
    vkml_plan *plan;
    vkml_harness_kind kind; /* of the present run, as is `count` */
    uint32_t count;
} vkml_rig;

/* It lasts as long as the arena, and is the context's one plan until then. */
vkml_rig *vkml_rig_create(vkml_context *context, const vkml_request *request,
                          const vkml_signature *signature, vkml_arena *arena, vkml_error *err);

/* From the first `count` of `rows` to `results`. */
bool vkml_rig_run(vkml_rig *rig, vkml_harness_kind kind, size_t count, vkml_error *err);

#endif
