#include "runtime/vulkan/memory.h"

#include "runtime/vulkan/private/objects.h"

enum {
    BUFFER_ALIGNMENT = 256,
    FIRST_SLAB_BYTES = 256 << 10,
    LARGEST_SLAB_BYTES = 64 << 20,
};

#define HOST_FLAGS (VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT)
#define CACHED_FLAGS (HOST_FLAGS | VK_MEMORY_PROPERTY_HOST_CACHED_BIT)
#define SHARED_FLAGS (CACHED_FLAGS | VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT)

#define TRANSFER_USAGE (VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT)
#define HOST_USAGE (TRANSFER_USAGE | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT)
#define KERNEL_USAGE                                                                               \
    (HOST_USAGE | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT |  \
     VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT | VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT |              \
     VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT)

typedef struct vkml_slab {
    vkml_device *device;
    VkDeviceMemory memory;
    uint32_t type;
    uint64_t size_bytes, used_bytes;
    unsigned char *mapped;
} vkml_slab;

/* Drivers list the plainer types first, so the first that fits is the best. -1 if none does. */
static int find_type(const vkml_device *device, uint32_t allowed, VkMemoryPropertyFlags flags)
{
    const VkPhysicalDeviceMemoryProperties *memory = &device->physical.memory;
    for (uint32_t i = 0; i < memory->memoryTypeCount; i++) {
        if (((allowed >> i) & 1) && (memory->memoryTypes[i].propertyFlags & flags) == flags) {
            return (int)i;
        }
    }
    return -1;
}

/* Not under validation, which sees only the transfers that are commands. */
bool vkml_device_shares_memory(const vkml_device *device)
{
    return device->physical.core.deviceType != VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU &&
           !device->layer.tasks.validate && find_type(device, UINT32_MAX, SHARED_FLAGS) >= 0;
}

/* Reading uncached memory is many times slower than the bus. */
static int choose_type(const vkml_heap *heap, uint32_t allowed, bool *mappable)
{
    int type = -1;
    if (heap->on_host) {
        type = find_type(heap->device, allowed, CACHED_FLAGS);
        type = type >= 0 ? type : find_type(heap->device, allowed, HOST_FLAGS);
    } else if (vkml_device_shares_memory(heap->device)) {
        type = find_type(heap->device, allowed, SHARED_FLAGS);
    }
    *mappable = type >= 0;
    return *mappable ? type : find_type(heap->device, allowed, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
}

static void free_slab(void *object)
{
    vkml_slab *slab = object;
    uint64_t start_ns = vkml_now_ns();
    slab->device->vk->FreeMemory(slab->device->handle, slab->memory, NULL);
    slab->device->driver_ns += vkml_now_ns() - start_ns;
}

static vkml_slab *add_slab(vkml_heap *heap, uint32_t type, bool mappable, uint64_t size_bytes,
                           vkml_error *err)
{
    vkml_device *device = heap->device;
    vkml_slab *slab = VKML_NEW(heap->arena, vkml_slab, 1, err);
    if (!slab) {
        return NULL;
    }
    *slab = (vkml_slab){.device = device, .type = type, .size_bytes = size_bytes};
    VkMemoryAllocateFlagsInfo flags = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                       .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    VkMemoryAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                 .pNext = heap->on_host ? NULL : &flags,
                                 .allocationSize = size_bytes,
                                 .memoryTypeIndex = type};
    uint64_t start_ns = vkml_now_ns();
    VkResult result = device->vk->AllocateMemory(device->handle, &info, NULL, &slab->memory);
    if (!vkml_device_succeeded(device, result, "allocate", err) ||
        !vkml_arena_defer(heap->arena, free_slab, slab, err)) {
        return NULL;
    }
    void *mapped = NULL;
    if (mappable) {
        result = device->vk->MapMemory(device->handle, slab->memory, 0, VK_WHOLE_SIZE, 0, &mapped);
    }
    slab->mapped = mapped;
    device->driver_ns += vkml_now_ns() - start_ns;
    return vkml_device_succeeded(device, result, "map memory", err) ? slab : NULL;
}

