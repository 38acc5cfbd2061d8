#include "runtime/vulkan/private/batch.h"

#define ALL_STAGES                                                                                 \
    (VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT |                       \
     VK_PIPELINE_STAGE_DRAW_INDIRECT_BIT)
#define SHADER_ACCESS (VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT)
#define ALL_ACCESS                                                                                 \
    (SHADER_ACCESS | VK_ACCESS_UNIFORM_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT |                    \
     VK_ACCESS_TRANSFER_WRITE_BIT | VK_ACCESS_INDIRECT_COMMAND_READ_BIT)

void vkml_record_barrier(const vkml_vk_device *device, VkCommandBuffer commands,
                         vkml_barrier_side before, vkml_barrier_side after)
{
    VkMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                               .srcAccessMask = before.access,
                               .dstAccessMask = after.access};
    device->vk->CmdPipelineBarrier(commands, before.stages, after.stages, 0, 1, &barrier, 0, NULL,
                                   0, NULL);
}

vkml_access vkml_access_range(vkml_gpu_range range, bool writes)
{
    return (vkml_access){range.buffer ? &vkml_vk_buffer_of(range.buffer)->history : NULL,
                         {range.offset_bytes, range.offset_bytes + range.size_bytes},
                         writes};
}

vkml_access vkml_access_image(vkml_vk_image *image, bool writes)
{
    return (vkml_access){&image->history, {0, 1}, writes};
}

static bool meets(const vkml_cover *cover, vkml_interval bytes)
{
    for (uint32_t i = 0; i < cover->count; i++) {
        if (bytes.start < cover->items[i].end && cover->items[i].start < bytes.end) {
            return true;
        }
    }
    return false;
}

/* Once there is no room for another interval, the nearest grows. */
static void extend(vkml_cover *cover, vkml_interval bytes)
{
    vkml_interval *nearest = NULL;
    uint64_t least_gap = UINT64_MAX;
    for (vkml_interval *it = cover->items; it < cover->items + cover->count; it++) {
        uint64_t start = vkml_max(it->start, bytes.start), end = vkml_min(it->end, bytes.end);
        uint64_t gap = start > end ? start - end : 0;
        if (gap < least_gap) {
            nearest = it;
            least_gap = gap;
        }
    }
    if (!nearest || (least_gap && cover->count < VKML_COUNT(cover->items))) {
        cover->items[cover->count++] = bytes;
    } else {
        *nearest = (vkml_interval){vkml_min(nearest->start, bytes.start),
                                   vkml_max(nearest->end, bytes.end)};
    }
}

void vkml_barriers_foresee(vkml_barriers *barriers, vkml_access access)
{
    const vkml_history *history = access.history;
    if (history && history->epoch == barriers->epoch && !barriers->wanted) {
        barriers->wanted = meets(&history->written, access.bytes) ||
                           (access.writes && meets(&history->read, access.bytes));
    }
}

void vkml_barriers_note(const vkml_barriers *barriers, vkml_access access)
{
    vkml_history *history = access.history;
    if (!history) {
        return;
    }
    if (history->epoch != barriers->epoch) {
        history->epoch = barriers->epoch;
        history->read.count = history->written.count = 0;
    }
    extend(access.writes ? &history->written : &history->read, access.bytes);
}

void vkml_barriers_drain(vkml_vk_device *device, VkCommandBuffer commands, bool for_host)
{
    vkml_barrier_side before = {ALL_STAGES,
                                VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT};
    vkml_barrier_side after = {ALL_STAGES, ALL_ACCESS};
    if (for_host) {
        after.stages |= VK_PIPELINE_STAGE_HOST_BIT;
        after.access |= VK_ACCESS_HOST_READ_BIT;
    }
    vkml_record_barrier(device, commands, before, after);
    vkml_barriers *barriers = &device->stream->barriers;
    *barriers = (vkml_barriers){.epoch = barriers->epoch + 1, .only_plain = true};
}

/* Between two dispatches a GPU need not empty the caches of its other stages. The debt is paid
 * with a full barrier before the next command of another kind. */
static void order_dispatches(vkml_vk_device *device, VkCommandBuffer commands)
{
    vkml_barrier_side before = {VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_ACCESS_SHADER_WRITE_BIT};
    vkml_barrier_side after = {VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, SHADER_ACCESS};
    vkml_record_barrier(device, commands, before, after);
    vkml_barriers *barriers = &device->stream->barriers;
    *barriers = (vkml_barriers){.epoch = barriers->epoch + 1, .only_plain = true, .narrowed = true};
}

void vkml_barriers_place(vkml_vk_device *device, VkCommandBuffer commands, bool plain_dispatch)
{
    vkml_barriers *barriers = &device->stream->barriers;
    bool wanted = barriers->wanted || barriers->unbounded;
    if (wanted && plain_dispatch && barriers->only_plain) {
        order_dispatches(device, commands);
    } else if (wanted || (!plain_dispatch && barriers->narrowed)) {
        vkml_barriers_drain(device, commands, false);
    }
    barriers->busy = true;
    barriers->only_plain &= plain_dispatch;
}

void vkml_barriers_order(vkml_vk_device *device, VkCommandBuffer commands, vkml_access source,
                         vkml_access target)
{
    vkml_barriers *barriers = &device->stream->barriers;
    vkml_barriers_foresee(barriers, source);
    vkml_barriers_foresee(barriers, target);
    vkml_barriers_place(device, commands, false);
    vkml_barriers_note(barriers, source);
    vkml_barriers_note(barriers, target);
}
