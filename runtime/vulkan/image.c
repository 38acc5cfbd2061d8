/* Images, and the stream's commands that fill and read them. */
#include <math.h>

#include "runtime/vulkan/private/batch.h"

/* With every use that the format allows, since any step may bind the image. */
static VkImageCreateInfo describe_image(const vkml_vk_device *device, const vkml_image_shape *shape)
{
    static const VkImageType types[] = {[VKML_IMAGE_1D] = VK_IMAGE_TYPE_1D,
                                        [VKML_IMAGE_2D] = VK_IMAGE_TYPE_2D,
                                        [VKML_IMAGE_3D] = VK_IMAGE_TYPE_3D,
                                        [VKML_IMAGE_CUBE] = VK_IMAGE_TYPE_2D};
    uint32_t uses = vkml_gpu_find_format(&device->physical.info, shape->format).uses;
    uint32_t samples = shape->samples ? shape->samples : 1;
    bool sampled = uses & VKML_FORMAT_TEXTURE;
    bool storage = (uses & VKML_FORMAT_WRITABLE_TEXTURE) &&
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

/* Only the driver knows of the odd kind that a format does not come in, such as depth in 3D. */
static bool check_kind(const vkml_vk_device *device, const VkImageCreateInfo *info,
                       vkml_texel_format format, vkml_error *err)
{
    VkImageFormatProperties most;
    VkResult result = device->vk->GetPhysicalDeviceImageFormatProperties(
        vkml_vk_device_physical(device), info->format, info->imageType, info->tiling, info->usage,
        info->flags, &most);
    return (result == VK_SUCCESS && (most.sampleCounts & info->samples) &&
            info->mipLevels <= most.maxMipLevels && info->arrayLayers <= most.maxArrayLayers) ||
           vkml_fail(err, VKML_ERR_UNSUPPORTED, VKML_NOWHERE,
                     "the device has no texture of this kind in the format %s",
                     vkml_texel_format_name(format).text);
}

static VkImageAspectFlags aspect(const vkml_vk_image *image)
{
    return image->base.shape.format.depth ? VK_IMAGE_ASPECT_DEPTH_BIT : VK_IMAGE_ASPECT_COLOR_BIT;
}

static VkImageSubresourceRange whole_image(const vkml_vk_image *image)
{
    return (VkImageSubresourceRange){aspect(image), 0, image->base.shape.levels, 0,
                                     image->base.shape.layers};
}

static void destroy_image(void *object)
{
    vkml_vk_image *image = object;
    image->device->vk->DestroyImageView(image->device->handle, image->view, NULL);
    image->device->vk->DestroyImage(image->device->handle, image->handle, NULL);
}

static VkResult create_view(vkml_vk_image *image)
{
    static const VkImageViewType types[][2] = {
        [VKML_IMAGE_1D] = {VK_IMAGE_VIEW_TYPE_1D, VK_IMAGE_VIEW_TYPE_1D_ARRAY},
        [VKML_IMAGE_2D] = {VK_IMAGE_VIEW_TYPE_2D, VK_IMAGE_VIEW_TYPE_2D_ARRAY},
        [VKML_IMAGE_3D] = {VK_IMAGE_VIEW_TYPE_3D, VK_IMAGE_VIEW_TYPE_3D},
        [VKML_IMAGE_CUBE] = {VK_IMAGE_VIEW_TYPE_CUBE, VK_IMAGE_VIEW_TYPE_CUBE_ARRAY}};
    VkImageViewCreateInfo info = {.sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
                                  .image = image->handle,
                                  .viewType =
                                      types[image->base.shape.kind][image->base.shape.arrayed],
                                  .format = vkml_vk_format(image->base.shape.format),
                                  .subresourceRange = whole_image(image)};
    return image->device->vk->CreateImageView(image->device->handle, &info, NULL, &image->view);
}

vkml_gpu_image *vkml_vk_create_image(vkml_gpu *gpu, vkml_arena *arena,
                                     const vkml_image_shape *shape, vkml_error *err)
{
    vkml_vk_device *device = vkml_vk_device_of(gpu);
    VkImageCreateInfo info = describe_image(device, shape);
    vkml_vk_image *image = VKML_NEW(arena, vkml_vk_image, 1, err);
    if (!image || !check_kind(device, &info, shape->format, err)) {
        return NULL;
    }
    *image =
        (vkml_vk_image){.base = {gpu, *shape}, .device = device, .id = vkml_vk_next_id(device)};
    VkResult result = device->vk->CreateImage(device->handle, &info, NULL, &image->handle);
    if (!vkml_vk_device_succeeded(device, result, "allocate", err) ||
        !vkml_arena_defer(arena, destroy_image, image, err)) {
        return NULL;
    }
    VkMemoryRequirements needs;
    device->vk->GetImageMemoryRequirements(device->handle, image->handle, &needs);
    /* An image may not share a page with a buffer. */
    needs.alignment =
        vkml_max(needs.alignment, device->physical.core.limits.bufferImageGranularity);
    needs.size = vkml_round_up(needs.size, needs.alignment);
    const vkml_placement *at = vkml_memory_place(device, arena, needs, VKML_MEMORY_DEVICE, err);
    if (!at) {
        return NULL;
    }
    result =
        device->vk->BindImageMemory(device->handle, image->handle, at->memory, at->offset_bytes);
    result = result == VK_SUCCESS ? create_view(image) : result;
    return vkml_vk_device_succeeded(device, result, "allocate", err) ? &image->base : NULL;
}

/* Readies the stream for a transfer between the image and, if it has a buffer, `texels`. */
static VkCommandBuffer begin_transfer(vkml_vk_image *image, vkml_gpu_range texels, bool to_image,
                                      vkml_error *err)
{
    vkml_vk_device *device = image->device;
    vkml_batch *batch = vkml_stream_batch(device, vkml_transfer_needs(texels.size_bytes), err);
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

static VkImageSubresourceLayers level_layers(const vkml_vk_image *image, uint32_t level)
{
    return (VkImageSubresourceLayers){aspect(image), level, 0, image->base.shape.layers};
}

static VkExtent3D level_extent(const vkml_vk_image *image, uint32_t level)
{
    const uint32_t *extent = image->base.shape.extent;
    return (VkExtent3D){(uint32_t)vkml_max(extent[0] >> level, 1),
                        (uint32_t)vkml_max(extent[1] >> level, 1),
                        (uint32_t)vkml_max(extent[2] >> level, 1)};
}

static bool copy_levels(vkml_vk_image *image, vkml_gpu_range texels, bool to_image, vkml_error *err)
{
    VkCommandBuffer commands = begin_transfer(image, texels, to_image, err);
    const vkml_image_shape *shape = &image->base.shape;
    VkBufferImageCopy copy = {.bufferOffset = vkml_vk_offset(texels)};
    for (uint32_t level = 0; commands && level < shape->stored_levels; level++) {
        copy.imageSubresource = level_layers(image, level);
        copy.imageExtent = level_extent(image, level);
        if (to_image) {
            image->device->vk->CmdCopyBufferToImage(commands, vkml_vk_handle(texels), image->handle,
                                                    VK_IMAGE_LAYOUT_GENERAL, 1, &copy);
        } else {
            image->device->vk->CmdCopyImageToBuffer(
                commands, image->handle, VK_IMAGE_LAYOUT_GENERAL, vkml_vk_handle(texels), 1, &copy);
        }
        copy.bufferOffset += (uint64_t)copy.imageExtent.width * copy.imageExtent.height *
                             copy.imageExtent.depth * shape->layers * shape->format.channels *
                             vkml_dtype_size(shape->format.dtype);
    }
    return commands;
}

static VkOffset3D far_corner(const vkml_vk_image *image, uint32_t level)
{
    VkExtent3D extent = level_extent(image, level);
    return (VkOffset3D){(int32_t)extent.width, (int32_t)extent.height, (int32_t)extent.depth};
}

bool vkml_vk_load_image(vkml_gpu_image *base, vkml_gpu_range texels, vkml_error *err)
{
    vkml_vk_image *image = vkml_vk_image_of(base);
    if (!copy_levels(image, texels, true, err)) {
        return false;
    }
    for (uint32_t level = image->base.shape.stored_levels; level < image->base.shape.levels;
         level++) {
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

bool vkml_vk_store_image(vkml_gpu_image *image, vkml_gpu_range texels, vkml_error *err)
{
    return copy_levels(vkml_vk_image_of(image), texels, false, err);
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

bool vkml_vk_clear_image(vkml_gpu_image *base, const void *texel, vkml_error *err)
{
    vkml_vk_image *image = vkml_vk_image_of(base);
    VkCommandBuffer commands = begin_transfer(image, (vkml_gpu_range){0}, true, err);
    if (!commands) {
        return false;
    }
    const vkml_vk *vk = image->device->vk;
    VkClearColorValue color = clear_value(image->base.shape.format, texel);
    VkImageSubresourceRange range = whole_image(image);
    if (image->base.shape.format.depth) {
        vk->CmdClearDepthStencilImage(commands, image->handle, VK_IMAGE_LAYOUT_GENERAL,
                                      &(VkClearDepthStencilValue){.depth = color.float32[0]}, 1,
                                      &range);
    } else {
        vk->CmdClearColorImage(commands, image->handle, VK_IMAGE_LAYOUT_GENERAL, &color, 1, &range);
    }
    return true;
}