bool vkml_heap_place(vkml_heap *heap, VkMemoryRequirements needs, vkml_placement *placement,
                     vkml_error *err)
{
    bool mappable = false;
    int type = choose_type(heap, needs.memoryTypeBits, &mappable);
    if (type < 0) {
        return vkml_fail(err, VKML_ERR_ENVIRONMENT, VKML_NOWHERE,
                         "cannot allocate: the device has no memory of the right type");
    }
    vkml_slab *slab = heap->slab;
    uint64_t alignment = vkml_max(needs.alignment, BUFFER_ALIGNMENT);
    uint64_t offset_bytes = slab ? vkml_round_up(slab->used_bytes, alignment) : 0;
    if (!slab || slab->type != (uint32_t)type || offset_bytes + needs.size > slab->size_bytes) {
        /* Slabs double, so a small job takes little and a large one few. What is larger than the
         * next slab would be gets one to itself. */
        uint64_t next_bytes =
            slab ? vkml_min(2 * slab->size_bytes, LARGEST_SLAB_BYTES) : FIRST_SLAB_BYTES;
        bool alone = needs.size > LARGEST_SLAB_BYTES;
        slab = add_slab(heap, (uint32_t)type, mappable, vkml_max(needs.size, next_bytes), err);
        if (!slab) {
            return false;
        }
        heap->slab = alone ? heap->slab : slab;
        offset_bytes = 0;
    }
    slab->used_bytes = offset_bytes + needs.size;
    *placement = (vkml_placement){slab->memory, offset_bytes,
                                  slab->mapped ? slab->mapped + offset_bytes : NULL};
    return true;
}

static void destroy_buffer(void *object)
{
    vkml_gpu_buffer *buffer = object;
    buffer->device->vk->DestroyBuffer(buffer->device->handle, buffer->handle, NULL);
}

static vkml_gpu_buffer *create_unbound(vkml_heap *heap, uint64_t size_bytes,
                                       VkBufferUsageFlags usage, VkMemoryRequirements *needs,
                                       vkml_error *err)
{
    vkml_device *device = heap->device;
    vkml_gpu_buffer *buffer = VKML_NEW(heap->arena, vkml_gpu_buffer, 1, err);
    if (!buffer) {
        return NULL;
    }
    *buffer = (vkml_gpu_buffer){.device = device, .size_bytes = size_bytes};
    VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                               .size = vkml_max(size_bytes, 1),
                               .usage = usage};
    VkResult result = device->vk->CreateBuffer(device->handle, &info, NULL, &buffer->handle);
    if (!vkml_device_succeeded(device, result, "allocate", err) ||
        !vkml_arena_defer(heap->arena, destroy_buffer, buffer, err)) {
        return NULL;
    }
    device->vk->GetBufferMemoryRequirements(device->handle, buffer->handle, needs);
    return buffer;
}

static bool bind_memory(vkml_gpu_buffer *buffer, vkml_placement placement, uint64_t skip_bytes,
                        bool addressable, vkml_error *err)
{
    vkml_device *device = buffer->device;
    VkResult result = device->vk->BindBufferMemory(device->handle, buffer->handle, placement.memory,
                                                   placement.offset_bytes + skip_bytes);
    if (!vkml_device_succeeded(device, result, "allocate", err)) {
        return false;
    }
    buffer->mapped = placement.mapped ? placement.mapped + skip_bytes : NULL;
    if (addressable) {
        VkBufferDeviceAddressInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                          .buffer = buffer->handle};
        buffer->address = device->vk->GetBufferDeviceAddress(device->handle, &info);
    }
    return true;
}

vkml_gpu_buffer *vkml_gpu_buffer_create_for(vkml_heap *heap, uint64_t size_bytes,
                                            VkBufferUsageFlags usage, vkml_error *err)
{
    VkMemoryRequirements needs;
    vkml_placement placement;
    vkml_gpu_buffer *buffer = create_unbound(heap, size_bytes, usage, &needs, err);
    bool ok = buffer && vkml_heap_place(heap, needs, &placement, err) &&
              bind_memory(buffer, placement, 0, !heap->on_host, err);
    return ok ? buffer : NULL;
}

vkml_gpu_buffer *vkml_gpu_buffer_create(vkml_heap *heap, uint64_t size_bytes, vkml_error *err)
{
    return vkml_gpu_buffer_create_for(heap, size_bytes, heap->on_host ? HOST_USAGE : KERNEL_USAGE,
                                      err);
}

vkml_gpu_buffer *vkml_gpu_buffer_create_guarded(vkml_heap *heap, uint64_t size_bytes,
                                                vkml_gpu_buffer **surround, vkml_error *err)
{
    VkMemoryRequirements inner, outer;
    vkml_gpu_buffer *buffer = create_unbound(heap, size_bytes, KERNEL_USAGE, &inner, err);
    *surround = buffer ? create_unbound(heap, size_bytes + 2 * VKML_GUARD_BYTES, TRANSFER_USAGE,
                                        &outer, err)
                       : NULL;
    if (!*surround) {
        return NULL;
    }
    outer.memoryTypeBits &= inner.memoryTypeBits;
    outer.alignment = vkml_max(outer.alignment, inner.alignment);
    vkml_placement placement;
    bool ok = vkml_heap_place(heap, outer, &placement, err) &&
              bind_memory(*surround, placement, 0, false, err) &&
              bind_memory(buffer, placement, VKML_GUARD_BYTES, true, err);
    return ok ? buffer : NULL;
}

uint64_t vkml_gpu_buffer_address(const vkml_gpu_buffer *buffer)
{
    return buffer->address;
}
