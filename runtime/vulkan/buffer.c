/* Buffers, each bound to memory of its own. */
#include "runtime/vulkan/private/objects.h"

#define KERNEL_USAGE                                                                               \
    (VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |                         \
     VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT |               \
     VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT | VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT |              \
     VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT)

static void destroy_buffer(void *object)
{
    vkml_vk_buffer *buffer = object;
    buffer->device->vk->DestroyBuffer(buffer->device->handle, buffer->handle, NULL);
}

static vkml_vk_buffer *create_unbound(vkml_vk_device *device, vkml_arena *arena,
                                      uint64_t size_bytes, VkBufferUsageFlags usage,
                                      VkMemoryRequirements *needs, vkml_error *err)
{
    vkml_vk_buffer *buffer = VKML_NEW(arena, vkml_vk_buffer, 1, err);
    if (!buffer) {
        return NULL;
    }
    *buffer = (vkml_vk_buffer){
        .base.size_bytes = size_bytes, .device = device, .id = vkml_vk_next_id(device)};
    VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                               .size = vkml_max(size_bytes, 1),
                               .usage = usage};
    VkResult result = device->vk->CreateBuffer(device->handle, &info, NULL, &buffer->handle);
    if (!vkml_vk_device_succeeded(device, result, "allocate", err) ||
        !vkml_arena_defer(arena, destroy_buffer, buffer, err)) {
        return NULL;
    }
    device->vk->GetBufferMemoryRequirements(device->handle, buffer->handle, needs);
    return buffer;
}

static bool bind_memory(vkml_vk_buffer *buffer, const vkml_placement *at, VkBufferUsageFlags usage,
                        vkml_error *err)
{
    vkml_vk_device *device = buffer->device;
    VkResult result =
        device->vk->BindBufferMemory(device->handle, buffer->handle, at->memory, at->offset_bytes);
    if (!vkml_vk_device_succeeded(device, result, "allocate", err)) {
        return false;
    }
    buffer->mapped = at->mapped;
    if (usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT) {
        VkBufferDeviceAddressInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                          .buffer = buffer->handle};
        buffer->base.address = device->vk->GetBufferDeviceAddress(device->handle, &info);
    }
    return true;
}

vkml_vk_buffer *vkml_vk_buffer_create(vkml_vk_device *device, vkml_arena *arena,
                                      uint64_t size_bytes, VkBufferUsageFlags usage,
                                      vkml_memory_use use, vkml_error *err)
{
    VkMemoryRequirements needs;
    vkml_vk_buffer *buffer = create_unbound(device, arena, size_bytes, usage, &needs, err);
    const vkml_placement *at = buffer ? vkml_memory_place(device, arena, needs, use, err) : NULL;
    return at && bind_memory(buffer, at, usage, err) ? buffer : NULL;
}

vkml_gpu_buffer *vkml_vk_create_buffer(vkml_gpu *gpu, vkml_arena *arena, uint64_t size_bytes,
                                       vkml_error *err)
{
    vkml_vk_buffer *buffer = vkml_vk_buffer_create(vkml_vk_device_of(gpu), arena, size_bytes,
                                                   KERNEL_USAGE, VKML_MEMORY_DEVICE, err);
    return buffer ? &buffer->base : NULL;
}
