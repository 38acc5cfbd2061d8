/* The stream's timestamps. */
#include <assert.h>

#include "runtime/vulkan/private/batch.h"

struct vkml_stopwatch {
    vkml_device *device;
    VkQueryPool pool;
    uint32_t capacity, count; /* of timestamps, two to a stretch */
    uint64_t *ticks;
};

static void destroy_stopwatch(void *object)
{
    vkml_stopwatch *stopwatch = object;
    stopwatch->device->vk->DestroyQueryPool(stopwatch->device->handle, stopwatch->pool, NULL);
}

vkml_stopwatch *vkml_stopwatch_create(vkml_device *device, vkml_arena *arena, uint32_t stretches,
                                      vkml_error *err)
{
    if (!device->physical.family.timestampValidBits) {
        vkml_error_set(err, VKML_ERR_UNSUPPORTED, VKML_NOWHERE,
                       "timing needs timestamps, which the device lacks");
        return NULL;
    }
    uint32_t capacity = 2 * (stretches ? stretches : 1);
    vkml_stopwatch *stopwatch = VKML_NEW(arena, vkml_stopwatch, 1, err);
    uint64_t *ticks = VKML_NEW(arena, uint64_t, capacity, err);
    if (!stopwatch || !ticks) {
        return NULL;
    }
    *stopwatch = (vkml_stopwatch){.device = device, .capacity = capacity, .ticks = ticks};
    VkQueryPoolCreateInfo info = {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                  .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                  .queryCount = capacity};
    VkResult result = device->vk->CreateQueryPool(device->handle, &info, NULL, &stopwatch->pool);
    if (!vkml_device_succeeded(device, result, "make room for timestamps", err) ||
        !vkml_arena_defer(arena, destroy_stopwatch, stopwatch, err)) {
        return NULL;
    }
    device->vk->ResetQueryPool(device->handle, stopwatch->pool, 0, capacity);
    return stopwatch;
}

static bool stamp(vkml_stopwatch *stopwatch, bool drain, vkml_error *err)
{
    vkml_device *device = stopwatch->device;
    vkml_batch *batch = vkml_stream_batch(device, (vkml_batch_needs){0}, err);
    if (!batch) {
        return false;
    }
    if (drain) {
        vkml_barriers_drain(device, batch->commands, false);
    }
    assert(stopwatch->count < stopwatch->capacity);
    device->vk->CmdWriteTimestamp(batch->commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT,
                                  stopwatch->pool, stopwatch->count++);
    return true;
}

bool vkml_stopwatch_start(vkml_stopwatch *stopwatch, vkml_error *err)
{
    return stamp(stopwatch, true, err);
}

bool vkml_stopwatch_stop(vkml_stopwatch *stopwatch, vkml_error *err)
{
    return stamp(stopwatch, false, err);
}

bool vkml_stopwatch_read(vkml_stopwatch *stopwatch, double *elapsed_ns, vkml_error *err)
{
    vkml_device *device = stopwatch->device;
    if (!vkml_stream_finish(device, err)) {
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
    return vkml_device_succeeded(device, result, "read timestamps", err);
}
