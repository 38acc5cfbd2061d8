/* A device, whatever stands behind it: finding and opening one, the things that live on it, and its
 * one stream of commands. A device serves one thread at a time; two devices share nothing. */
#ifndef VKML_RUNTIME_DEVICE_GPU_H
#define VKML_RUNTIME_DEVICE_GPU_H

#include "base/events.h"
#include "runtime/device/info.h"

typedef struct vkml_gpu vkml_gpu;
typedef VKML_LIST(vkml_gpu_info) vkml_gpu_infos;

/* Every usable device, the default first. Finding none is an error that says why, and what to
 * install. A GPU that cannot be used draws a warning. */
bool vkml_gpu_list(vkml_arena *arena, const vkml_events *events, vkml_gpu_infos *infos,
                   vkml_error *err);

/* `choice` is an index into that list, part of a name, a simulated device as "sim:nvidia", or NULL
 * for the default. The device is not yet open. `events` must outlive it. */
vkml_gpu *vkml_gpu_choose(const char *choice, const vkml_events *events, vkml_error *err);
void vkml_gpu_destroy(vkml_gpu *gpu);

const vkml_gpu_info *vkml_gpu_about(const vkml_gpu *gpu);

/* The time spent so far in the calls that take any: opening, compiling, allocating and waiting. */
uint64_t vkml_gpu_driver_ns(const vkml_gpu *gpu);

typedef struct {
    bool robust;     /* an access outside a descriptor's range harms nothing outside the buffer */
    bool prints;     /* printf is served */
    bool ray_query;  /* which some drivers are slow to enable, or cannot in a container */
    bool statistics; /* pipelines keep them */
} vkml_gpu_mode;

/* Adds to `mode` what the kernel needs of it. */
void vkml_gpu_mode_add(vkml_gpu_mode *mode, const vkml_kernel *kernel);

/* Does nothing if the device is open in this mode and not lost. Otherwise all that was made on it
 * must be gone. Without the validation layer it warns of what is lost, and opens all the same. */
bool vkml_gpu_open(vkml_gpu *gpu, vkml_gpu_mode mode, vkml_error *err);

/* Whether what kernels print is dropped, from now on. */
void vkml_gpu_mute(vkml_gpu *gpu, bool muted);

/*
 * Things on an open device. Each belongs to an arena, which may be cleared once vkml_stream_finish
 * has followed the last command that uses it, whatever other arenas still hold.
 */

typedef struct vkml_gpu_buffer vkml_gpu_buffer;
typedef struct vkml_gpu_image vkml_gpu_image;
typedef struct vkml_pipeline vkml_pipeline;

typedef struct {
    vkml_gpu_buffer *buffer;
    uint64_t offset_bytes, size_bytes;
} vkml_gpu_range;

/* Starts 256-byte aligned, with any contents, and may be empty. */
vkml_gpu_buffer *vkml_gpu_buffer_create(vkml_gpu *gpu, vkml_arena *arena, uint64_t size_bytes,
                                        vkml_error *err);

uint64_t vkml_gpu_buffer_address(const vkml_gpu_buffer *buffer);

/* The shape must have passed its check. */
vkml_gpu_image *vkml_gpu_image_create(vkml_gpu *gpu, vkml_arena *arena,
                                      const vkml_image_shape *shape, vkml_error *err);

typedef struct {
    const vkml_kernel *kernel; /* which has passed its check, and outlives the pipeline */
    uint32_t unbounded_count;
    vkml_pipeline *pipeline; /* the result */
} vkml_pipeline_request;

/* Builds on several threads, and tells of its activity and progress on the caller's. The error is
 * that of the first request to fail, and names its kernel. */
bool vkml_pipelines_create(vkml_gpu *gpu, vkml_arena *arena, vkml_pipeline_request *requests,
                           size_t count, vkml_error *err);

/* A figure that a driver gives of a pipeline, such as "Register Count". */
typedef struct {
    const char *name;
    double value;
} vkml_statistic;

typedef VKML_LIST(vkml_statistic) vkml_statistics;

/* Adds what the driver tells, if the device was opened for statistics. */
bool vkml_pipeline_statistics(const vkml_pipeline *pipeline, vkml_arena *arena,
                              vkml_statistics *statistics, vkml_error *err);

/*
 * The stream. Commands take effect in the order in which they are recorded: a barrier goes wherever
 * two touch the same memory and one of them writes. The stream submits them in batches as it sees
 * fit, so that host memory stays bounded and no batch runs long enough to meet a watchdog.
 */

