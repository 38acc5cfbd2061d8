/* A device that a host program has opened: the inside of vkml_vulkan.h, but for what that has to
 * do with the public objects. */
#ifndef VKML_RUNTIME_VULKAN_HOST_H
#define VKML_RUNTIME_VULKAN_HOST_H

#include "include/vkml_vulkan.h"
#include "runtime/device/gpu.h"

vkml_vulkan_features *vkml_host_features(const vkml_vulkan_desc *host, vkml_error *err);

/* It is open, and stays as it is whatever mode is asked for. */
vkml_gpu *vkml_host_gpu(const vkml_vulkan_desc *host, const vkml_events *events, vkml_error *err);

/* These two fail for any other kind of device. */
vkml_gpu_buffer *vkml_host_wrap(vkml_gpu *gpu, vkml_arena *arena, VkBuffer handle,
                                uint64_t offset_bytes, uint64_t size_bytes, vkml_error *err);
vkml_vulkan_pool *vkml_host_pool(vkml_gpu *gpu, vkml_error *err);

/* Between these, the device's stream goes into `commands`, and a call that would wait fails. */
bool vkml_host_begin(vkml_gpu *gpu, vkml_vulkan_pool *pool, VkCommandBuffer commands,
                     vkml_error *err);
void vkml_host_end(vkml_vulkan_pool *pool);

#endif
