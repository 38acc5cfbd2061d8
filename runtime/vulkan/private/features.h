/* The table of device features: what a device has, what to enable, and what a kernel needs. */
#ifndef VKML_RUNTIME_VULKAN_PRIVATE_FEATURES_H
#define VKML_RUNTIME_VULKAN_PRIVATE_FEATURES_H

#include "runtime/vulkan/device.h"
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

/* Of an extension in the table. */
bool vkml_features_offer(const vkml_features *features, const char *extension);

/* Adds every feature that has a name to `info`. */
bool vkml_features_describe(const vkml_features *features, vkml_arena *arena,
                            vkml_device_info *info, vkml_error *err);

/* Fails, with "needs ...", on the first capability or extension that the device cannot serve. */
bool vkml_features_check(const vkml_features *features, const vkml_kernel *kernel, vkml_error *err);

typedef struct {
    vkml_features features; /* the first group heads the chain */
    const char *extensions[VKML_MAX_FEATURE_GROUPS];
    uint32_t extension_count;
} vkml_feature_request;

/* Asks for all that the device has and that suits the mode. */
void vkml_features_request(const vkml_features *features, vkml_device_mode mode,
                           vkml_feature_request *request);

#endif