/* Hands the device what has been recorded, and waits only until there is room for more. */
bool vkml_stream_submit(vkml_gpu *gpu, vkml_error *err);

/* Waits for all that has been recorded. Fails if the validation layer has complained, or the driver
 * has cut a loop short. */
bool vkml_stream_finish(vkml_gpu *gpu, vkml_error *err);

/* Ranges may have any size and alignment. `bytes` and `pattern` are not needed after the call. */
bool vkml_stream_upload(vkml_gpu *gpu, vkml_gpu_range to, const void *bytes, vkml_error *err);
bool vkml_stream_fill(vkml_gpu *gpu, vkml_gpu_range to, const void *pattern, uint64_t pattern_bytes,
                      vkml_error *err);
bool vkml_stream_copy(vkml_gpu *gpu, vkml_gpu_range from, vkml_gpu_range to, vkml_error *err);

/* Waits for the bytes. */
bool vkml_stream_download(vkml_gpu *gpu, vkml_gpu_range from, void *bytes, vkml_error *err);

/* Need not wait: the bytes have come once the stream has next been waited for. */
bool vkml_stream_prefetch(vkml_gpu *gpu, vkml_gpu_range from, void *bytes, vkml_error *err);

/* `texels` is dense, level after level. */
bool vkml_gpu_image_load(vkml_gpu_image *image, vkml_gpu_range texels, vkml_error *err);
bool vkml_gpu_image_store(vkml_gpu_image *image, vkml_gpu_range texels, vkml_error *err);

/* Sets every sample to one texel: the only way to fill a multisampled image. */
bool vkml_gpu_image_clear(vkml_gpu_image *image, const void *texel, vkml_error *err);

/* What one descriptor holds: its kind says which members count. What is NULL is null. */
typedef struct {
    const char *name; /* the parameter's, for messages */
    uint32_t set, binding, element;
    vkml_descriptor_kind kind;
    bool writes;
    const void *block; /* `range.size_bytes` bytes: a uniform buffer, or a scene's triangles */
    vkml_gpu_range range;
    vkml_texel_format format;
    vkml_gpu_image *image;
    vkml_sampler_desc sampler;
} vkml_gpu_binding;

/* Memory that a pointer leads to. */
typedef struct {
    vkml_gpu_range range;
    bool writes;
} vkml_pointee;

/* What the stream has learned of how long one step's dispatches take. Only it looks inside. */
typedef struct {
    float ns, groups; /* of one dispatch */
    uint32_t runs;    /* that were timed */
    uint32_t batch;   /* the latest to hold one */
} vkml_cost;

typedef struct {
    const char *name; /* the step's, for messages */
    vkml_pipeline *pipeline;
    const vkml_gpu_binding *bindings; /* each of which the pipeline has; the others are null */
    size_t binding_count;
    const void *push_constants; /* as many bytes as the kernel has, rounded up to four */
    uint32_t groups[3];
    vkml_gpu_range counts; /* if it has a buffer: three u32, in place of `groups` */

    /* A kernel that uses pointers is taken to read and write everything, unless these are all. */
    const vkml_pointee *pointees;
    size_t pointee_count;
    bool pointees_complete;

    /* The same for each dispatch of one step, zero at first, and kept until the stream has been
     * finished. NULL stands for one that all launches of the pipeline share. */
    vkml_cost *cost;
} vkml_launch;

/* Nothing else that the launch points to is needed after the call. */
bool vkml_stream_dispatch(vkml_gpu *gpu, const vkml_launch *launch, vkml_error *err);

/* Stretches of the stream that the device's own clock measures. They belong to the arena. */
typedef struct vkml_stopwatch vkml_stopwatch;

vkml_stopwatch *vkml_stopwatch_create(vkml_gpu *gpu, vkml_arena *arena, uint32_t stretches,
                                      vkml_error *err);

/* Starts the next stretch, once all earlier commands have ended; and ends it. The stream prefers to
 * end a batch between stretches. */
bool vkml_stopwatch_start(vkml_stopwatch *stopwatch, vkml_error *err);
bool vkml_stopwatch_stop(vkml_stopwatch *stopwatch, vkml_error *err);

/* Waits, and gives the length of each stretch that was recorded. */
bool vkml_stopwatch_read(vkml_stopwatch *stopwatch, double *elapsed_ns, vkml_error *err);

#endif
