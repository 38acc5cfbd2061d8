#include "runtime/vulkan/image.h"

#include <inttypes.h>
#include <math.h>

#include "runtime/vulkan/private/batch.h"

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

static VkFormatProperties format_properties(const vkml_device *device, vkml_texel_format format)
{
    VkFormatProperties properties = {0};
    if (vkml_vk_format(format) != VK_FORMAT_UNDEFINED) {
        device->vk->GetPhysicalDeviceFormatProperties(vkml_device_physical(device),
                                                      vkml_vk_format(format), &properties);
    }
    return properties;
}

static bool fail_format(vkml_texel_format format, const char *use, vkml_error *err)
{
    return vkml_fail(err, VKML_ERR_UNSUPPORTED, VKML_NOWHERE,
                     "the device does not take the format %s for %s%s",
                     vkml_texel_format_name(format).text, use,
                     format.channels == 3 ? "; few take three channels" : "");
}

bool vkml_device_check_format(const vkml_device *device, vkml_texel_format format,
                              vkml_descriptor_kind use, vkml_error *err)
{
    VkFormatProperties has = format_properties(device, format);
    switch (use) {
    case VKML_DESCRIPTOR_UNIFORM_TEXEL_BUFFER:
        return (has.bufferFeatures & VK_FORMAT_FEATURE_UNIFORM_TEXEL_BUFFER_BIT) ||
               fail_format(format, "a texel buffer", err);
    case VKML_DESCRIPTOR_STORAGE_TEXEL_BUFFER:
        return (has.bufferFeatures & VK_FORMAT_FEATURE_STORAGE_TEXEL_BUFFER_BIT) ||
               fail_format(format, "a writable texel buffer", err);
    case VKML_DESCRIPTOR_STORAGE_IMAGE:
        return (has.optimalTilingFeatures & VK_FORMAT_FEATURE_STORAGE_IMAGE_BIT) ||
               fail_format(format, "a writable texture", err);
    default:
        return (has.optimalTilingFeatures & VK_FORMAT_FEATURE_SAMPLED_IMAGE_BIT) ||
               fail_format(format, "a texture", err);
    }
}

/* With every use that the format allows, since any step may bind the image. */
static VkImageCreateInfo describe_image(const vkml_device *device, const vkml_image_shape *shape)
{
    static const VkImageType types[] = {[VKML_IMAGE_1D] = VK_IMAGE_TYPE_1D,
                                        [VKML_IMAGE_2D] = VK_IMAGE_TYPE_2D,
                                        [VKML_IMAGE_3D] = VK_IMAGE_TYPE_3D,
                                        [VKML_IMAGE_CUBE] = VK_IMAGE_TYPE_2D};
    VkFormatFeatureFlags has = format_properties(device, shape->format).optimalTilingFeatures;
    uint32_t samples = shape->samples ? shape->samples : 1;
    bool sampled = has & VK_FORMAT_FEATURE_SAMPLED_IMAGE_BIT;
    bool storage = (has & VK_FORMAT_FEATURE_STORAGE_IMAGE_BIT) &&
                   (device->physical.core.limits.storageImageSampleCounts & samples);
    return (VkImageCreateInfo){
        .sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
        .flags = shape->kind == VKML_IMAGE_CUBE ? VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT : 0,
        .imageType = types[shape->kind],
        .format = vkml_vk_format(shape->format),
        .extent = {shape->extent[0], shape->extent[1], shape->extent[2]},
        .mipLevels = shape->levels,
        .arrayLayers = shape->layers,
        .samples = (VkSampleCountFlagBits)samples,
        .usage = VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT |
                 (sampled ? VK_IMAGE_USAGE_SAMPLED_BIT : 0) |
                 (storage ? VK_IMAGE_USAGE_STORAGE_BIT : 0),
    };
}

static bool can_average(const vkml_device *device, vkml_texel_format format)
{
    VkFormatFeatureFlags needed = VK_FORMAT_FEATURE_BLIT_SRC_BIT | VK_FORMAT_FEATURE_BLIT_DST_BIT |
                                  VK_FORMAT_FEATURE_SAMPLED_IMAGE_FILTER_LINEAR_BIT;
    return !format.depth && (device->physical.family.queueFlags & VK_QUEUE_GRAPHICS_BIT) &&
           (format_properties(device, format).optimalTilingFeatures & needed) == needed;
}

