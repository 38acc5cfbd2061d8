/* The timer's own traffic on the device: the sweep that empties its caches, and the copies that
 * rates are held against. */
#ifndef VKML_RUNTIME_PLAN_PRIVATE_TRAFFIC_H
#define VKML_RUNTIME_PLAN_PRIVATE_TRAFFIC_H

#include "runtime/plan/private/state.h"

typedef enum {
    VKML_TRAFFIC_SWEEP, /* only reads */
    VKML_TRAFFIC_NARROW_COPY,
    VKML_TRAFFIC_WIDE_COPY,
    VKML_TRAFFIC_TRANSFER_COPY, /* the driver's own, which needs no kernel */
} vkml_traffic_kind;

/* Start with the first two members. The arena gets the pipelines. */
typedef struct {
    const vkml_plan *plan;
    vkml_arena *arena;
    vkml_pipeline *pipelines[VKML_TRAFFIC_TRANSFER_COPY];
} vkml_traffic;

/* Builds its pipeline, on the first call. */
bool vkml_traffic_prepare(vkml_traffic *traffic, vkml_traffic_kind which, vkml_error *err);

/* The ranges are whole buffers, of one size that is a multiple of 16 bytes. */
bool vkml_traffic_record(const vkml_traffic *traffic, vkml_traffic_kind which, vkml_gpu_range from,
                         vkml_gpu_range to, vkml_error *err);

#endif
