/* Buffers on an open device. Each belongs to an arena, which must be cleared before the device is
 * opened anew and only once no command uses the buffer. */
#ifndef VKML_RUNTIME_VULKAN_MEMORY_H
#define VKML_RUNTIME_VULKAN_MEMORY_H

#include "runtime/vulkan/device.h"

typedef struct vkml_gpu_buffer vkml_gpu_buffer;

typedef struct {
    vkml_gpu_buffer *buffer;
    uint64_t offset_bytes, size_bytes;
} vkml_gpu_range;

/* Hands out memory from a few large allocations. Set the first three members and zero the rest. */
typedef struct {
    vkml_device *device;
    vkml_arena *arena;
    bool on_host; /* for staging, in place of the device's own memory */
    struct vkml_slab *slab;
} vkml_heap;

/* Starts 256-byte aligned, with any contents, and may be empty. */
vkml_gpu_buffer *vkml_gpu_buffer_create(vkml_heap *heap, uint64_t size_bytes, vkml_error *err);

#define VKML_GUARD_BYTES UINT64_C(4096)

/* The same, inside a larger buffer that has VKML_GUARD_BYTES more at each end. Kernels have no
 * right to `*surround`, so to the validation layer a pointer into the guards is out of bounds. */
vkml_gpu_buffer *vkml_gpu_buffer_create_guarded(vkml_heap *heap, uint64_t size_bytes,
                                                vkml_gpu_buffer **surround, vkml_error *err);

uint64_t vkml_gpu_buffer_address(const vkml_gpu_buffer *buffer);

#endif
