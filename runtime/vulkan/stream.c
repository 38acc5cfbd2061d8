/* The life of a batch: begun, filled, submitted, and retired once its fence is signalled. */
#include <stdlib.h>
#include <string.h>

#include "runtime/vulkan/private/batch.h"
#include "runtime/vulkan/private/loops.h"

enum {
    SMALL_REGION_BYTES = 256 << 10,
    POOL_DESCRIPTORS = 4096
};

vkml_stream *vkml_stream_create(vkml_error *err)
{
    vkml_stream *stream = calloc(1, sizeof *stream);
    if (!stream) {
        vkml_error_set(err, VKML_ERR_MEMORY, VKML_NOWHERE, "out of host memory");
        return NULL;
    }
    stream->barriers = (vkml_barriers){.epoch = 1, .only_plain = true};
    return stream;
}

void vkml_stream_destroy(vkml_device *device)
{
    if (!device->stream) {
        return;
    }
    for (size_t i = 0; i < VKML_BATCH_COUNT; i++) {
        vkml_batch *batch = &device->stream->batches[i];
        device->vk->DestroyCommandPool(device->handle, batch->pool, NULL);
        device->vk->DestroyDescriptorPool(device->handle, batch->descriptor_pool, NULL);
        device->vk->DestroyFence(device->handle, batch->fence, NULL);
        vkml_arena_release(&batch->scratch);
        vkml_arena_release(&batch->staging.arena);
        vkml_arena_release(&batch->uniforms.arena);
        vkml_arena_release(&batch->device_uniforms.arena);
    }
    vkml_arena_release(&device->stream->scratch);
    free(device->stream);
    device->stream = NULL;
}

/* For the calls after whose failure the stream's state is unknown. */
static bool survived(vkml_device *device, VkResult result, vkml_error *err)
{
    if (result != VK_SUCCESS) {
        vkml_device_abandon(device);
    }
    return vkml_vk_succeeded(result, "run commands", err);
}

static bool is_alive(vkml_device *device, vkml_error *err)
{
    return survived(device, device->lost ? VK_ERROR_DEVICE_LOST : VK_SUCCESS, err);
}

static VkResult create_batch(vkml_device *device, vkml_batch *batch)
{
    const vkml_vk *vk = device->vk;
    VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                    .queueFamilyIndex = device->physical.family_index};
    VkResult result = vk->CreateCommandPool(device->handle, &pool, NULL, &batch->pool);
    if (result != VK_SUCCESS) {
        return result;
    }
    VkCommandBuffer both[2] = {0};
    VkCommandBufferAllocateInfo buffers = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                           .commandPool = batch->pool,
                                           .commandBufferCount = VKML_COUNT(both)};
    result = vk->AllocateCommandBuffers(device->handle, &buffers, both);
    batch->prologue = both[0];
    batch->commands = both[1];
    VkFenceCreateInfo fence = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    return result == VK_SUCCESS ? vk->CreateFence(device->handle, &fence, NULL, &batch->fence)
                                : result;
}

static VkResult begin_commands(const vkml_device *device, VkCommandBuffer commands)
{
    VkCommandBufferBeginInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                     .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    return device->vk->BeginCommandBuffer(commands, &info);
}

static VkResult record_prologue(const vkml_device *device, vkml_batch *batch)
{
    VkResult result = begin_commands(device, batch->prologue);
    if (result != VK_SUCCESS) {
        return result;
    }
    device->vk->CmdCopyBuffer(batch->prologue, batch->uniforms.buffer->handle,
                              batch->device_uniforms.buffer->handle, 1,
                              &(VkBufferCopy){.size = batch->uniforms.used_bytes});
    vkml_barrier_side before = {VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_WRITE_BIT};
    vkml_barrier_side after = {VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_ACCESS_UNIFORM_READ_BIT};
    vkml_record_barrier(device, batch->prologue, before, after);
    return device->vk->EndCommandBuffer(batch->prologue);
}

static bool send(vkml_device *device, vkml_batch *batch, bool for_host, vkml_error *err)
{
    if (for_host || batch->deliveries.count) {
        vkml_barriers_drain(device, batch->commands, true);
    }
    bool prologue = batch->uniforms.used_bytes && batch->device_uniforms.buffer;
    const VkCommandBuffer both[] = {batch->prologue, batch->commands};
    VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                         .commandBufferCount = prologue ? 2 : 1,
                         .pCommandBuffers = prologue ? both : both + 1};
    uint64_t start_ns = vkml_now_ns();
    batch->recording = false;
    batch->submitted =
        survived(device, device->vk->EndCommandBuffer(batch->commands), err) &&
        (!prologue || survived(device, record_prologue(device, batch), err)) &&
        survived(device, device->vk->QueueSubmit(device->queue, 1, &info, batch->fence), err);
    device->driver_ns += vkml_now_ns() - start_ns;
    return batch->submitted;
}

