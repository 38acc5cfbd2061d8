#include "runtime/vulkan/host.h"

#include <inttypes.h>

#include "runtime/vulkan/private/batch.h"
#include "runtime/vulkan/private/loops.h"

enum {
    BUFFER_ALIGNMENT = 256
};

static bool borrow(vkml_instance *instance, const vkml_vulkan_desc *host, bool opened,
                   vkml_error *err)
{
    const char *missing = !host->get_instance_proc_addr  ? "get_instance_proc_addr"
                          : !host->instance              ? "instance"
                          : !host->physical_device       ? "physical_device"
                          : opened && !host->device      ? "device"
                          : opened && !host->create_info ? "create_info"
                                                         : NULL;
    if (missing) {
        return vkml_fail(err, VKML_ERR_INPUT, VKML_NOWHERE, "the vkml_vulkan_desc lacks its `%s`",
                         missing);
    }
    vkml_instance_borrow(instance, host);
    VkPhysicalDeviceProperties it;
    instance->vk.GetPhysicalDeviceProperties(host->physical_device, &it);
    if (it.apiVersion < VK_API_VERSION_1_3) {
        return vkml_fail(err, VKML_ERR_UNSUPPORTED, VKML_NOWHERE,
                         "the driver of '%s' has Vulkan %u.%u, and vkml needs 1.3", it.deviceName,
                         VK_API_VERSION_MAJOR(it.apiVersion), VK_API_VERSION_MINOR(it.apiVersion));
    }
    /* A device gives out no function of a later version than its instance has asked for. */
    return !opened || instance->vk.GetDeviceProcAddr(host->device, "vkCmdPipelineBarrier2") ||
           vkml_fail(err, VKML_ERR_UNSUPPORTED, VKML_NOWHERE,
                     "vkml needs an instance whose apiVersion is at least 1.3");
}

typedef struct {
    vkml_vulkan_features shown;
    vkml_feature_request request;
    vkml_arena arena; /* owns them */
} host_features;

vkml_vulkan_features *vkml_host_features(const vkml_vulkan_desc *host, vkml_error *err)
{
    vkml_instance instance;
    vkml_features offered = {0};
    vkml_arena arena = {0};
    bool ok = borrow(&instance, host, false, err) &&
              vkml_features_query(&offered, &instance.vk, host->physical_device, err);
    host_features *it = ok ? VKML_NEW(&arena, host_features, 1, err) : NULL;
    if (!it) {
        return NULL;
    }
    it->arena = arena;
    vkml_features_request(&offered, (vkml_gpu_mode){0}, &it->request);
    it->shown = (vkml_vulkan_features){(VkPhysicalDeviceFeatures2 *)it->request.features.groups,
                                       it->request.extensions, it->request.extension_count};
    return &it->shown;
}

void vkml_vulkan_features_destroy(vkml_vulkan_features *features)
{
    if (features) {
        vkml_arena arena = ((host_features *)features)->arena;
        vkml_arena_release(&arena);
    }
}

static bool check_queue(const vkml_physical *physical, const vkml_vulkan_desc *host,
                        vkml_error *err)
{
    bool created = false;
    for (uint32_t i = 0; i < host->create_info->queueCreateInfoCount; i++) {
        const VkDeviceQueueCreateInfo *it = &host->create_info->pQueueCreateInfos[i];
        created |= it->queueFamilyIndex == host->queue_family &&
                   host->queue_index < it->queueCount && !it->flags;
    }
    return (created && (physical->family.queueFlags & VK_QUEUE_COMPUTE_BIT)) ||
           vkml_fail(err, VKML_ERR_INPUT, VKML_NOWHERE,
                     "the VkDevice has no queue %u in family %u that can compute",
                     host->queue_index, host->queue_family);
}

vkml_gpu *vkml_host_gpu(const vkml_vulkan_desc *host, const vkml_events *events, vkml_error *err)
{
    vkml_vk_device *device = vkml_vk_device_create(events, err);
    if (!device) {
        return NULL;
    }
    if (!borrow(&device->instance, host, true, err) ||
        !vkml_physical_query(&device->physical, &device->instance, 0, host, &device->arena, err) ||
        !check_queue(&device->physical, host, err) || !vkml_loops_prepare(device, err) ||
        !vkml_vk_device_start(device, host->device, host->queue_index, err)) {
        vkml_gpu_destroy(&device->gpu);
        return NULL;
    }
    return &device->gpu;
}

static vkml_vk_device *host_device(vkml_gpu *gpu, vkml_error *err)
{
    if (gpu->ops->dispatch != vkml_vk_dispatch || !vkml_vk_device_of(gpu)->instance.borrowed) {
        vkml_error_set(err, VKML_ERR_INPUT, VKML_NOWHERE,
                       "the device is not from vkml_vulkan_device_open");
        return NULL;
    }
    return vkml_vk_device_of(gpu);
}

