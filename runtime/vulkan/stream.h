/* The one stream of commands of an open device. Commands take effect in the order in which they
 * are recorded: a barrier goes wherever two touch the same memory and one of them writes. They are
 * submitted in batches, of which a few are under way at once, so host memory stays bounded. */
#ifndef VKML_RUNTIME_VULKAN_STREAM_H
#define VKML_RUNTIME_VULKAN_STREAM_H

#include "runtime/vulkan/image.h"
#include "runtime/vulkan/pipeline.h"
#include "runtime/vulkan/sampler.h"

/* Hands the device what has been recorded, and waits only until there is room for more. */
bool vkml_stream_submit(vkml_device *device, vkml_error *err);

/* Waits for all that has been recorded. Fails if the validation layer has complained, or the driver
 * has cut a loop short. */
bool vkml_stream_finish(vkml_device *device, vkml_error *err);

/* Ranges may have any size and alignment. `bytes` and `pattern` are not needed after the call. */
bool vkml_stream_upload(vkml_device *device, vkml_gpu_range to, const void *bytes, vkml_error *err);
bool vkml_stream_fill(vkml_device *device, vkml_gpu_range to, const void *pattern,
                      uint64_t pattern_bytes, vkml_error *err);
bool vkml_stream_copy(vkml_device *device, vkml_gpu_range from, vkml_gpu_range to, vkml_error *err);

/* Waits for the bytes. */
bool vkml_stream_download(vkml_device *device, vkml_gpu_range from, void *bytes, vkml_error *err);

/* What one descriptor holds: its kind says which members count. What is NULL is null. */
typedef struct {
    uint32_t set, binding, element;
    vkml_descriptor_kind kind;
    bool writes;
    const void *block; /* `range.size_bytes` bytes: a uniform buffer, or a scene's triangles */
    vkml_gpu_range range;
    vkml_texel_format format;
    vkml_gpu_image *image;
    vkml_sampler_desc sampler;
} vkml_gpu_binding;

typedef struct {
    const vkml_pipeline *pipeline;
    const vkml_gpu_binding *bindings; /* each of which the pipeline has; the others are null */
    size_t binding_count;
    vkml_gpu_buffer *stand_in;  /* if set, bound whole in place of each null storage buffer */
    const void *push_constants; /* as many bytes as the kernel has, rounded up to four */
    uint32_t groups[3];
    vkml_gpu_range counts; /* if it has a buffer: three u32, in place of `groups` */
} vkml_launch;

/* A kernel that uses pointers is taken to read and write everything. */
bool vkml_stream_dispatch(vkml_device *device, const vkml_launch *launch, vkml_error *err);

/* Stretches of the stream that the device's own clock measures. They belong to the arena. */
typedef struct vkml_stopwatch vkml_stopwatch;

vkml_stopwatch *vkml_stopwatch_create(vkml_device *device, vkml_arena *arena, uint32_t stretches,
                                      vkml_error *err);

/* Starts the next stretch, once all earlier commands have ended; and ends it. */
bool vkml_stopwatch_start(vkml_stopwatch *stopwatch, vkml_error *err);
bool vkml_stopwatch_stop(vkml_stopwatch *stopwatch, vkml_error *err);

/* Waits, and gives the length of each stretch that was recorded. */
bool vkml_stopwatch_read(vkml_stopwatch *stopwatch, double *elapsed_ns, vkml_error *err);

#endif
