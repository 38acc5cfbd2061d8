/* The validation layer: how it is set up, and what it says. */
#ifndef VKML_RUNTIME_VULKAN_PRIVATE_LAYER_H
#define VKML_RUNTIME_VULKAN_PRIVATE_LAYER_H

#include <pthread.h>

#include "base/text.h"
#include "runtime/vulkan/device.h"
#include "runtime/vulkan/private/api.h"

typedef struct {
    bool validate; /* vkml's own use of Vulkan, synchronization included */
    bool checked, prints;
} vkml_layer_tasks;

/* The layer speaks from threads of its own, so its messages wait here, under the lock. */
typedef struct {
    vkml_layer_tasks tasks;
    pthread_mutex_t lock;
    vkml_arena arena;
    vkml_text printed;
    vkml_text print_troubles;
    bool has_fault;
    vkml_fault fault;
    char complaint[4096]; /* the first; empty if there is none */
} vkml_layer;

/* The layer's release, as a Vulkan version; 0 if it is not installed. */
uint32_t vkml_layer_version(PFN_vkEnumerateInstanceLayerProperties list);

/* Calls `create` with the layer added to `info`. */
VkResult vkml_layer_create_instance(const vkml_layer *layer, PFN_vkCreateInstance create,
                                    VkInstanceCreateInfo info, VkInstance *instance);

VkDebugUtilsMessengerCreateInfoEXT vkml_layer_messenger(vkml_layer *layer);

/* Emits what kernels have printed, unless `muted`, and fails on a complaint. */
bool vkml_layer_drain(vkml_layer *layer, const vkml_events *events, bool muted, vkml_error *err);

bool vkml_layer_take_fault(vkml_layer *layer, vkml_fault *fault);

#endif
