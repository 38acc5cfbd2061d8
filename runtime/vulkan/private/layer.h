/* The validation layer: how it is set up, and what it says. */
#ifndef VKML_RUNTIME_VULKAN_PRIVATE_LAYER_H
#define VKML_RUNTIME_VULKAN_PRIVATE_LAYER_H

#include "base/os.h"
#include "base/text.h"
#include "runtime/device/gpu.h"
#include "runtime/vulkan/private/api.h"

#define VKML_LAYER_NAME "VK_LAYER_KHRONOS_validation"

typedef struct {
    bool validate; /* vkml's own use of Vulkan, synchronization included */
    bool prints;
} vkml_layer_tasks;

/* The layer speaks from threads of its own, so its messages wait here, under the lock. */
typedef struct {
    vkml_layer_tasks tasks;
    uint32_t version;    /* its release, as a Vulkan version; 0 if it is not installed */
    bool takes_settings; /* through VK_EXT_layer_settings */
    char trouble[512];   /* why the bundled one does not load; or empty */
    vkml_mutex lock;
    vkml_arena arena;
    vkml_text printed;
    vkml_text print_troubles;
    char complaint[4096];  /* the first; empty if there is none */
    char last_warned[256]; /* the name of the complaint that last became a warning */
} vkml_layer;

/* Asks the loader, or the layer itself, for its `version` and `takes_settings`. False if it is not
 * installed. */
bool vkml_layer_find(vkml_layer *layer, PFN_vkEnumerateInstanceLayerProperties list_layers,
                     PFN_vkEnumerateInstanceExtensionProperties list_extensions);

/* Such a layer objects to valid kernels and calls. */
bool vkml_layer_is_outdated(const vkml_layer *layer);

/* Calls `create` with the layer's settings added to `info`. */
VkResult vkml_layer_create_instance(const vkml_layer *layer, PFN_vkCreateInstance create,
                                    VkInstanceCreateInfo info, VkInstance *instance);

VkDebugUtilsMessengerCreateInfoEXT vkml_layer_messenger(vkml_layer *layer);

/* Emits what kernels have printed, unless `muted`, and fails on a complaint. That of an outdated
 * layer is only a warning. */
bool vkml_layer_drain(vkml_layer *layer, const vkml_events *events, bool muted, vkml_error *err);

#endif
