/* What a batch's commands refer to: staging memory, uniforms and descriptor sets. */
#include <string.h>

#include "runtime/vulkan/private/batch.h"

#define REGION_USAGE                                                                               \
    (VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |                         \
     VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT)

enum {
    SMALL_REGION_BYTES = 256 << 10
};

static bool region_fits(const vkml_region *region, uint64_t size_bytes)
{
    return !size_bytes ||
           (region->buffer && region->used_bytes + size_bytes <= region->buffer->base.size_bytes);
}

/* Replaces a region that nothing uses, if it is too small. */
static bool grow_region(vkml_vk_device *device, vkml_region *region, vkml_memory_use use,
                        uint64_t size_bytes, vkml_error *err)
{
    if (region_fits(region, size_bytes)) {
        return true;
    }
    vkml_arena_release(&region->arena);
    uint64_t step_bytes =
        size_bytes <= SMALL_REGION_BYTES ? SMALL_REGION_BYTES : VKML_STAGING_BYTES;
    region->buffer = vkml_vk_buffer_create(
        device, &region->arena, vkml_round_up(size_bytes, step_bytes), REGION_USAGE, use, err);
    return region->buffer;
}

/* What is in use can neither grow nor be replaced. */
bool vkml_batch_has_room(const vkml_batch *batch, vkml_batch_needs needs)
{
    const vkml_set_cache *sets = &batch->sets;
    return (!batch->staging.used_bytes || region_fits(&batch->staging, needs.staging_bytes)) &&
           (!sets->uniforms.used_bytes || region_fits(&sets->uniforms, needs.uniform_bytes)) &&
           (!sets->used || !needs.descriptors ||
            sets->used + needs.descriptors <= VKML_POOL_DESCRIPTORS);
}

bool vkml_batch_provide(vkml_vk_device *device, vkml_batch *batch, vkml_batch_needs needs,
                        vkml_error *err)
{
    vkml_set_cache *sets = &batch->sets;
    bool has_prologue = batch->prologue && !vkml_vk_device_shares_memory(device);
    return grow_region(device, &batch->staging, VKML_MEMORY_STAGING, needs.staging_bytes, err) &&
           grow_region(device, &sets->uniforms,
                       batch->prologue ? VKML_MEMORY_STAGING : VKML_MEMORY_WINDOW,
                       needs.uniform_bytes, err) &&
           (!needs.uniform_bytes || !has_prologue ||
            grow_region(device, &sets->device_uniforms, VKML_MEMORY_DEVICE,
                        sets->uniforms.buffer->base.size_bytes - sets->device_uniforms.used_bytes,
                        err)) &&
           (needs.descriptors <= sets->capacity ||
            vkml_batch_create_descriptor_pool(
                device, batch, (uint32_t)vkml_max(needs.descriptors, VKML_POOL_DESCRIPTORS), err));
}

void vkml_batch_forget_sets(const vkml_vk_device *device, vkml_batch *batch)
{
    vkml_set_cache *sets = &batch->sets;
    if (sets->used) {
        device->vk->ResetDescriptorPool(device->handle, sets->pool, 0);
        memset(sets->written, 0, sizeof sets->written);
    }
    vkml_arena_clear(&sets->arena);
    sets->used = 0;
    sets->uniforms.used_bytes = sets->device_uniforms.used_bytes = 0;
}

void vkml_batch_release(const vkml_vk_device *device, vkml_batch *batch)
{
    device->vk->DestroyCommandPool(device->handle, batch->pool, NULL);
    device->vk->DestroyDescriptorPool(device->handle, batch->sets.pool, NULL);
    device->vk->DestroyFence(device->handle, batch->fence, NULL);
    vkml_arena_release(&batch->scratch);
    vkml_arena_release(&batch->sets.arena);
    vkml_arena_release(&batch->staging.arena);
    vkml_arena_release(&batch->sets.uniforms.arena);
    vkml_arena_release(&batch->sets.device_uniforms.arena);
}
