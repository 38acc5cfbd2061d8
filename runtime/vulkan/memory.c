/* Hands out memory from a few large allocations, the slabs, and takes it back in any order. A
 * driver is slow to allocate, and may allow no more than 4,096 allocations. */
#include <stdlib.h>

#include "runtime/vulkan/private/objects.h"

enum {
    BUFFER_ALIGNMENT = 256,
    FIRST_SLAB_BYTES = 256 << 10,
    DOUBLING_SLAB_BYTES = 8 << 20,
    LARGEST_SLAB_BYTES = 256 << 20,
};

#define HOST_FLAGS (VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT)
#define CACHED_FLAGS (HOST_FLAGS | VK_MEMORY_PROPERTY_HOST_CACHED_BIT)
#define WINDOW_FLAGS (HOST_FLAGS | VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT)
#define SHARED_FLAGS (CACHED_FLAGS | VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT)

/* The blocks of a slab form a ring in the order of their offsets. What lies between is free. */
typedef struct block {
    vkml_placement at;
    uint64_t end_bytes;
    struct block *previous, *next;
    struct vkml_slab *slab;
} block;

typedef struct {
    uint32_t type;
    vkml_memory_use use;
    bool mappable;
} memory_kind;

typedef struct vkml_slab {
    vkml_vk_device *device;
    struct vkml_slab *next;
    memory_kind kind;
    uint64_t size_bytes;
    uint64_t room_bytes; /* no gap takes more */
    block start;         /* an empty block, whose placement is the slab's */
    block *latest;       /* where the search for a gap begins */
} vkml_slab;

/* Drivers list the plainer types first, so the first that fits is the best. -1 if none does. */
static int find_type(const vkml_vk_device *device, uint32_t allowed, VkMemoryPropertyFlags flags)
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
bool vkml_vk_device_shares_memory(const vkml_vk_device *device)
{
    return device->physical.core.deviceType != VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU &&
           !device->layer.tasks.validate && find_type(device, UINT32_MAX, SHARED_FLAGS) >= 0;
}

/* Reading uncached memory is many times slower than the bus. */
static bool choose_kind(const vkml_vk_device *device, uint32_t allowed, vkml_memory_use use,
                        memory_kind *kind, vkml_error *err)
{
    int type = -1;
    if (use != VKML_MEMORY_DEVICE) {
        type = find_type(device, allowed, use == VKML_MEMORY_STAGING ? CACHED_FLAGS : WINDOW_FLAGS);
        type = type >= 0 ? type : find_type(device, allowed, HOST_FLAGS);
    } else if (vkml_vk_device_shares_memory(device)) {
        type = find_type(device, allowed, SHARED_FLAGS);
    }
    bool mappable = type >= 0;
    type = mappable ? type : find_type(device, allowed, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
    *kind = (memory_kind){(uint32_t)type, use, mappable};
    return type >= 0 || vkml_fail(err, VKML_ERR_ENVIRONMENT, VKML_NOWHERE,
                                  "cannot allocate: the device has no memory of the right type");
}

static VkResult allocate(vkml_slab *slab, uint64_t size_bytes)
{
    vkml_vk_device *device = slab->device;
    vkml_placement *at = &slab->start.at;
    VkMemoryAllocateFlagsInfo flags = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                       .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    VkMemoryAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                 .pNext = slab->kind.use == VKML_MEMORY_DEVICE ? &flags : NULL,
                                 .allocationSize = size_bytes,
                                 .memoryTypeIndex = slab->kind.type};
    slab->size_bytes = slab->room_bytes = size_bytes;
    VkResult result = device->vk->AllocateMemory(device->handle, &info, NULL, &at->memory);
    if (result != VK_SUCCESS || !slab->kind.mappable) {
        return result;
    }
    void *mapped = NULL;
    result = device->vk->MapMemory(device->handle, at->memory, 0, VK_WHOLE_SIZE, 0, &mapped);
    at->mapped = mapped;
    if (result != VK_SUCCESS) {
        device->vk->FreeMemory(device->handle, at->memory, NULL);
    }
    return result;
}

/* Slabs double at first, so that a small job takes little and makes few, and then grow by an eighth
 * of what is held. Each takes a whole number of the block that it is made for, as more of that size
 * tend to follow. */
