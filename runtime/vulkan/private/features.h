/* The table of device features: what a device has, and what to enable. */
#ifndef VKML_RUNTIME_VULKAN_PRIVATE_FEATURES_H
#define VKML_RUNTIME_VULKAN_PRIVATE_FEATURES_H

#include "runtime/device/gpu.h"
#include "runtime/vulkan/private/api.h"

enum {
    VKML_MAX_FEATURE_GROUPS = 48
};

/* Each of Vulkan's feature structures is a row of flags, so this stands for any of them. */
typedef struct {
    VkStructureType type;
    void *next;
    VkBool32 flags[64];
    bool offered; /* the device has the extension */
} vkml_feature_group;

typedef struct {
    vkml_feature_group groups[VKML_MAX_FEATURE_GROUPS];
} vkml_features;

bool vkml_features_query(vkml_features *features, const vkml_vk *vk, VkPhysicalDevice physical,
                         vkml_error *err);

/* Takes away what a device was not created with, and fails if no kernel can do without it. */
bool vkml_features_limit(vkml_features *features, const VkDeviceCreateInfo *created,
                         vkml_error *err);

/* Adds the names of the features and extensions that the device has. */
bool vkml_features_name(const vkml_features *features, vkml_arena *arena, vkml_strings *names,
                        vkml_error *err);

typedef struct {
    vkml_features features; /* the first group heads the chain */
    const char *extensions[VKML_MAX_FEATURE_GROUPS];
    uint32_t extension_count;
} vkml_feature_request;

/* Asks for all that the device has and that suits the mode. */
void vkml_features_request(const vkml_features *features, vkml_gpu_mode mode,
                           vkml_feature_request *request);

#endif
