/* The inside of the stream: its batches, and the barriers between its commands. */
#ifndef VKML_RUNTIME_VULKAN_PRIVATE_BATCH_H
#define VKML_RUNTIME_VULKAN_PRIVATE_BATCH_H

#include <xxhash.h>

#include "runtime/vulkan/private/objects.h"

enum {
    VKML_BATCH_COUNT = 3, /* one runs, one waits its turn, and one is recorded */
    VKML_STAGING_BYTES = 8 << 20,
    VKML_UNIFORM_ALIGNMENT = 256, /* the most that a device may ask for */
};

/* A buffer that is used from its start on, and replaced if it is too small. */
typedef struct {
    vkml_arena arena;
    vkml_gpu_buffer *buffer;
    uint64_t used_bytes;
} vkml_region;

/* Bytes to move from staging to their owner once the batch has run. */
typedef struct {
    void *to;
    const void *from;
    size_t size_bytes;
} vkml_delivery;

/* Descriptor sets, under the hash of their pipeline and contents. */
typedef struct {
    XXH128_hash_t key;
    const VkDescriptorSet *sets;
} vkml_written_sets;

typedef struct {
    VkCommandPool pool;
    VkCommandBuffer prologue, commands;
    VkFence fence;
    bool recording, submitted;

    vkml_region staging;
    /* A kernel would stall on uniforms across the bus, so the prologue copies them all over. */
    vkml_region uniforms, device_uniforms;

    VkDescriptorPool descriptor_pool;
    uint32_t descriptor_capacity, descriptors_used;
    vkml_written_sets written[256];
    const vkml_pipeline *bound_pipeline;
    const VkDescriptorSet *bound_sets;

    vkml_arena scratch; /* cleared once the batch has run */
    VKML_LIST(vkml_delivery) deliveries;
} vkml_batch;

typedef struct {
    uint64_t epoch;  /* counts the barriers, from 1 */
    bool wanted;     /* before the next command */
    bool busy;       /* there was a command since the last barrier */
    bool unbounded;  /* and one of them used pointers */
    bool only_plain; /* since the last full barrier, all commands were direct dispatches */
    bool narrowed;   /* since then, a barrier ordered nothing but dispatches */
} vkml_barriers;

typedef struct vkml_stream {
    vkml_batch batches[VKML_BATCH_COUNT];
    uint32_t current;
    vkml_barriers barriers;
    vkml_arena scratch; /* for one call */
    bool unfinished;    /* something was recorded since the last wait for everything */
} vkml_stream;

vkml_stream *vkml_stream_create(vkml_error *err);
void vkml_stream_destroy(vkml_device *device);

/* What the next command takes from its batch. */
typedef struct {
    uint64_t staging_bytes, uniform_bytes;
    uint32_t descriptors; /* a set counts as one too */
} vkml_batch_needs;

/* The batch that is being recorded, or the next if that lacks the room. */
vkml_batch *vkml_stream_batch(vkml_device *device, vkml_batch_needs needs, vkml_error *err);

/* Sets for the launch, in the batch that it then has to be recorded in. */
vkml_batch *vkml_stream_write_sets(vkml_device *device, const vkml_launch *launch,
                                   const VkDescriptorSet **sets, vkml_error *err);

bool vkml_batch_create_descriptor_pool(vkml_device *device, vkml_batch *batch, uint32_t capacity,
                                       vkml_error *err);

/* Records the building of an acceleration structure, which lasts until the batch has run. */
bool vkml_batch_build_scene(vkml_device *device, vkml_batch *batch, const void *vertices,
                            uint64_t size_bytes, VkAccelerationStructureKHR *scene,
                            vkml_error *err);

/* One side of a barrier. */
typedef struct {
    VkPipelineStageFlags stages;
    VkAccessFlags access;
} vkml_barrier_side;

/* A barrier over all memory, of which the stream keeps no account. */
void vkml_record_barrier(const vkml_device *device, VkCommandBuffer commands,
                         vkml_barrier_side before, vkml_barrier_side after);

/* A command's use of a buffer or image. */
typedef struct {
    vkml_history *history; /* NULL for none */
    vkml_interval bytes;
    bool writes;
} vkml_access;

vkml_access vkml_access_range(vkml_gpu_range range, bool writes);
vkml_access vkml_access_image(vkml_gpu_image *image, bool writes);

/* Before a command: foresee each of its accesses, place the barrier, then note each access. */
void vkml_barriers_foresee(vkml_barriers *barriers, vkml_access access);
void vkml_barriers_place(vkml_device *device, VkCommandBuffer commands, bool plain_dispatch);
void vkml_barriers_note(const vkml_barriers *barriers, vkml_access access);

/* All three steps for a command that is no dispatch. */
void vkml_barriers_order(vkml_device *device, VkCommandBuffer commands, vkml_access source,
                         vkml_access target);

/* Orders all later commands after all earlier ones; with `for_host`, the host's reads too. */
void vkml_barriers_drain(vkml_device *device, VkCommandBuffer commands, bool for_host);

#endif
