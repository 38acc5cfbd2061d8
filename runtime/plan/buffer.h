/* The inside of the public vkml_buffer. */
#ifndef VKML_RUNTIME_PLAN_BUFFER_H
#define VKML_RUNTIME_PLAN_BUFFER_H

#include "base/tensor/tensor.h"
#include "runtime/plan/device.h"

struct vkml_buffer {
    vkml_arena arena; /* owns the buffer, and its memory on the device */
    vkml_device *device;
    vkml_gpu_buffer *gpu;
    vkml_dtype dtype;
    vkml_shape shape; /* with zeros past its rank */
    uint64_t size_bytes;
};

/* A buffer that has no memory yet. `*data` is the descriptor's. */
vkml_buffer *vkml_buffer_describe(vkml_device *device, const vkml_buffer_desc *desc,
                                  size_t desc_bytes, const void **data, vkml_error *err);

#endif
