/* The inside of the public vkml_device: a compiler and a GPU, which last from one piece of work to
 * the next. Not thread-safe. */
#ifndef VKML_RUNTIME_PLAN_DEVICE_H
#define VKML_RUNTIME_PLAN_DEVICE_H

#include "compiler/compiler.h"
#include "runtime/device/gpu.h"

/* As vkml_device_open, but it loads neither Slang nor Vulkan until they are needed, and leaves the
 * mode to whatever comes to hold it. With `events` they replace the descriptor's log. */
vkml_device *vkml_device_create(const vkml_device_desc *desc, const vkml_events *events,
                                vkml_error *err);

/* Gives a device that has no GPU yet one that is open, for good. */
void vkml_device_adopt(vkml_device *device, vkml_gpu *gpu);

const vkml_events *vkml_device_events(const vkml_device *device);
vkml_compiler *vkml_device_compiler(const vkml_device *device);

/* These choose the GPU on the first call. The results last as long as the device. */
vkml_gpu *vkml_device_gpu(vkml_device *device, vkml_error *err);
const vkml_gpu_info *vkml_device_info(vkml_device *device, vkml_error *err);

/* Keeps the GPU open until each hold is released. Only the first sets the mode, since another means
 * opening it anew; the others fail only if they cannot do without theirs. */
bool vkml_device_hold(vkml_device *device, vkml_gpu_mode mode, vkml_error *err);
void vkml_device_release(vkml_device *device);

/* The time spent so far inside Vulkan's loader and driver, waits for the device included. */
uint64_t vkml_device_driver_ns(const vkml_device *device);

/* For the public functions: fills in a descriptor from a caller's, which may be of an older release
 * or, if it leaves the new members at zero, of a newer one. */
bool vkml_desc_read(void *desc, size_t desc_bytes, const void *given, size_t given_bytes,
                    vkml_error *err);

#endif
