/* The stream's timestamps. */
#include <assert.h>

#include "runtime/vulkan/private/batch.h"

typedef struct {
    vkml_stopwatch base;
    vkml_vk_device *device;
    VkQueryPool pool;
    uint32_t capacity, count; /* of timestamps, two to a stretch */
    uint64_t *ticks;
} query_pool;

static void destroy_stopwatch(void *object)
{
    query_pool *stopwatch = object;
    stopwatch->device->stream->timing = false;
    stopwatch->device->vk->DestroyQueryPool(stopwatch->device->handle, stopwatch->pool, NULL);
}

vkml_stopwatch *vkml_vk_create_stopwatch(vkml_gpu *gpu, vkml_arena *arena, uint32_t stretches,
                                         vkml_error *err)
{
    vkml_vk_device *device = vkml_vk_device_of(gpu);
    if (!device->physical.family.timestampValidBits) {
        vkml_error_set(err, VKML_ERR_UNSUPPORTED, VKML_NOWHERE,
                       "timing needs timestamps, which the device lacks");
        return NULL;
    }
    uint32_t capacity = 2 * (stretches ? stretches : 1);
    query_pool *stopwatch = VKML_NEW(arena, query_pool, 1, err);
    uint64_t *ticks = VKML_NEW(arena, uint64_t, capacity, err);
    if (!stopwatch || !ticks) {
        return NULL;
    }
    *stopwatch =
        (query_pool){.base.gpu = gpu, .device = device, .capacity = capacity, .ticks = ticks};
    VkQueryPoolCreateInfo info = {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                  .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                  .queryCount = capacity};
    VkResult result = device->vk->CreateQueryPool(device->handle, &info, NULL, &stopwatch->pool);
    if (!vkml_vk_device_succeeded(device, result, "make room for timestamps", err) ||
        !vkml_arena_defer(arena, destroy_stopwatch, stopwatch, err)) {
        return NULL;
    }
    device->vk->ResetQueryPool(device->handle, stopwatch->pool, 0, capacity);
    return &stopwatch->base;
}

/* A batch that ended inside a stretch would be timed with it. Stretches tend to repeat, so one
 * starts in a new batch unless there is room for two like the last. */
static bool start_stretch(vkml_vk_device *device, vkml_error *err)
{
    vkml_stream *stream = device->stream;
    vkml_load room = {2 * stream->stretch.ns, 2 * stream->stretch.dispatches};
    stream->stretch = (vkml_load){0};
    stream->most_dispatches = VKML_BATCH_DISPATCHES;
    return vkml_pace_admits(stream, room) || vkml_stream_advance(device, false, err);
}

bool vkml_vk_stamp(vkml_stopwatch *base, bool starts, vkml_error *err)
{
    query_pool *stopwatch = (query_pool *)base;
    vkml_vk_device *device = stopwatch->device;
    vkml_batch *batch = !starts || start_stretch(device, err)
                            ? vkml_stream_batch(device, (vkml_batch_needs){0}, err)
                            : NULL;
    if (!batch) {
        return false;
    }
    if (starts) {
        vkml_barriers_drain(device, batch->commands, false);
    }
    device->stream->timing = starts;
    assert(stopwatch->count < stopwatch->capacity);
    device->vk->CmdWriteTimestamp(batch->commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT,
                                  stopwatch->pool, stopwatch->count++);
    return true;
}

bool vkml_vk_read_stopwatch(vkml_stopwatch *base, double *elapsed_ns, vkml_error *err)
{
    query_pool *stopwatch = (query_pool *)base;
    vkml_vk_device *device = stopwatch->device;
    if (!vkml_vk_finish(base->gpu, err)) {
        return false;
    }
    if (!stopwatch->count) {
        return true;
    }
    uint64_t *ticks = stopwatch->ticks;
    VkResult result = device->vk->GetQueryPoolResults(
        device->handle, stopwatch->pool, 0, stopwatch->count, stopwatch->count * sizeof *ticks,
        ticks, sizeof *ticks, VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT);
    uint64_t mask = UINT64_MAX >> (64 - device->physical.family.timestampValidBits);
    double tick_ns = device->physical.core.limits.timestampPeriod;
    for (size_t i = 0; i < stopwatch->count / 2; i++) {
        elapsed_ns[i] = (double)((ticks[2 * i + 1] - ticks[2 * i]) & mask) * tick_ns;
    }
    return vkml_vk_device_succeeded(device, result, "read timestamps", err);
}