static bool check_part(const vkml_vk_device *device, VkBuffer handle, uint64_t offset_bytes,
                       uint64_t size_bytes, vkml_error *err)
{
    if (!handle) {
        return vkml_fail(err, VKML_ERR_INPUT, VKML_NOWHERE, "the VkBuffer is null");
    }
    if (offset_bytes % BUFFER_ALIGNMENT) {
        return vkml_fail(err, VKML_ERR_INPUT, VKML_NOWHERE,
                         "the offset in the VkBuffer, %" PRIu64 ", is no multiple of %d",
                         offset_bytes, BUFFER_ALIGNMENT);
    }
    VkMemoryRequirements whole;
    device->vk->GetBufferMemoryRequirements(device->handle, handle, &whole);
    return (offset_bytes <= whole.size && size_bytes <= whole.size - offset_bytes) ||
           vkml_fail(err, VKML_ERR_INPUT, VKML_NOWHERE,
                     "%" PRIu64 " bytes from offset %" PRIu64
                     " do not fit in the VkBuffer, which has at most %" PRIu64,
                     size_bytes, offset_bytes, (uint64_t)whole.size);
}

vkml_gpu_buffer *vkml_host_wrap(vkml_gpu *gpu, vkml_arena *arena, VkBuffer handle,
                                uint64_t offset_bytes, uint64_t size_bytes, vkml_error *err)
{
    vkml_vk_device *device = host_device(gpu, err);
    vkml_vk_buffer *buffer = device && check_part(device, handle, offset_bytes, size_bytes, err)
                                 ? VKML_NEW(arena, vkml_vk_buffer, 1, err)
                                 : NULL;
    if (!buffer) {
        return NULL;
    }
    VkBufferDeviceAddressInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                      .buffer = handle};
    uint64_t address = device->vk->GetBufferDeviceAddress(device->handle, &info) + offset_bytes;
    *buffer = (vkml_vk_buffer){.base = {.size_bytes = size_bytes, .address = address},
                               .device = device,
                               .handle = handle,
                               .offset_bytes = offset_bytes,
                               .id = vkml_vk_next_id(device)};
    return &buffer->base;
}

static bool add_batch(vkml_vulkan_pool *pool, vkml_error *err)
{
    vkml_batch *batch = VKML_NEW(&pool->arena, vkml_batch, 1, err);
    return batch && VKML_APPEND(&pool->arena, &pool->batches, batch, err);
}

vkml_vulkan_pool *vkml_host_pool(vkml_gpu *gpu, vkml_error *err)
{
    vkml_arena arena = {0};
    vkml_vk_device *device = host_device(gpu, err);
    vkml_vulkan_pool *pool = device ? VKML_NEW(&arena, vkml_vulkan_pool, 1, err) : NULL;
    if (!pool) {
        return NULL;
    }
    *pool = (vkml_vulkan_pool){.arena = arena, .device = device};
    if (!add_batch(pool, err)) {
        vkml_vulkan_pool_destroy(pool);
        return NULL;
    }
    return pool;
}

void vkml_vulkan_pool_reset(vkml_vulkan_pool *pool)
{
    VKML_EACH(vkml_batch *, batch, &pool->batches) {
        vkml_batch_forget_sets(pool->device, *batch);
        (*batch)->staging.used_bytes = 0;
    }
    pool->current = 0;
}

void vkml_vulkan_pool_destroy(vkml_vulkan_pool *pool)
{
    if (!pool) {
        return;
    }
    VKML_EACH(vkml_batch *, batch, &pool->batches) {
        vkml_batch_release(pool->device, *batch);
    }
    vkml_arena arena = pool->arena;
    vkml_arena_release(&arena);
}

/* Nothing is known of what the command buffer has bound. */
static vkml_batch *enter_batch(vkml_vulkan_pool *pool, VkCommandBuffer commands)
{
    vkml_batch *batch = pool->batches.items[pool->current];
    batch->commands = commands;
    batch->bound_pipeline = NULL;
    batch->bound_sets = NULL;
    return batch;
}

vkml_batch *vkml_pool_batch(vkml_vulkan_pool *pool, vkml_batch_needs needs, vkml_error *err)
{
    vkml_batch *batch = pool->batches.items[pool->current];
    if (!vkml_batch_has_room(batch, needs)) {
        if (pool->current + 1 == pool->batches.count && !add_batch(pool, err)) {
            return NULL;
        }
        pool->current++;
        batch = enter_batch(pool, batch->commands);
    }
    return vkml_batch_provide(pool->device, batch, needs, err) ? batch : NULL;
}

bool vkml_host_begin(vkml_gpu *gpu, vkml_vulkan_pool *pool, VkCommandBuffer commands,
                     vkml_error *err)
{
    if (gpu != &pool->device->gpu) {
        return vkml_fail(err, VKML_ERR_INPUT, VKML_NOWHERE,
                         "the pool is of another device than the program");
    }
    if (!vkml_vk_finish(gpu, err)) {
        return false;
    }
    pool->device->stream->guest = pool;
    vkml_barriers_drain(pool->device, enter_batch(pool, commands)->commands, false);
    return true;
}

void vkml_host_end(vkml_vulkan_pool *pool)
{
    vkml_stream *stream = pool->device->stream;
    vkml_barriers_drain(pool->device, vkml_stream_current(stream)->commands, true);
    stream->guest = NULL;
}
