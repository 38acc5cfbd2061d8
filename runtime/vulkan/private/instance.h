/* The loader, and an instance that sees one group of drivers. */
#ifndef VKML_RUNTIME_VULKAN_PRIVATE_INSTANCE_H
#define VKML_RUNTIME_VULKAN_PRIVATE_INSTANCE_H

#include "runtime/vulkan/private/layer.h"

/* Loading lavapipe takes longer than a small job, so it is kept apart from the other drivers. */
typedef enum {
    VKML_DRIVERS_SYSTEM,  /* less their software devices, if the next serves */
    VKML_DRIVERS_BUNDLED, /* lavapipe, unless it is absent or the environment names drivers */
    VKML_DRIVERS_COUNT,
} vkml_drivers;

typedef struct {
    VkInstance handle;
    bool borrowed;                      /* from the host, along with its device */
    VkDebugUtilsMessengerEXT messenger; /* null without the layer */
    vkml_vk vk;
    PFN_vkGetInstanceProcAddr beneath; /* the loader's, if vkml has put the layer on top of it */
    VkPhysicalDevice devices[32];      /* those that vkml can use, the most powerful kind first */
    uint32_t device_count;
} vkml_instance;

/* Finding no driver is no failure, and nor is finding no layer. `layer` may be NULL. For each
 * driver or device that cannot be used, `troubles` gets a line, which starts with a newline. */
bool vkml_instance_open(vkml_instance *instance, vkml_drivers drivers, vkml_layer *layer,
                        vkml_text *troubles, vkml_error *err);

/* An instance of the host's, with one physical device and perhaps an open one. */
void vkml_instance_borrow(vkml_instance *instance, const vkml_vulkan_desc *host);

/* Also fills in the instance's functions for a device, of which it has one at a time. */
VkResult vkml_instance_create_device(vkml_instance *instance, VkPhysicalDevice physical,
                                     VkDeviceCreateInfo info, VkDevice *device);

/* Also after a failure to open. Leaves the instance zeroed. */
void vkml_instance_close(vkml_instance *instance);

/* True for VK_SUCCESS. Otherwise an error that reads "cannot `action`: the cause". */
bool vkml_vk_succeeded(VkResult result, const char *action, vkml_error *err);

#endif
