/* The formats of textures and texel buffers, and what a device can do with each. */
#include "runtime/vulkan/private/physical.h"

/* clang-format off */
#define CHANNELS(bits, kind)                                                                       \
    {VK_FORMAT_R##bits##_##kind, VK_FORMAT_R##bits##G##bits##_##kind,                              \
     VK_FORMAT_R##bits##G##bits##B##bits##_##kind,                                                 \
     VK_FORMAT_R##bits##G##bits##B##bits##A##bits##_##kind}
/* clang-format on */

VkFormat vkml_vk_format(vkml_texel_format format)
{
    /* By type, by whether it is normalized, and by the number of channels. */
    static const VkFormat formats[VKML_DTYPE_COUNT][2][4] = {
        [VKML_U8] = {CHANNELS(8, UINT), CHANNELS(8, UNORM)},
        [VKML_I8] = {CHANNELS(8, SINT), CHANNELS(8, SNORM)},
        [VKML_U16] = {CHANNELS(16, UINT), CHANNELS(16, UNORM)},
        [VKML_I16] = {CHANNELS(16, SINT), CHANNELS(16, SNORM)},
        [VKML_U32] = {CHANNELS(32, UINT)},
        [VKML_I32] = {CHANNELS(32, SINT)},
        [VKML_U64] = {CHANNELS(64, UINT)},
        [VKML_I64] = {CHANNELS(64, SINT)},
        [VKML_F16] = {CHANNELS(16, SFLOAT)},
        [VKML_F32] = {CHANNELS(32, SFLOAT)},
        [VKML_F64] = {CHANNELS(64, SFLOAT)},
    };
    if (format.depth) {
        return format.dtype == VKML_F32 ? VK_FORMAT_D32_SFLOAT : VK_FORMAT_D16_UNORM;
    }
    return format.channels >= 1 && format.channels <= 4
               ? formats[format.dtype][format.normalized][format.channels - 1]
               : VK_FORMAT_UNDEFINED;
}

static uint32_t find_uses(const vkml_physical *physical, const VkFormatProperties3 *has, bool depth)
{
#define BIT(name) VK_FORMAT_FEATURE_2_##name##_BIT
    VkFormatFeatureFlags2 image = has->optimalTilingFeatures, buffer = has->bufferFeatures;
    VkFormatFeatureFlags2 blits = BIT(BLIT_SRC) | BIT(BLIT_DST) | BIT(SAMPLED_IMAGE_FILTER_LINEAR);
    bool draws = physical->family.queueFlags & VK_QUEUE_GRAPHICS_BIT;
    const struct {
        uint32_t use;
        bool allowed;
    } rows[] = {
        {VKML_FORMAT_TEXTURE, image & BIT(SAMPLED_IMAGE)},
        {VKML_FORMAT_WRITABLE_TEXTURE, image & BIT(STORAGE_IMAGE)},
        {VKML_FORMAT_TEXTURE_ATOMICS, image & BIT(STORAGE_IMAGE_ATOMIC)},
        {VKML_FORMAT_FILTERING, image & BIT(SAMPLED_IMAGE_FILTER_LINEAR)},
        {VKML_FORMAT_MIP_LEVELS, (image & blits) == blits && draws && !depth},
        {VKML_FORMAT_TEXEL_BUFFER, buffer & BIT(UNIFORM_TEXEL_BUFFER)},
        {VKML_FORMAT_WRITABLE_TEXEL_BUFFER, buffer & BIT(STORAGE_TEXEL_BUFFER)},
        {VKML_FORMAT_TEXEL_BUFFER_ATOMICS, buffer & BIT(STORAGE_TEXEL_BUFFER_ATOMIC)},
        {VKML_FORMAT_UNSTATED_READS, (image | buffer) & BIT(STORAGE_READ_WITHOUT_FORMAT)},
        {VKML_FORMAT_UNSTATED_WRITES, (image | buffer) & BIT(STORAGE_WRITE_WITHOUT_FORMAT)},
    };
    uint32_t uses = 0;
    for (size_t i = 0; i < VKML_COUNT(rows); i++) {
        uses |= rows[i].allowed ? rows[i].use : 0;
    }
    return uses;
}

static vkml_gpu_format query_format(const vkml_physical *physical, const vkml_vk *vk,
                                    VkPhysicalDevice handle, vkml_texel_format format)
{
    VkFormat name = vkml_vk_format(format);
    vkml_gpu_format found = {.format = format};
    if (name == VK_FORMAT_UNDEFINED) {
        return found;
    }
    VkFormatProperties3 has = {.sType = VK_STRUCTURE_TYPE_FORMAT_PROPERTIES_3};
    vk->GetPhysicalDeviceFormatProperties2(
        handle, name,
        &(VkFormatProperties2){.sType = VK_STRUCTURE_TYPE_FORMAT_PROPERTIES_2, .pNext = &has});
    found.uses = find_uses(physical, &has, format.depth);
    VkImageFormatProperties most;
    bool plain = !(found.uses & VKML_FORMAT_TEXTURE) ||
                 vk->GetPhysicalDeviceImageFormatProperties(
                     handle, name, VK_IMAGE_TYPE_2D, VK_IMAGE_TILING_OPTIMAL,
                     VK_IMAGE_USAGE_SAMPLED_BIT, 0, &most) != VK_SUCCESS;
    found.sample_counts = plain ? 1 : most.sampleCounts;
    return found;
}

bool vkml_formats_query(vkml_physical *physical, const vkml_vk *vk, VkPhysicalDevice handle,
                        vkml_arena *arena, vkml_error *err)
{
    vkml_texel_format formats[2 + VKML_DTYPE_COUNT * 8] = {{VKML_F32, 1, .depth = true},
                                                           {VKML_U16, 1, true, .depth = true}};
    size_t count = 2;
    for (vkml_dtype dtype = 0; dtype < VKML_DTYPE_COUNT; dtype++) {
        for (uint8_t channels = 1; channels <= 4; channels++) {
            formats[count++] = (vkml_texel_format){dtype, channels, .normalized = false};
            formats[count++] = (vkml_texel_format){dtype, channels, .normalized = true};
        }
    }
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        vkml_gpu_format found = query_format(physical, vk, handle, formats[i]);
        ok = !found.uses || VKML_APPEND(arena, &physical->info.formats, found, err);
    }
    return ok;
}
