/* What --check puts in front of a device: it simulates each dispatch with every check on, from a
 * copy of the device's memory, and hands on only one that draws no finding. A finding fails
 * vkml_stream_dispatch with a VKML_ERR_CHECK that has no place.
 *
 * In front of a real device it takes only a sample of the groups of a large dispatch, and passes
 * over a kernel that it cannot run. In front of a simulated one it takes that one's place. */
#ifndef VKML_RUNTIME_SIMULATOR_MONITOR_H
#define VKML_RUNTIME_SIMULATOR_MONITOR_H

#include "runtime/device/gpu.h"

typedef struct vkml_monitor vkml_monitor;

/* It belongs to the arena, and is not yet watching. `gpu` is open. Buffers are that device's own,
 * whichever of the two makes them. */
vkml_monitor *vkml_monitor_create(vkml_gpu *gpu, vkml_arena *arena, vkml_error *err);

/* The device to use in place of the other, which is neither opened nor destroyed. */
vkml_gpu *vkml_monitor_gpu(vkml_monitor *monitor);

/* Forgets all buffers, its findings and what it left out. While it is not watching, dispatches go
 * straight to the device. */
bool vkml_monitor_restart(vkml_monitor *monitor, bool watching, vkml_error *err);

/* Tells a watching monitor of a buffer that pointers may reach, and names it for findings. Until
 * the next restart, it may read the buffer at any dispatch. */
bool vkml_monitor_add_buffer(vkml_monitor *monitor, vkml_gpu_buffer *buffer, const char *name,
                             vkml_error *err);

/* Takes a range for memory that nothing has written, whatever it holds. */
bool vkml_monitor_discard(vkml_monitor *monitor, vkml_gpu_range range, vkml_error *err);

/* For each byte of the range, zero if its value is defined; or NULL if all are. */
const uint8_t *vkml_monitor_undefined(const vkml_monitor *monitor, vkml_gpu_range range);

/* Where such a byte's value came from, as vkml_sim_checker_cause tells it; NULL if it was never
 * written. */
const char *vkml_monitor_cause(const vkml_monitor *monitor, uint8_t undefined);

/* Warns of each kernel that it has not simulated in full. */
void vkml_monitor_report(const vkml_monitor *monitor);

#endif
