/* Images on an open device. They belong to an arena, as buffers do. */
#ifndef VKML_RUNTIME_VULKAN_IMAGE_H
#define VKML_RUNTIME_VULKAN_IMAGE_H

#include "runtime/vulkan/memory.h"

typedef struct vkml_gpu_image vkml_gpu_image;

typedef struct {
    vkml_image_kind kind;
    bool arrayed;
    vkml_texel_format format;
    uint32_t extent[3], layers, levels, samples;
    uint32_t stored_levels; /* those that a buffer holds; the rest are averaged from them */
} vkml_image_shape;

/* These need no open device. Their errors are VKML_ERR_UNSUPPORTED, and have no place. */
bool vkml_device_check_image(const vkml_device *device, const vkml_image_shape *shape,
                             vkml_error *err);
bool vkml_device_check_format(const vkml_device *device, vkml_texel_format format,
                              vkml_descriptor_kind use, vkml_error *err);

/* The shape must have passed its check. */
vkml_gpu_image *vkml_gpu_image_create(vkml_heap *heap, const vkml_image_shape *shape,
                                      vkml_error *err);

/* These record commands, as stream.h does. `texels` is dense, level after level. */
bool vkml_gpu_image_load(vkml_gpu_image *image, vkml_gpu_range texels, vkml_error *err);
bool vkml_gpu_image_store(vkml_gpu_image *image, vkml_gpu_range texels, vkml_error *err);

/* Sets every sample to one texel: the only way to fill a multisampled image. */
bool vkml_gpu_image_clear(vkml_gpu_image *image, const void *texel, vkml_error *err);

#endif
