/* The loader, and an instance that sees one group of drivers. */
#ifndef VKML_RUNTIME_VULKAN_PRIVATE_INSTANCE_H
#define VKML_RUNTIME_VULKAN_PRIVATE_INSTANCE_H

#include "runtime/vulkan/private/layer.h"

/* Loading lavapipe takes longer than a small job, so it is kept apart from the other drivers. */
typedef enum {
    VKML_DRIVERS_GPU,      /* or, if the environment names drivers, all of those */
    VKML_DRIVERS_SOFTWARE, /* the bundled lavapipe, else the system's */
    VKML_DRIVERS_COUNT,
} vkml_drivers;

typedef struct {
    VkInstance handle;
    VkDebugUtilsMessengerEXT messenger; /* null without the layer */
    vkml_vk vk;
    VkPhysicalDevice devices[32]; /* those that vkml can use, the most powerful kind first */
    uint32_t device_count;
    char too_old[VK_MAX_PHYSICAL_DEVICE_NAME_SIZE]; /* the name of one that it cannot */
} vkml_instance;

/* Finding no driver is no failure, and nor is finding no layer. `layer` may be NULL. */
bool vkml_instance_open(vkml_instance *instance, vkml_drivers drivers, vkml_layer *layer,
                        vkml_error *err);

/* Also after a failure to open. Leaves the instance zeroed. */
void vkml_instance_close(vkml_instance *instance);

/* True for VK_SUCCESS. Otherwise an error that reads "cannot `action`: the cause". */
bool vkml_vk_succeeded(VkResult result, const char *action, vkml_error *err);

#endif
