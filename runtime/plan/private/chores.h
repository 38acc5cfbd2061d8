/* The timer's own work on the device: emptying its caches, comparing buffers, and the copies that
 * rates are held against. */
#ifndef VKML_RUNTIME_PLAN_PRIVATE_CHORES_H
#define VKML_RUNTIME_PLAN_PRIVATE_CHORES_H

#include "runtime/plan/private/state.h"

typedef enum {
    VKML_CHORE_COMPARE, /* sets the word `differs` unless the two are equal */
    VKML_CHORE_SWEEP,   /* only reads */
    VKML_CHORE_NARROW_COPY,
    VKML_CHORE_WIDE_COPY,
    VKML_CHORE_TRANSFER_COPY, /* the driver's own, which needs no kernel */
} vkml_chore;

/* Start with the first two members. The arena gets the pipelines. */
typedef struct {
    const vkml_plan *plan;
    vkml_arena *arena;
    vkml_gpu_range differs; /* needed for comparing only */
    vkml_pipeline *pipelines[VKML_CHORE_TRANSFER_COPY];
} vkml_chores;

/* Builds its pipeline, on the first call. */
bool vkml_chore_prepare(vkml_chores *chores, vkml_chore which, vkml_error *err);

/* The ranges are whole buffers, of one size that is a multiple of 16 bytes. */
bool vkml_chore_record(const vkml_chores *chores, vkml_chore which, vkml_gpu_range from,
                       vkml_gpu_range to, vkml_error *err);

#endif