bool vkml_device_check_image(const vkml_device *device, const vkml_image_shape *shape,
                             vkml_error *err)
{
    VkImageCreateInfo info = describe_image(device, shape);
    VkImageFormatProperties most;
    if (!(info.usage & (VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_STORAGE_BIT)) ||
        device->vk->GetPhysicalDeviceImageFormatProperties(
            vkml_device_physical(device), info.format, info.imageType, info.tiling, info.usage,
            info.flags, &most) != VK_SUCCESS) {
        return fail_format(shape->format, "a texture of this kind", err);
    }
    const struct {
        const char *what;
        uint32_t needed, limit;
    } rows[] = {
        {"texels across", info.extent.width, most.maxExtent.width},
        {"texels down", info.extent.height, most.maxExtent.height},
        {"texels in depth", info.extent.depth, most.maxExtent.depth},
        {"layers", info.arrayLayers, most.maxArrayLayers},
        {"mip levels", info.mipLevels, most.maxMipLevels},
    };
    for (size_t i = 0; i < VKML_COUNT(rows); i++) {
        if (rows[i].needed > rows[i].limit) {
            return vkml_fail(err, VKML_ERR_UNSUPPORTED, VKML_NOWHERE,
                             "the texture has %u %s, and the device's limit is %u", rows[i].needed,
                             rows[i].what, rows[i].limit);
        }
    }
    if (!(most.sampleCounts & info.samples)) {
        return vkml_fail(err, VKML_ERR_UNSUPPORTED, VKML_NOWHERE,
                         "the device has no textures of %u samples in this format", info.samples);
    }
    return shape->stored_levels >= shape->levels || can_average(device, shape->format) ||
           fail_format(shape->format, "making mip levels", err);
}

static VkImageAspectFlags aspect(const vkml_gpu_image *image)
{
    return image->shape.format.depth ? VK_IMAGE_ASPECT_DEPTH_BIT : VK_IMAGE_ASPECT_COLOR_BIT;
}

static VkImageSubresourceRange whole_image(const vkml_gpu_image *image)
{
    return (VkImageSubresourceRange){aspect(image), 0, image->shape.levels, 0, image->shape.layers};
}

static void destroy_image(void *object)
{
    vkml_gpu_image *image = object;
    image->device->vk->DestroyImageView(image->device->handle, image->view, NULL);
    image->device->vk->DestroyImage(image->device->handle, image->handle, NULL);
}

static VkResult create_view(vkml_gpu_image *image)
{
    static const VkImageViewType types[][2] = {
        [VKML_IMAGE_1D] = {VK_IMAGE_VIEW_TYPE_1D, VK_IMAGE_VIEW_TYPE_1D_ARRAY},
        [VKML_IMAGE_2D] = {VK_IMAGE_VIEW_TYPE_2D, VK_IMAGE_VIEW_TYPE_2D_ARRAY},
        [VKML_IMAGE_3D] = {VK_IMAGE_VIEW_TYPE_3D, VK_IMAGE_VIEW_TYPE_3D},
        [VKML_IMAGE_CUBE] = {VK_IMAGE_VIEW_TYPE_CUBE, VK_IMAGE_VIEW_TYPE_CUBE_ARRAY}};
    VkImageViewCreateInfo info = {.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                                  .image = image->handle,
                                  .viewType = types[image->shape.kind][image->shape.arrayed],
                                  .format = vkml_vk_format(image->shape.format),
                                  .subresourceRange = whole_image(image)};
    return image->device->vk->CreateImageView(image->device->handle, &info, NULL, &image->view);
}

vkml_gpu_image *vkml_gpu_image_create(vkml_heap *heap, const vkml_image_shape *shape,
                                      vkml_error *err)
{
    vkml_device *device = heap->device;
    vkml_gpu_image *image = VKML_NEW(heap->arena, vkml_gpu_image, 1, err);
    if (!image) {
        return NULL;
    }
    *image = (vkml_gpu_image){.device = device, .shape = *shape};
    VkImageCreateInfo info = describe_image(device, shape);
    VkResult result = device->vk->CreateImage(device->handle, &info, NULL, &image->handle);
    if (!vkml_device_succeeded(device, result, "allocate", err) ||
        !vkml_arena_defer(heap->arena, destroy_image, image, err)) {
        return NULL;
    }
    VkMemoryRequirements needs;
    device->vk->GetImageMemoryRequirements(device->handle, image->handle, &needs);
    /* An image may not share a page with a buffer. */
    needs.alignment =
        vkml_max(needs.alignment, device->physical.core.limits.bufferImageGranularity);
    needs.size = vkml_round_up(needs.size, needs.alignment);
    vkml_placement at;
    if (!vkml_heap_place(heap, needs, &at, err)) {
        return NULL;
    }
    result = device->vk->BindImageMemory(device->handle, image->handle, at.memory, at.offset_bytes);
    result = result == VK_SUCCESS ? create_view(image) : result;
    return vkml_device_succeeded(device, result, "allocate", err) ? image : NULL;
}

/* Readies the stream for a transfer between the image and, if it has a buffer, `texels`. */
static VkCommandBuffer begin_transfer(vkml_gpu_image *image, vkml_gpu_range texels, bool to_image,
                                      vkml_error *err)
{
    vkml_device *device = image->device;
    vkml_batch *batch = vkml_stream_batch(device, (vkml_batch_needs){0}, err);
    if (!batch) {
        return VK_NULL_HANDLE;
    }
    if (!image->laid_out) {
        VkImageMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                        .dstAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
                                        .newLayout = VK_IMAGE_LAYOUT_GENERAL,
                                        .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                        .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                        .image = image->handle,
                                        .subresourceRange = whole_image(image)};
        device->vk->CmdPipelineBarrier(batch->commands, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT,
                                       VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 0, NULL, 0, NULL, 1,
                                       &barrier);
        image->laid_out = true;
    }
    vkml_barriers_order(device, batch->commands, vkml_access_range(texels, !to_image),
                        vkml_access_image(image, to_image));
    return batch->commands;
}

