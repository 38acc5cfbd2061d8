/* The insides of the objects that the public headers only name. */
#ifndef VKML_RUNTIME_VULKAN_PRIVATE_OBJECTS_H
#define VKML_RUNTIME_VULKAN_PRIVATE_OBJECTS_H

#include <stdatomic.h>

#include "runtime/vulkan/private/physical.h"
#include "runtime/vulkan/stream.h"

struct vkml_device {
    const vkml_events *events;
    vkml_arena arena;
    vkml_drivers drivers;
    uint32_t index; /* among the instance's devices */
    vkml_instance instance;
    const vkml_vk *vk; /* the instance's */
    vkml_physical physical;
    vkml_layer layer;
    bool muted;
    uint64_t driver_ns;
    atomic_uint *loop_alarm; /* see loops.h; NULL until a kernel needs it */

    /* While it is open. */
    vkml_device_mode mode;
    VkDevice handle;
    VkQueue queue;
    bool lost;
    struct vkml_stream *stream;
    VkSampler samplers[(VKML_ADDRESS_BORDER + 1) * 2 * 2]; /* one of each, made on first use */
};

/* Counts the device as lost: it takes no more commands, and the next plan opens it anew. */
void vkml_device_abandon(vkml_device *device);

/* As vkml_vk_succeeded; it also abandons a device that is lost. */
bool vkml_device_succeeded(vkml_device *device, VkResult result, const char *action,
                           vkml_error *err);

static inline VkPhysicalDevice vkml_device_physical(const vkml_device *device)
{
    return device->instance.devices[device->index];
}

typedef struct {
    uint64_t start, end;
} vkml_interval;

/* The bounds of what commands have done to a buffer or image since the barrier numbered `epoch`. */
typedef struct {
    uint64_t epoch;
    vkml_interval read, written;
} vkml_history;

struct vkml_gpu_buffer {
    vkml_device *device;
    VkBuffer handle;
    uint64_t size_bytes, address;
    unsigned char *mapped; /* NULL unless the host can work on it directly */
    vkml_history history;
};

struct vkml_gpu_image {
    vkml_device *device;
    VkImage handle;
    VkImageView view;
    vkml_image_shape shape;
    bool laid_out; /* in the general layout, where it then stays */
    vkml_history history;
};

typedef struct {
    VkDeviceMemory memory;
    uint64_t offset_bytes;
    unsigned char *mapped;
} vkml_placement;

bool vkml_heap_place(vkml_heap *heap, VkMemoryRequirements needs, vkml_placement *placement,
                     vkml_error *err);

/* As vkml_gpu_buffer_create, for other uses than a kernel's. */
vkml_gpu_buffer *vkml_gpu_buffer_create_for(vkml_heap *heap, uint64_t size_bytes,
                                            VkBufferUsageFlags usage, vkml_error *err);

/* Whether the host works on the device's own memory directly. */
bool vkml_device_shares_memory(const vkml_device *device);

/* VK_FORMAT_UNDEFINED if Vulkan has none like it. */
VkFormat vkml_vk_format(vkml_texel_format format);

/* One binding of a pipeline's layout. */
typedef struct {
    uint32_t set, binding, count;
    uint32_t first;            /* its place among all the pipeline's descriptors */
    uint32_t kinds;            /* a bit for each vkml_descriptor_kind that it may hold */
    vkml_descriptor_kind kind; /* one of those */
} vkml_pipeline_slot;

struct vkml_pipeline {
    vkml_device *device;
    VkPipeline handle;
    VkPipelineLayout layout;
    VkDescriptorSetLayout *set_layouts;
    uint32_t set_count, descriptor_count, push_bytes;
    VKML_LIST(vkml_pipeline_slot) slots;
    bool uses_pointers;
};

/* NULL if the pipeline has no such binding. */
vkml_pipeline_slot *vkml_pipeline_find_slot(const vkml_pipeline *pipeline, uint32_t set,
                                            uint32_t binding);

VkDescriptorType vkml_vk_descriptor_type(vkml_descriptor_kind kind);

#endif