static bool retire(vkml_device *device, vkml_batch *batch, vkml_error *err)
{
    if (!batch->submitted) {
        return true;
    }
    const vkml_vk *vk = device->vk;
    VkDevice handle = device->handle;
    uint64_t start_ns = vkml_now_ns();
    bool ok =
        survived(device, vk->WaitForFences(handle, 1, &batch->fence, true, UINT64_MAX), err) &&
        survived(device, vk->ResetFences(handle, 1, &batch->fence), err) &&
        survived(device, vk->ResetCommandPool(handle, batch->pool, 0), err);
    if (ok && batch->descriptors_used) {
        vk->ResetDescriptorPool(handle, batch->descriptor_pool, 0);
        memset(batch->written, 0, sizeof batch->written);
    }
    device->driver_ns += vkml_now_ns() - start_ns;
    if (!ok) {
        return false;
    }
    VKML_EACH(const vkml_delivery, delivery, &batch->deliveries) {
        memcpy(delivery->to, delivery->from, delivery->size_bytes);
    }
    memset(&batch->deliveries, 0, sizeof batch->deliveries);
    vkml_arena_clear(&batch->scratch);
    batch->submitted = false;
    batch->staging.used_bytes = batch->uniforms.used_bytes = batch->descriptors_used = 0;
    batch->bound_pipeline = NULL;
    batch->bound_sets = NULL;
    return true;
}

/* Both are asked, whatever the first says, so that neither keeps its news for the next plan. */
static bool take_reports(vkml_device *device, vkml_error *err)
{
    bool whole = vkml_loops_ran_whole(device, err);
    return (!device->instance.messenger ||
            vkml_layer_drain(&device->layer, device->events, device->muted, err)) &&
           whole;
}

static bool advance(vkml_device *device, vkml_error *err)
{
    vkml_stream *stream = device->stream;
    if (!send(device, &stream->batches[stream->current], false, err)) {
        return false;
    }
    stream->current = (stream->current + 1) % VKML_BATCH_COUNT;
    return retire(device, &stream->batches[stream->current], err);
}

bool vkml_stream_submit(vkml_device *device, vkml_error *err)
{
    vkml_stream *stream = device->stream;
    return is_alive(device, err) &&
           (!stream->batches[stream->current].recording || advance(device, err)) &&
           take_reports(device, err);
}

bool vkml_stream_finish(vkml_device *device, vkml_error *err)
{
    vkml_stream *stream = device->stream;
    if (stream->unfinished) {
        vkml_batch *last = vkml_stream_batch(device, (vkml_batch_needs){0}, err);
        if (!last || !send(device, last, true, err)) {
            return false;
        }
        /* Oldest first, and the current batch stays so: a small job never makes another. */
        for (uint32_t i = 1; i <= VKML_BATCH_COUNT; i++) {
            if (!retire(device, &stream->batches[(stream->current + i) % VKML_BATCH_COUNT], err)) {
                return false;
            }
        }
        stream->unfinished = false;
    }
    return is_alive(device, err) && take_reports(device, err);
}

static bool region_fits(const vkml_region *region, uint64_t size_bytes)
{
    return !size_bytes ||
           (region->buffer && region->used_bytes + size_bytes <= region->buffer->size_bytes);
}

/* Replaces a region that nothing uses, if it is too small. */
static bool grow_region(vkml_device *device, vkml_region *region, bool on_host, uint64_t size_bytes,
                        vkml_error *err)
{
    if (region_fits(region, size_bytes)) {
        return true;
    }
    vkml_arena_release(&region->arena);
    vkml_heap heap = {.device = device, .arena = &region->arena, .on_host = on_host};
    uint64_t step_bytes =
        size_bytes <= SMALL_REGION_BYTES ? SMALL_REGION_BYTES : VKML_STAGING_BYTES;
    region->buffer = vkml_gpu_buffer_create(&heap, vkml_round_up(size_bytes, step_bytes), err);
    return region->buffer;
}

static bool pool_fits(const vkml_batch *batch, uint32_t descriptors)
{
    return batch->descriptors_used + descriptors <= batch->descriptor_capacity;
}

/* What is in use can neither grow nor be replaced. */
static bool is_full(const vkml_batch *batch, vkml_batch_needs needs)
{
    return (batch->staging.used_bytes && !region_fits(&batch->staging, needs.staging_bytes)) ||
           (batch->uniforms.used_bytes && !region_fits(&batch->uniforms, needs.uniform_bytes)) ||
           (batch->descriptors_used && !pool_fits(batch, needs.descriptors));
}

static bool provide(vkml_device *device, vkml_batch *batch, vkml_batch_needs needs, vkml_error *err)
{
    return grow_region(device, &batch->staging, true, needs.staging_bytes, err) &&
           grow_region(device, &batch->uniforms, true, needs.uniform_bytes, err) &&
           (!needs.uniform_bytes || vkml_device_shares_memory(device) ||
            grow_region(device, &batch->device_uniforms, false, batch->uniforms.buffer->size_bytes,
                        err)) &&
           (pool_fits(batch, needs.descriptors) ||
            vkml_batch_create_descriptor_pool(
                device, batch, (uint32_t)vkml_max(needs.descriptors, POOL_DESCRIPTORS), err));
}

vkml_batch *vkml_stream_batch(vkml_device *device, vkml_batch_needs needs, vkml_error *err)
{
    vkml_stream *stream = device->stream;
    if (!is_alive(device, err) ||
        (is_full(&stream->batches[stream->current], needs) && !advance(device, err))) {
        return NULL;
    }
    vkml_batch *batch = &stream->batches[stream->current];
    if (!batch->recording) {
        if ((!batch->pool && !survived(device, create_batch(device, batch), err)) ||
            !survived(device, begin_commands(device, batch->commands), err)) {
            return NULL;
        }
        batch->recording = stream->unfinished = true;
    }
    return provide(device, batch, needs, err) ? batch : NULL;
}
