/* Vulkan's side of the objects and the operations of runtime/device/backend.h. */
#ifndef VKML_RUNTIME_VULKAN_PRIVATE_OBJECTS_H
#define VKML_RUNTIME_VULKAN_PRIVATE_OBJECTS_H

#include <stdatomic.h>

#include "runtime/device/backend.h"
#include "runtime/vulkan/private/physical.h"

typedef struct {
    vkml_gpu gpu;
    vkml_arena arena;
    vkml_drivers drivers;
    uint32_t index; /* among the instance's devices */
    vkml_instance instance;
    const vkml_vk *vk; /* the instance's */
    vkml_physical physical;
    vkml_layer layer;
    _Atomic uint64_t last_id;
    atomic_uint *loop_alarm; /* see loops.h; NULL on a device that needs none */

    /* While it is open. */
    vkml_gpu_mode mode;
    VkDevice handle;
    VkQueue queue;
    bool lost;
    struct vkml_stream *stream;
    struct vkml_slab *slabs;
    VkSampler samplers[(VKML_ADDRESS_BORDER + 1) * 2 * 2]; /* one of each, made on first use */
} vkml_vk_device;

static inline vkml_vk_device *vkml_vk_device_of(vkml_gpu *gpu)
{
    return (vkml_vk_device *)gpu;
}

/* Names an object for good, as its address does not. */
static inline uint64_t vkml_vk_next_id(vkml_vk_device *device)
{
    return atomic_fetch_add(&device->last_id, 1) + 1;
}

/* A device with no instance yet. */
vkml_vk_device *vkml_vk_device_create(const vkml_events *events, vkml_error *err);

/* Takes up a VkDevice whose functions the instance has. */
bool vkml_vk_device_start(vkml_vk_device *device, VkDevice handle, uint32_t queue_index,
                          vkml_error *err);

/* Counts the device as lost: it takes no more commands until it is opened anew. */
void vkml_vk_device_abandon(vkml_vk_device *device);

/* As vkml_vk_succeeded; it also abandons a device that is lost. */
bool vkml_vk_device_succeeded(vkml_vk_device *device, VkResult result, const char *action,
                              vkml_error *err);

static inline VkPhysicalDevice vkml_vk_device_physical(const vkml_vk_device *device)
{
    return device->instance.devices[device->index];
}

typedef struct {
    uint64_t start, end;
} vkml_interval;

/* A few intervals, which cover all that were added and perhaps more. */
typedef struct {
    uint32_t count;
    vkml_interval items[8];
} vkml_cover;

/* What commands have done to a buffer or image since the barrier numbered `epoch`. */
typedef struct {
    uint64_t epoch;
    vkml_cover read, written;
} vkml_history;

typedef struct {
    vkml_gpu_buffer base;
    vkml_vk_device *device;
    VkBuffer handle;
    uint64_t offset_bytes; /* in `handle`; not 0 only for a part of a host's buffer */
    uint64_t id;
    unsigned char *mapped; /* NULL unless the host can work on it directly */
    vkml_history history;
} vkml_vk_buffer;

static inline vkml_vk_buffer *vkml_vk_buffer_of(vkml_gpu_buffer *buffer)
{
    return (vkml_vk_buffer *)buffer;
}

static inline VkBuffer vkml_vk_handle(vkml_gpu_range range)
{
    return vkml_vk_buffer_of(range.buffer)->handle;
}

static inline uint64_t vkml_vk_offset(vkml_gpu_range range)
{
    return vkml_vk_buffer_of(range.buffer)->offset_bytes + range.offset_bytes;
}

typedef struct {
    vkml_gpu_image base;
    vkml_vk_device *device;
    VkImage handle;
    VkImageView view;
    uint64_t id;
    bool laid_out; /* in the general layout, where it then stays */
    vkml_history history;
} vkml_vk_image;

static inline vkml_vk_image *vkml_vk_image_of(vkml_gpu_image *image)
{
    return (vkml_vk_image *)image;
}

typedef struct {
    VkDeviceMemory memory;
    uint64_t offset_bytes;
    unsigned char *mapped;
} vkml_placement;

typedef enum {
    VKML_MEMORY_DEVICE,
    VKML_MEMORY_STAGING, /* the host's own */
    VKML_MEMORY_WINDOW,  /* the little of the device's that the host can write; else the host's */
} vkml_memory_use;

