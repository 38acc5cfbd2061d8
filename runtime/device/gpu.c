/* Hands each call to the device's back end. */
#include "base/file.h"
#include "runtime/device/backend.h"
#include "runtime/device/profile.h"

#define STAND_IN "sim:nvidia"

bool vkml_gpu_list(vkml_arena *arena, const vkml_events *events, vkml_gpu_infos *infos,
                   vkml_error *err)
{
    return vkml_vulkan_list(arena, events, infos, err);
}

/* The Python package has no room for a software device, and marks its home with this file. */
static bool may_simulate(void)
{
    vkml_arena arena = {0};
    vkml_error ignored;
    const char *mark = vkml_path_home(&arena, "simulate-without-driver", &ignored);
    bool is_marked = mark && vkml_file_exists(mark);
    vkml_arena_release(&arena);
    return is_marked;
}

vkml_gpu *vkml_gpu_choose(const char *choice, const vkml_events *events, vkml_error *err)
{
    if (vkml_profile_is_meant(choice)) {
        return vkml_simulator_choose(choice, events, err);
    }
    vkml_gpu *gpu = vkml_vulkan_choose(choice, events, err);
    if (gpu || (choice && *choice) || err->status != VKML_ERR_ENVIRONMENT || !may_simulate()) {
        return gpu;
    }
    vkml_emit(events, VKML_EVENT_WARNING,
              "this runs on the simulator, as " STAND_IN ", which is far slower than a GPU: %s",
              err->message);
    return vkml_simulator_choose(STAND_IN, events, err);
}

void vkml_gpu_destroy(vkml_gpu *gpu)
{
    if (gpu) {
        gpu->ops->destroy(gpu);
    }
}

const vkml_gpu_info *vkml_gpu_about(const vkml_gpu *gpu)
{
    return gpu->info;
}

uint64_t vkml_gpu_driver_ns(const vkml_gpu *gpu)
{
    return gpu->driver_ns;
}

bool vkml_gpu_open(vkml_gpu *gpu, vkml_gpu_mode mode, vkml_error *err)
{
    return gpu->ops->open(gpu, mode, err);
}

void vkml_gpu_mute(vkml_gpu *gpu, bool muted)
{
    gpu->muted = muted;
}

vkml_gpu_buffer *vkml_gpu_buffer_create(vkml_gpu *gpu, vkml_arena *arena, uint64_t size_bytes,
                                        vkml_error *err)
{
    return gpu->ops->create_buffer(gpu, arena, size_bytes, err);
}

uint64_t vkml_gpu_buffer_address(const vkml_gpu_buffer *buffer)
{
    return buffer->address;
}

vkml_gpu_image *vkml_gpu_image_create(vkml_gpu *gpu, vkml_arena *arena,
                                      const vkml_image_shape *shape, vkml_error *err)
{
    return gpu->ops->create_image(gpu, arena, shape, err);
}

bool vkml_pipeline_statistics(const vkml_pipeline *pipeline, vkml_arena *arena,
                              vkml_statistics *statistics, vkml_error *err)
{
    const vkml_gpu_ops *ops = pipeline->gpu->ops;
    return !ops->statistics || ops->statistics(pipeline, arena, statistics, err);
}

bool vkml_stream_submit(vkml_gpu *gpu, vkml_error *err)
{
    return gpu->ops->submit(gpu, err);
}

bool vkml_stream_finish(vkml_gpu *gpu, vkml_error *err)
{
    return gpu->ops->finish(gpu, err);
}

bool vkml_stream_upload(vkml_gpu *gpu, vkml_gpu_range to, const void *bytes, vkml_error *err)
{
    return gpu->ops->upload(gpu, to, bytes, err);
}

bool vkml_stream_fill(vkml_gpu *gpu, vkml_gpu_range to, const void *pattern, uint64_t pattern_bytes,
                      vkml_error *err)
{
    return gpu->ops->fill(gpu, to, pattern, pattern_bytes, err);
}

bool vkml_stream_copy(vkml_gpu *gpu, vkml_gpu_range from, vkml_gpu_range to, vkml_error *err)
{
    return gpu->ops->copy(gpu, from, to, err);
}

bool vkml_stream_download(vkml_gpu *gpu, vkml_gpu_range from, void *bytes, vkml_error *err)
{
    return gpu->ops->download(gpu, from, bytes, err);
}

bool vkml_stream_prefetch(vkml_gpu *gpu, vkml_gpu_range from, void *bytes, vkml_error *err)
{
    return (gpu->ops->prefetch ? gpu->ops->prefetch : gpu->ops->download)(gpu, from, bytes, err);
}

bool vkml_gpu_image_load(vkml_gpu_image *image, vkml_gpu_range texels, vkml_error *err)
{
    return image->gpu->ops->load_image(image, texels, err);
}

bool vkml_gpu_image_store(vkml_gpu_image *image, vkml_gpu_range texels, vkml_error *err)
{
    return image->gpu->ops->store_image(image, texels, err);
}

bool vkml_gpu_image_clear(vkml_gpu_image *image, const void *texel, vkml_error *err)
{
    return image->gpu->ops->clear_image(image, texel, err);
}

bool vkml_stream_dispatch(vkml_gpu *gpu, const vkml_launch *launch, vkml_error *err)
{
    return gpu->ops->dispatch(gpu, launch, err);
}

vkml_stopwatch *vkml_stopwatch_create(vkml_gpu *gpu, vkml_arena *arena, uint32_t stretches,
                                      vkml_error *err)
{
    if (!gpu->ops->create_stopwatch) {
        vkml_error_set(err, VKML_ERR_UNSUPPORTED, VKML_NOWHERE,
                       "timing needs a clock, which %s lacks", gpu->info->name);
        return NULL;
    }
    return gpu->ops->create_stopwatch(gpu, arena, stretches, err);
}

bool vkml_stopwatch_start(vkml_stopwatch *stopwatch, vkml_error *err)
{
    return stopwatch->gpu->ops->stamp(stopwatch, true, err);
}

bool vkml_stopwatch_stop(vkml_stopwatch *stopwatch, vkml_error *err)
{
    return stopwatch->gpu->ops->stamp(stopwatch, false, err);
}

bool vkml_stopwatch_read(vkml_stopwatch *stopwatch, double *elapsed_ns, vkml_error *err)
{
    return stopwatch->gpu->ops->read_stopwatch(stopwatch, elapsed_ns, err);
}
