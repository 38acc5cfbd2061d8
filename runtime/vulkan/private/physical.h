/* All that is known of a device before it is opened. */
#ifndef VKML_RUNTIME_VULKAN_PRIVATE_PHYSICAL_H
#define VKML_RUNTIME_VULKAN_PRIVATE_PHYSICAL_H

#include "runtime/vulkan/private/features.h"
#include "runtime/vulkan/private/instance.h"

typedef struct {
    VkPhysicalDeviceProperties core;
    VkPhysicalDeviceVulkan11Properties v11;
    VkPhysicalDeviceVulkan12Properties v12;
    VkPhysicalDeviceVulkan13Properties v13;
    VkPhysicalDeviceMemoryProperties memory;
    uint32_t family_index;
    VkQueueFamilyProperties family;
    vkml_features features;
    vkml_gpu_info info;
} vkml_physical;

/* A release from before the bundled one, as a system may have: it has faults that need a word. */
bool vkml_physical_is_old_lavapipe(const vkml_physical *physical);

/* What `physical` points to belongs to the arena. With `host`, it is cut down to the queue and the
 * features of that open device. */
bool vkml_physical_query(vkml_physical *physical, const vkml_instance *instance, uint32_t index,
                         const vkml_vulkan_desc *host, vkml_arena *arena, vkml_error *err);

/* These two fill in their parts of `physical->info`. */
bool vkml_coopmats_query(vkml_physical *physical, const vkml_instance *instance, uint32_t index,
                         vkml_arena *arena, vkml_error *err);
bool vkml_formats_query(vkml_physical *physical, const vkml_vk *vk, VkPhysicalDevice handle,
                        vkml_arena *arena, vkml_error *err);

/* VK_FORMAT_UNDEFINED if Vulkan has none like it. */
VkFormat vkml_vk_format(vkml_texel_format format);

#endif