static VkImageSubresourceLayers level_layers(const vkml_gpu_image *image, uint32_t level)
{
    return (VkImageSubresourceLayers){aspect(image), level, 0, image->shape.layers};
}

static VkExtent3D level_extent(const vkml_gpu_image *image, uint32_t level)
{
    const uint32_t *extent = image->shape.extent;
    return (VkExtent3D){(uint32_t)vkml_max(extent[0] >> level, 1),
                        (uint32_t)vkml_max(extent[1] >> level, 1),
                        (uint32_t)vkml_max(extent[2] >> level, 1)};
}

static bool copy_levels(vkml_gpu_image *image, vkml_gpu_range texels, bool to_image,
                        vkml_error *err)
{
    VkCommandBuffer commands = begin_transfer(image, texels, to_image, err);
    const vkml_image_shape *shape = &image->shape;
    VkBufferImageCopy copy = {.bufferOffset = texels.offset_bytes};
    for (uint32_t level = 0; commands && level < shape->stored_levels; level++) {
        copy.imageSubresource = level_layers(image, level);
        copy.imageExtent = level_extent(image, level);
        if (to_image) {
            image->device->vk->CmdCopyBufferToImage(commands, texels.buffer->handle, image->handle,
                                                    VK_IMAGE_LAYOUT_GENERAL, 1, &copy);
        } else {
            image->device->vk->CmdCopyImageToBuffer(
                commands, image->handle, VK_IMAGE_LAYOUT_GENERAL, texels.buffer->handle, 1, &copy);
        }
        copy.bufferOffset += (uint64_t)copy.imageExtent.width * copy.imageExtent.height *
                             copy.imageExtent.depth * shape->layers * shape->format.channels *
                             vkml_dtype_size(shape->format.dtype);
    }
    return commands;
}

static VkOffset3D far_corner(const vkml_gpu_image *image, uint32_t level)
{
    VkExtent3D extent = level_extent(image, level);
    return (VkOffset3D){(int32_t)extent.width, (int32_t)extent.height, (int32_t)extent.depth};
}

bool vkml_gpu_image_load(vkml_gpu_image *image, vkml_gpu_range texels, vkml_error *err)
{
    if (!copy_levels(image, texels, true, err)) {
        return false;
    }
    for (uint32_t level = image->shape.stored_levels; level < image->shape.levels; level++) {
        VkCommandBuffer commands = begin_transfer(image, (vkml_gpu_range){0}, true, err);
        if (!commands) {
            return false;
        }
        VkImageBlit blit = {.srcSubresource = level_layers(image, level - 1),
                            .srcOffsets[1] = far_corner(image, level - 1),
                            .dstSubresource = level_layers(image, level),
                            .dstOffsets[1] = far_corner(image, level)};
        image->device->vk->CmdBlitImage(commands, image->handle, VK_IMAGE_LAYOUT_GENERAL,
                                        image->handle, VK_IMAGE_LAYOUT_GENERAL, 1, &blit,
                                        VK_FILTER_LINEAR);
    }
    return true;
}

bool vkml_gpu_image_store(vkml_gpu_image *image, vkml_gpu_range texels, vkml_error *err)
{
    return copy_levels(image, texels, false, err);
}

static VkClearColorValue clear_value(vkml_texel_format format, const unsigned char *texel)
{
    const vkml_dtype_info *type = vkml_dtype_about(format.dtype);
    double largest = ldexp(1, 8 * type->size_bytes - type->is_signed) - 1;
    VkClearColorValue color = {0};
    for (size_t i = 0; i < format.channels; i++) {
        vkml_number value = vkml_dtype_load(format.dtype, texel + i * type->size_bytes);
        if (type->is_float || format.normalized) {
            color.float32[i] = (float)(format.normalized ? value.real / largest : value.real);
        } else {
            color.uint32[i] = (uint32_t)(value.real < 0 ? -value.magnitude : value.magnitude);
        }
    }
    return color;
}

bool vkml_gpu_image_clear(vkml_gpu_image *image, const void *texel, vkml_error *err)
{
    VkCommandBuffer commands = begin_transfer(image, (vkml_gpu_range){0}, true, err);
    if (!commands) {
        return false;
    }
    const vkml_vk *vk = image->device->vk;
    VkClearColorValue color = clear_value(image->shape.format, texel);
    VkImageSubresourceRange range = whole_image(image);
    if (image->shape.format.depth) {
        vk->CmdClearDepthStencilImage(commands, image->handle, VK_IMAGE_LAYOUT_GENERAL,
                                      &(VkClearDepthStencilValue){.depth = color.float32[0]}, 1,
                                      &range);
    } else {
        vk->CmdClearColorImage(commands, image->handle, VK_IMAGE_LAYOUT_GENERAL, &color, 1, &range);
    }
    return true;
}