/* Memory that the arena owns. */
const vkml_placement *vkml_memory_place(vkml_vk_device *device, vkml_arena *arena,
                                        VkMemoryRequirements needs, vkml_memory_use use,
                                        vkml_error *err);

/* Whether the host works on the device's own memory directly. */
bool vkml_vk_device_shares_memory(const vkml_vk_device *device);

/* A buffer for other uses than a kernel's. */
vkml_vk_buffer *vkml_vk_buffer_create(vkml_vk_device *device, vkml_arena *arena,
                                      uint64_t size_bytes, VkBufferUsageFlags usage,
                                      vkml_memory_use use, vkml_error *err);

/* One binding of a pipeline's layout. */
typedef struct {
    uint32_t set, binding, count;
    uint32_t first;            /* its place among all the pipeline's descriptors */
    uint32_t kinds;            /* a bit for each vkml_descriptor_kind that it may hold */
    vkml_descriptor_kind kind; /* one of those */
} vkml_pipeline_slot;

typedef struct {
    vkml_pipeline base;
    VkPipeline handle;
    VkPipelineLayout layout;
    VkDescriptorSetLayout *set_layouts;
    uint64_t id;
    uint32_t set_count, descriptor_count, push_bytes;
    VKML_LIST(vkml_pipeline_slot) slots;
    bool uses_pointers;
    vkml_cost cost; /* of the launches that bring none */
} vkml_vk_pipeline;

static inline vkml_vk_pipeline *vkml_vk_pipeline_of(vkml_pipeline *pipeline)
{
    return (vkml_vk_pipeline *)pipeline;
}

/* NULL if the pipeline has no such binding. */
vkml_pipeline_slot *vkml_pipeline_find_slot(const vkml_vk_pipeline *pipeline, uint32_t set,
                                            uint32_t binding);

VkDescriptorType vkml_vk_descriptor_type(vkml_descriptor_kind kind);

/* The operations. */
vkml_gpu_buffer *vkml_vk_create_buffer(vkml_gpu *gpu, vkml_arena *arena, uint64_t size_bytes,
                                       vkml_error *err);
vkml_gpu_image *vkml_vk_create_image(vkml_gpu *gpu, vkml_arena *arena,
                                     const vkml_image_shape *shape, vkml_error *err);
vkml_pipeline *vkml_vk_create_pipeline(vkml_gpu *gpu, vkml_arena *arena, const vkml_kernel *kernel,
                                       uint32_t unbounded_count, vkml_error *err);
bool vkml_vk_statistics(const vkml_pipeline *base, vkml_arena *arena, vkml_statistics *statistics,
                        vkml_error *err);
bool vkml_vk_submit(vkml_gpu *gpu, vkml_error *err);
bool vkml_vk_finish(vkml_gpu *gpu, vkml_error *err);
bool vkml_vk_upload(vkml_gpu *gpu, vkml_gpu_range to, const void *bytes, vkml_error *err);
bool vkml_vk_prefetch(vkml_gpu *gpu, vkml_gpu_range from, void *bytes, vkml_error *err);
bool vkml_vk_download(vkml_gpu *gpu, vkml_gpu_range from, void *bytes, vkml_error *err);
bool vkml_vk_fill(vkml_gpu *gpu, vkml_gpu_range to, const void *pattern, uint64_t pattern_bytes,
                  vkml_error *err);
bool vkml_vk_copy(vkml_gpu *gpu, vkml_gpu_range from, vkml_gpu_range to, vkml_error *err);
bool vkml_vk_load_image(vkml_gpu_image *base, vkml_gpu_range texels, vkml_error *err);
bool vkml_vk_store_image(vkml_gpu_image *image, vkml_gpu_range texels, vkml_error *err);
bool vkml_vk_clear_image(vkml_gpu_image *base, const void *texel, vkml_error *err);
bool vkml_vk_dispatch(vkml_gpu *gpu, const vkml_launch *launch, vkml_error *err);
vkml_stopwatch *vkml_vk_create_stopwatch(vkml_gpu *gpu, vkml_arena *arena, uint32_t stretches,
                                         vkml_error *err);
bool vkml_vk_stamp(vkml_stopwatch *base, bool starts, vkml_error *err);
bool vkml_vk_read_stopwatch(vkml_stopwatch *base, double *elapsed_ns, vkml_error *err);

#endif
