/* The life of a batch: begun, filled, submitted, and retired once its fence is signalled. */
#include <stdlib.h>
#include <string.h>

#include "runtime/vulkan/private/batch.h"
#include "runtime/vulkan/private/loops.h"

vkml_stream *vkml_stream_create(vkml_error *err)
{
    vkml_stream *stream = calloc(1, sizeof *stream);
    if (!stream) {
        vkml_error_set(err, VKML_ERR_MEMORY, VKML_NOWHERE, "out of host memory");
        return NULL;
    }
    stream->barriers = (vkml_barriers){.epoch = 1, .only_plain = true};
    stream->most_dispatches = VKML_FIRST_BATCH_DISPATCHES;
    stream->visible = true;
    return stream;
}

void vkml_stream_destroy(vkml_vk_device *device)
{
    if (!device->stream) {
        return;
    }
    for (size_t i = 0; i < VKML_BATCH_COUNT; i++) {
        vkml_batch_release(device, &device->stream->batches[i]);
    }
    vkml_arena_release(&device->stream->scratch);
    free(device->stream);
    device->stream = NULL;
}

/* For the calls after whose failure the stream's state is unknown. */
static bool survived(vkml_vk_device *device, VkResult result, vkml_error *err)
{
    if (result != VK_SUCCESS) {
        vkml_vk_device_abandon(device);
    }
    return vkml_vk_succeeded(result, "run commands", err);
}

static bool is_alive(vkml_vk_device *device, vkml_error *err)
{
    return survived(device, device->lost ? VK_ERROR_DEVICE_LOST : VK_SUCCESS, err);
}

static VkResult create_batch(vkml_vk_device *device, vkml_batch *batch)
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

static VkResult begin_commands(const vkml_vk_device *device, VkCommandBuffer commands)
{
    VkCommandBufferBeginInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                     .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    return device->vk->BeginCommandBuffer(commands, &info);
}

static VkResult record_prologue(const vkml_vk_device *device, vkml_batch *batch)
{
    VkResult result = begin_commands(device, batch->prologue);
    if (result != VK_SUCCESS) {
        return result;
    }
    vkml_region *from = &batch->sets.uniforms, *to = &batch->sets.device_uniforms;
    VkBufferCopy fresh = {to->used_bytes, to->used_bytes, from->used_bytes - to->used_bytes};
    device->vk->CmdCopyBuffer(batch->prologue, from->buffer->handle, to->buffer->handle, 1, &fresh);
    to->used_bytes = from->used_bytes;
    vkml_barrier_side before = {VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_WRITE_BIT};
    vkml_barrier_side after = {VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_ACCESS_UNIFORM_READ_BIT};
    vkml_record_barrier(device, batch->prologue, before, after);
    return device->vk->EndCommandBuffer(batch->prologue);
}

static bool send(vkml_vk_device *device, vkml_batch *batch, bool for_host, vkml_error *err)
{
    device->stream->visible = for_host || batch->deliveries.count;
    if (device->stream->visible) {
        vkml_barriers_drain(device, batch->commands, true);
    }
    bool prologue = batch->sets.device_uniforms.buffer &&
                    batch->sets.device_uniforms.used_bytes < batch->sets.uniforms.used_bytes;
    const VkCommandBuffer both[] = {batch->prologue, batch->commands};
    VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                         .commandBufferCount = prologue ? 2 : 1,
                         .pCommandBuffers = prologue ? both : both + 1};
    batch->sent_ns = vkml_now_ns();
    batch->recording = false;
    batch->submitted =
        survived(device, device->vk->EndCommandBuffer(batch->commands), err) &&
        (!prologue || survived(device, record_prologue(device, batch), err)) &&
        survived(device, device->vk->QueueSubmit(device->queue, 1, &info, batch->fence), err);
    device->gpu.driver_ns += vkml_now_ns() - batch->sent_ns;
    return batch->submitted;
}

static bool retire(vkml_vk_device *device, vkml_batch *batch, vkml_error *err)
{
    if (!batch->submitted) {
        return true;
    }
    const vkml_vk *vk = device->vk;
    VkDevice handle = device->handle;
    uint64_t start_ns = vkml_now_ns();
    if (!survived(device, vk->WaitForFences(handle, 1, &batch->fence, true, UINT64_MAX), err) ||
        !survived(device, vk->ResetFences(handle, 1, &batch->fence), err)) {
        return false;
    }
    uint64_t end_ns = vkml_now_ns();
    device->gpu.driver_ns += end_ns - start_ns;
    vkml_pace_learn(device->stream, batch, start_ns, end_ns);
    VKML_EACH(const vkml_delivery, delivery, &batch->deliveries) {
        memcpy(delivery->to, delivery->from, delivery->size_bytes);
    }
    memset(&batch->deliveries, 0, sizeof batch->deliveries);
    vkml_arena_clear(&batch->scratch);
    batch->submitted = false;
    batch->staging.used_bytes = 0;
    batch->load = (vkml_load){0};
    batch->bound_pipeline = NULL;
    batch->bound_sets = NULL;
    return survived(device, vk->ResetCommandPool(handle, batch->pool, 0), err);
}

