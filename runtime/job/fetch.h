/* Moves a view between the device and the host's dense layout. */
#ifndef VKML_RUNTIME_JOB_FETCH_H
#define VKML_RUNTIME_JOB_FETCH_H

#include "runtime/job/view.h"

/* What vkml_view_fetch gives, less the data. Structs that mix types come as packed bytes, with no
 * dtype, as a raw file holds them. */
vkml_tensor vkml_view_describe(const vkml_view *view);

bool vkml_view_fetch(const vkml_view *view, vkml_arena *arena, vkml_tensor *tensor,
                     vkml_error *err);

/* `data` is as vkml_view_fetch gives it. */
bool vkml_view_store(const vkml_view *view, const void *data, vkml_error *err);

/* Reads `count` scalars from the view's scalar `first` on, in the device's layout. Both are
 * multiples of an element's. */
bool vkml_view_read_part(const vkml_view *view, uint64_t first, uint64_t count, void *bytes,
                         vkml_error *err);

#endif
