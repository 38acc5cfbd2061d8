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
    uint32_t multiprocessors;
    uint32_t family_index;
    VkQueueFamilyProperties family;
    vkml_features features;
    VKML_LIST(vkml_coopmat) coopmat_units; /* shapes of which any multiple serves too */
    vkml_device_limits limits;
    vkml_device_info info;
} vkml_physical;

/* A release from before the bundled one, as a system may have: it has faults that need a word. */
bool vkml_physical_is_old_lavapipe(const vkml_physical *physical);

/* What `physical` points to belongs to the arena. */
bool vkml_physical_query(vkml_physical *physical, const vkml_instance *instance, uint32_t index,
                         vkml_arena *arena, vkml_error *err);

/* Takes a name from the table of features. */
bool vkml_physical_has(const vkml_physical *physical, const char *feature);

bool vkml_coopmats_query(vkml_physical *physical, const vkml_instance *instance, uint32_t index,
                         vkml_arena *arena, vkml_error *err);

/* The largest subgroup shape that takes `input` and sums in f32; zero if there is none. */
vkml_coopmat vkml_coopmats_prefer(const vkml_physical *physical, vkml_dtype input);

bool vkml_coopmats_offer(const vkml_physical *physical, const vkml_coopmat *wanted);

/* Fails, with "needs ...", on the first product of the kernel that the device lacks. */
bool vkml_coopmats_check(const vkml_physical *physical, const vkml_kernel *kernel, vkml_error *err);

#endif
