/* The least of a Vulkan program, standing in for your own: a device, a buffer, and frames. */
#ifndef ENGINE_H
#define ENGINE_H

#include <vulkan/vulkan.h>

typedef struct {
    VkInstance instance;
    VkPhysicalDevice physical_device;
    uint32_t queue_family;
    VkDevice device;
    VkCommandPool command_pool;
    VkCommandBuffer commands;
    VkBuffer buffer;
    VkDeviceMemory memory;
    void *mapped;
} engine;

/* Each ends the program if it fails. */
engine engine_start(void);

/* Adds its queue to `info`, which has the features and extensions. */
void engine_open_device(engine *it, VkDeviceCreateInfo *info);
void engine_create_buffer(engine *it, VkDeviceSize size_bytes, VkBufferUsageFlags usage);
void engine_begin_frame(const engine *it);
void engine_run_frame(const engine *it);
void engine_stop(const engine *it);

#endif
