/* Kernels made ready to run on an open device. They belong to an arena, as buffers do. */
#ifndef VKML_RUNTIME_VULKAN_PIPELINE_H
#define VKML_RUNTIME_VULKAN_PIPELINE_H

#include "runtime/vulkan/device.h"

typedef struct vkml_pipeline vkml_pipeline;

/* Holds a kernel against the device's features and limits, which needs no open device. Each of its
 * unbounded arrays gets `unbounded_count` descriptors. The error is VKML_ERR_UNSUPPORTED, has no
 * place, and reads on from the kernel's name: "needs ...". */
bool vkml_device_check_kernel(const vkml_device *device, const vkml_kernel *kernel,
                              uint32_t unbounded_count, vkml_error *err);

/* Adds to `mode` what the kernel needs of it. */
void vkml_device_mode_add(vkml_device_mode *mode, const vkml_kernel *kernel);

/* The kernel must have passed its check. */
vkml_pipeline *vkml_pipeline_create(vkml_device *device, vkml_arena *arena,
                                    const vkml_kernel *kernel, uint32_t unbounded_count,
                                    vkml_error *err);

/* Adds what the driver tells, if the device was opened for statistics. */
bool vkml_pipeline_statistics(const vkml_pipeline *pipeline, vkml_arena *arena,
                              vkml_statistics *statistics, vkml_error *err);

#endif