static vkml_slab *add_slab(vkml_vk_device *device, memory_kind kind, uint64_t held_bytes,
                           uint64_t block_bytes, vkml_error *err)
{
    uint64_t size_bytes = vkml_max(vkml_min(held_bytes, DOUBLING_SLAB_BYTES), held_bytes / 8);
    size_bytes = vkml_min(vkml_max(size_bytes, FIRST_SLAB_BYTES), LARGEST_SLAB_BYTES);
    size_bytes = vkml_max(size_bytes / block_bytes, 1) * block_bytes;
    vkml_slab *slab = malloc(sizeof *slab);
    VkResult result = VK_ERROR_OUT_OF_HOST_MEMORY;
    uint64_t start_ns = vkml_now_ns();
    if (slab) {
        *slab = (vkml_slab){.device = device,
                            .next = device->slabs,
                            .kind = kind,
                            .start = {.previous = &slab->start, .next = &slab->start},
                            .latest = &slab->start};
        result = allocate(slab, size_bytes);
    }
    if (result == VK_ERROR_OUT_OF_DEVICE_MEMORY && size_bytes > DOUBLING_SLAB_BYTES) {
        result = allocate(slab, block_bytes);
    }
    device->gpu.driver_ns += vkml_now_ns() - start_ns;
    if (!vkml_vk_device_succeeded(device, result, "allocate", err)) {
        free(slab);
        return NULL;
    }
    return device->slabs = slab;
}

static void remove_slab(vkml_slab *slab)
{
    vkml_vk_device *device = slab->device;
    vkml_slab **link = &device->slabs;
    while (*link != slab) {
        link = &(*link)->next;
    }
    *link = slab->next;
    uint64_t start_ns = vkml_now_ns();
    device->vk->FreeMemory(device->handle, slab->start.at.memory, NULL);
    device->gpu.driver_ns += vkml_now_ns() - start_ns;
    free(slab);
}

static uint64_t gap_end(const vkml_slab *slab, const block *before)
{
    return before->next == &slab->start ? slab->size_bytes : before->next->at.offset_bytes;
}

static bool insert(vkml_slab *slab, block *fresh, VkMemoryRequirements needs)
{
    if (needs.size > slab->room_bytes) {
        return false;
    }
    block *before = slab->latest;
    uint64_t offset_bytes;
    while ((offset_bytes = vkml_round_up(before->end_bytes, needs.alignment)) + needs.size >
           gap_end(slab, before)) {
        before = before->next;
        if (before == slab->latest) {
            slab->room_bytes = needs.size - 1;
            return false;
        }
    }
    const vkml_placement *base = &slab->start.at;
    *fresh = (block){
        .at = {base->memory, offset_bytes, base->mapped ? base->mapped + offset_bytes : NULL},
        .end_bytes = offset_bytes + needs.size,
        .previous = before,
        .next = before->next,
        .slab = slab};
    fresh->next->previous = fresh;
    before->next = slab->latest = fresh;
    return true;
}

static void free_block(void *object)
{
    const block *it = object;
    vkml_slab *slab = it->slab;
    block *before = it->previous;
    before->next = it->next;
    it->next->previous = before;
    slab->latest = before;
    slab->room_bytes = vkml_max(slab->room_bytes, gap_end(slab, before) - before->end_bytes);
    if (slab->start.next == &slab->start) {
        remove_slab(slab);
    }
}

const vkml_placement *vkml_memory_place(vkml_vk_device *device, vkml_arena *arena,
                                        VkMemoryRequirements needs, vkml_memory_use use,
                                        vkml_error *err)
{
    memory_kind kind;
    block *fresh = VKML_NEW(arena, block, 1, err);
    if (!fresh || !choose_kind(device, needs.memoryTypeBits, use, &kind, err)) {
        return NULL;
    }
    needs.alignment = vkml_max(needs.alignment, BUFFER_ALIGNMENT);
    needs.size = vkml_round_up(needs.size, BUFFER_ALIGNMENT);
    uint64_t held_bytes = 0;
    vkml_slab *slab = device->slabs;
    for (; slab; slab = slab->next) {
        if (slab->kind.type == kind.type && slab->kind.use == use &&
            slab->kind.mappable == kind.mappable) {
            if (insert(slab, fresh, needs)) {
                break;
            }
            held_bytes += slab->size_bytes;
        }
    }
    if (!slab) {
        slab = add_slab(device, kind, held_bytes, needs.size, err);
        if (!slab || !insert(slab, fresh, needs)) {
            return NULL;
        }
    }
    return vkml_arena_defer(arena, free_block, fresh, err) ? &fresh->at : NULL;
}