/* Both are asked, whatever the first says, so that neither keeps its news for the next plan. */
static bool take_reports(vkml_vk_device *device, vkml_error *err)
{
    bool whole = vkml_loops_ran_whole(device, err);
    return (!device->instance.messenger ||
            vkml_layer_drain(&device->layer, device->gpu.events, device->gpu.muted, err)) &&
           whole;
}

bool vkml_stream_advance(vkml_vk_device *device, bool for_host, vkml_error *err)
{
    vkml_stream *stream = device->stream;
    if (!is_alive(device, err)) {
        return false;
    }
    if (!stream->batches[stream->current].recording) {
        return true;
    }
    if (!send(device, &stream->batches[stream->current], for_host, err)) {
        return false;
    }
    stream->current = (stream->current + 1) % VKML_BATCH_COUNT;
    stream->most_dispatches =
        (uint32_t)vkml_min(2 * (uint64_t)stream->most_dispatches, VKML_BATCH_DISPATCHES);
    return retire(device, &stream->batches[stream->current], err);
}

/* For the host, so that a wait which follows needs no submission of its own. */
bool vkml_vk_submit(vkml_gpu *gpu, vkml_error *err)
{
    vkml_vk_device *device = vkml_vk_device_of(gpu);
    return vkml_stream_advance(device, true, err) && take_reports(device, err);
}

bool vkml_vk_finish(vkml_gpu *gpu, vkml_error *err)
{
    vkml_vk_device *device = vkml_vk_device_of(gpu);
    vkml_stream *stream = device->stream;
    if (!is_alive(device, err)) {
        return false;
    }
    if (stream->guest) {
        return vkml_fail(
            err, VKML_ERR_UNSUPPORTED, VKML_NOWHERE,
            "a job that waits for the device cannot be recorded into a command buffer");
    }
    vkml_batch *last = &stream->batches[stream->current];
    if ((last->recording || !stream->visible) &&
        (!vkml_stream_batch(device, (vkml_batch_needs){0}, err) ||
         !send(device, last, true, err))) {
        return false;
    }
    /* Oldest first, and the current batch stays so: a small job never makes another. */
    for (uint32_t i = 1; i <= VKML_BATCH_COUNT; i++) {
        if (!retire(device, &stream->batches[(stream->current + i) % VKML_BATCH_COUNT], err)) {
            return false;
        }
    }
    stream->unfinished = false;
    stream->most_dispatches = VKML_FIRST_BATCH_DISPATCHES;
    return take_reports(device, err);
}

static bool begin(vkml_vk_device *device, vkml_batch *batch, vkml_batch_needs needs,
                  vkml_error *err)
{
    if (!vkml_batch_has_room(batch, needs)) {
        vkml_batch_forget_sets(device, batch);
    }
    batch->serial = ++device->stream->serial;
    batch->recording = (batch->pool || survived(device, create_batch(device, batch), err)) &&
                       survived(device, begin_commands(device, batch->commands), err);
    device->stream->unfinished = true;
    if (batch->recording && device->instance.borrowed) { /* the host has used the queue since */
        vkml_barriers_drain(device, batch->commands, false);
    }
    return batch->recording;
}

vkml_batch *vkml_stream_batch(vkml_vk_device *device, vkml_batch_needs needs, vkml_error *err)
{
    vkml_stream *stream = device->stream;
    if (stream->guest) {
        return vkml_pool_batch(stream->guest, needs, err);
    }
    vkml_batch *batch = vkml_stream_current(stream);
    if ((device->lost || !vkml_pace_admits(stream, needs.load) ||
         !vkml_batch_has_room(batch, needs)) &&
        !vkml_stream_advance(device, false, err)) {
        return NULL;
    }
    batch = vkml_stream_current(stream);
    if ((!batch->recording && !begin(device, batch, needs, err)) ||
        ((needs.staging_bytes || needs.descriptors) &&
         !vkml_batch_provide(device, batch, needs, err))) {
        return NULL;
    }
    batch->load.ns += needs.load.ns;
    if (stream->timing) {
        stream->stretch.ns += needs.load.ns;
        stream->stretch.dispatches += needs.load.dispatches;
    }
    return batch;
}
