/* The inside of the stream: its batches, and the barriers between its commands. */
#ifndef VKML_RUNTIME_VULKAN_PRIVATE_BATCH_H
#define VKML_RUNTIME_VULKAN_PRIVATE_BATCH_H

#include <xxhash.h>

#include "runtime/vulkan/private/objects.h"

enum {
    VKML_BATCH_COUNT = 3, /* one runs, one waits its turn, and one is recorded */
    VKML_BATCH_DISPATCHES = 1024,
    VKML_FIRST_BATCH_DISPATCHES =
        16, /* which take an H100 longer than a submission takes its host */
    VKML_STAGING_BYTES = 8 << 20,
    VKML_POOL_DESCRIPTORS = 4096,
    VKML_UNIFORM_ALIGNMENT = 256, /* the most that a device may ask for */
};

/* A buffer that is used from its start on, and replaced if it is too small. */
typedef struct {
    vkml_arena arena;
    vkml_vk_buffer *buffer;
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

/* A batch keeps its sets from one use to the next, until it has no room for more. */
typedef struct {
    VkDescriptorPool pool;
    uint32_t capacity, used; /* of descriptors */
    vkml_arena arena;        /* for what the sets hold, such as views */
    /* A kernel would stall on uniforms across the bus, so the prologue copies them over. */
    vkml_region uniforms, device_uniforms;
    vkml_written_sets written[VKML_POOL_DESCRIPTORS]; /* open addressing, and at most half full */
} vkml_set_cache;

/* An amount of work: the time that it is thought to take, and its dispatches. */
typedef struct {
    float ns;
    uint32_t dispatches;
} vkml_load;

/* A dispatch as it was thought to be when it was recorded. */
typedef struct {
    vkml_cost *cost;
    float ns, groups;
} vkml_estimate;

/* One in a host's pool has only `commands`, which is the host's, and what they refer to. */
typedef struct {
    VkCommandPool pool;
    VkCommandBuffer prologue, commands;
    VkFence fence;
    bool recording, submitted;

    vkml_region staging;
    vkml_set_cache sets;
    const vkml_vk_pipeline *bound_pipeline;
    const VkDescriptorSet *bound_sets;

    uint32_t serial; /* counts the batches that were begun, from 1 */
    uint64_t sent_ns;
    vkml_load load;
    vkml_estimate estimates[VKML_BATCH_DISPATCHES];

    vkml_arena scratch; /* cleared once the batch has run */
    VKML_LIST(vkml_delivery) deliveries;
} vkml_batch;

typedef struct {
    uint64_t epoch;  /* counts the barriers, from 1 */
    bool wanted;     /* before the next command */
    bool busy;       /* there was a command since the last barrier */
    bool unbounded;  /* and the pointers of one may have led anywhere */
    bool only_plain; /* since the last full barrier, all commands were direct dispatches */
    bool narrowed;   /* since then, a barrier ordered nothing but dispatches */
} vkml_barriers;

struct vkml_vulkan_pool {
    vkml_arena arena; /* owns the pool */
    vkml_vk_device *device;
    VKML_LIST(vkml_batch *) batches; /* at least one */
    size_t current;
};

typedef struct vkml_stream {
    vkml_vulkan_pool *guest; /* takes all commands while the host's command buffer is recorded */
    vkml_batch batches[VKML_BATCH_COUNT];
    uint32_t current, serial;
    uint32_t most_dispatches; /* in the current batch */
    uint64_t idle_ns;         /* when the host last saw a batch end, as it waited for it */
    bool timing;              /* a stopwatch is running */
    vkml_load stretch;        /* of that stopwatch, or else of the last to have run */
    vkml_barriers barriers;
    vkml_arena scratch; /* for one call */
    bool visible;       /* the last batch to be sent ended with a barrier for the host */
    bool unfinished;    /* something was recorded since the last wait for everything */
} vkml_stream;

vkml_stream *vkml_stream_create(vkml_error *err);
void vkml_stream_destroy(vkml_vk_device *device);

static inline vkml_batch *vkml_stream_current(vkml_stream *stream)
{
    return stream->guest ? stream->guest->batches.items[stream->guest->current]
                         : &stream->batches[stream->current];
}

/* Ends the batch that is being recorded, if any. */
bool vkml_stream_advance(vkml_vk_device *device, bool for_host, vkml_error *err);

/* What the next command takes from its batch. */
typedef struct {
    vkml_load load;
    uint64_t staging_bytes, uniform_bytes;
    uint32_t descriptors; /* a set counts as one too */
} vkml_batch_needs;

/* The batch that is being recorded, or the next if that lacks the room. */
vkml_batch *vkml_stream_batch(vkml_vk_device *device, vkml_batch_needs needs, vkml_error *err);

/* The same among the batches of a host's pool. */
vkml_batch *vkml_pool_batch(vkml_vulkan_pool *pool, vkml_batch_needs needs, vkml_error *err);

/* batch.c */

bool vkml_batch_has_room(const vkml_batch *batch, vkml_batch_needs needs);

/* Makes whatever a batch that has room still lacks. */
bool vkml_batch_provide(vkml_vk_device *device, vkml_batch *batch, vkml_batch_needs needs,
                        vkml_error *err);

/* These two are for a batch that is not running. */
void vkml_batch_forget_sets(const vkml_vk_device *device, vkml_batch *batch);
void vkml_batch_release(const vkml_vk_device *device, vkml_batch *batch);

/* pace.c */

vkml_batch_needs vkml_transfer_needs(uint64_t size_bytes);

/* What a launch would add to the batch that is being recorded. */
vkml_load vkml_pace_estimate(const vkml_stream *stream, const vkml_launch *launch);

/* Whether that batch can take more. */
bool vkml_pace_admits(const vkml_stream *stream, vkml_load load);

/* Notes a launch in the batch that has admitted it. */
void vkml_pace_note(vkml_batch *batch, const vkml_launch *launch);

/* Learns from a batch for whose end the host has waited from `start_ns` to `end_ns`. */
void vkml_pace_learn(vkml_stream *stream, const vkml_batch *batch, uint64_t start_ns,
                     uint64_t end_ns);

/* descriptors.c */

/* Sets for the launch, in the batch that it then has to be recorded in. */
vkml_batch *vkml_stream_write_sets(vkml_vk_device *device, const vkml_launch *launch,
                                   const VkDescriptorSet **sets, vkml_error *err);

bool vkml_batch_create_descriptor_pool(vkml_vk_device *device, vkml_batch *batch, uint32_t capacity,
                                       vkml_error *err);

/* Records the building of an acceleration structure, which lasts as long as the batch's sets. */
bool vkml_batch_build_scene(vkml_vk_device *device, vkml_batch *batch, const void *vertices,
                            uint64_t size_bytes, VkAccelerationStructureKHR *scene,
                            vkml_error *err);

/* barriers.c */

/* One side of a barrier. */
typedef struct {
    VkPipelineStageFlags stages;
    VkAccessFlags access;
} vkml_barrier_side;

/* A barrier over all memory, of which the stream keeps no account. */
void vkml_record_barrier(const vkml_vk_device *device, VkCommandBuffer commands,
                         vkml_barrier_side before, vkml_barrier_side after);

/* A command's use of a buffer or image. */
typedef struct {
    vkml_history *history; /* NULL for none */
    vkml_interval bytes;
    bool writes;
} vkml_access;

vkml_access vkml_access_range(vkml_gpu_range range, bool writes);
vkml_access vkml_access_image(vkml_vk_image *image, bool writes);

/* Before a command: foresee each of its accesses, place the barrier, then note each access. */
void vkml_barriers_foresee(vkml_barriers *barriers, vkml_access access);
void vkml_barriers_place(vkml_vk_device *device, VkCommandBuffer commands, bool plain_dispatch);
void vkml_barriers_note(const vkml_barriers *barriers, vkml_access access);

/* All three steps for a command that is no dispatch. */
void vkml_barriers_order(vkml_vk_device *device, VkCommandBuffer commands, vkml_access source,
                         vkml_access target);

/* Orders all later commands after all earlier ones; with `for_host`, the host's reads too. */
void vkml_barriers_drain(vkml_vk_device *device, VkCommandBuffer commands, bool for_host);

#endif
