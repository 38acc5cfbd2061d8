/* What stands behind gpu.h. Each of a back end's objects starts with the struct here that it
 * extends. */
#ifndef VKML_RUNTIME_DEVICE_BACKEND_H
#define VKML_RUNTIME_DEVICE_BACKEND_H

#include "runtime/device/gpu.h"

/* Each does what its namesake in gpu.h says. */
typedef struct {
    void (*destroy)(vkml_gpu *gpu);
    bool (*open)(vkml_gpu *gpu, vkml_gpu_mode mode, vkml_error *err);

    vkml_gpu_buffer *(*create_buffer)(vkml_gpu *gpu, vkml_arena *arena, uint64_t size_bytes,
                                      vkml_error *err);
    vkml_gpu_image *(*create_image)(vkml_gpu *gpu, vkml_arena *arena, const vkml_image_shape *shape,
                                    vkml_error *err);
    /* Called on several threads at once, each with an arena of its own. It emits no event. */
    vkml_pipeline *(*create_pipeline)(vkml_gpu *gpu, vkml_arena *arena, const vkml_kernel *kernel,
                                      uint32_t unbounded_count, vkml_error *err);
    /* May be NULL. */
    bool (*statistics)(const vkml_pipeline *pipeline, vkml_arena *arena,
                       vkml_statistics *statistics, vkml_error *err);

    bool (*submit)(vkml_gpu *gpu, vkml_error *err);
    bool (*finish)(vkml_gpu *gpu, vkml_error *err);
    bool (*upload)(vkml_gpu *gpu, vkml_gpu_range to, const void *bytes, vkml_error *err);
    bool (*download)(vkml_gpu *gpu, vkml_gpu_range from, void *bytes, vkml_error *err);
    /* May be NULL, where `download` serves. */
    bool (*prefetch)(vkml_gpu *gpu, vkml_gpu_range from, void *bytes, vkml_error *err);
    bool (*fill)(vkml_gpu *gpu, vkml_gpu_range to, const void *pattern, uint64_t pattern_bytes,
                 vkml_error *err);
    bool (*copy)(vkml_gpu *gpu, vkml_gpu_range from, vkml_gpu_range to, vkml_error *err);
    bool (*load_image)(vkml_gpu_image *image, vkml_gpu_range texels, vkml_error *err);
    bool (*store_image)(vkml_gpu_image *image, vkml_gpu_range texels, vkml_error *err);
    bool (*clear_image)(vkml_gpu_image *image, const void *texel, vkml_error *err);
    bool (*dispatch)(vkml_gpu *gpu, const vkml_launch *launch, vkml_error *err);

    /* NULL, all three, for a device that has no clock. */
    vkml_stopwatch *(*create_stopwatch)(vkml_gpu *gpu, vkml_arena *arena, uint32_t stretches,
                                        vkml_error *err);
    bool (*stamp)(vkml_stopwatch *stopwatch, bool starts, vkml_error *err);
    bool (*read_stopwatch)(vkml_stopwatch *stopwatch, double *elapsed_ns, vkml_error *err);
} vkml_gpu_ops;

struct vkml_gpu {
    const vkml_gpu_ops *ops;
    const vkml_gpu_info *info;
    const vkml_events *events;
    bool muted;
    uint64_t driver_ns; /* a back end adds all but the time of building pipelines */
};

struct vkml_gpu_buffer {
    uint64_t size_bytes, address;
};

struct vkml_gpu_image {
    vkml_gpu *gpu;
    vkml_image_shape shape;
};

struct vkml_pipeline {
    vkml_gpu *gpu;
};

struct vkml_stopwatch {
    vkml_gpu *gpu;
};

/* Whether the size of its subgroups can matter to the kernel. */
bool vkml_kernel_uses_subgroups(const vkml_kernel *kernel);

/* Whether the device can be told to run it in subgroups of this size. */
bool vkml_gpu_can_require_subgroups(const vkml_gpu_info *info, const vkml_kernel *kernel,
                                    uint32_t size);

/* One more than the number of its last descriptor set. */
uint64_t vkml_kernel_set_count(const vkml_kernel *kernel);

/* The ways into the back ends. */
bool vkml_vulkan_list(vkml_arena *arena, const vkml_events *events, vkml_gpu_infos *infos,
                      vkml_error *err);
vkml_gpu *vkml_vulkan_choose(const char *choice, const vkml_events *events, vkml_error *err);
vkml_gpu *vkml_simulator_choose(const char *choice, const vkml_events *events, vkml_error *err);

#endif
