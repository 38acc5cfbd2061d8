/* The textures that an input line can ask for, and what they hold. */
#ifndef VKML_RUNTIME_DIRECTIVES_TEXTURE_H
#define VKML_RUNTIME_DIRECTIVES_TEXTURE_H

#include "runtime/plan/commands.h"

typedef enum {
    VKML_CONTENT_ONE,
    VKML_CONTENT_ZERO,
    VKML_CONTENT_CHESSBOARD,
    VKML_CONTENT_GRADIENT,
} vkml_texture_content;

typedef struct {
    vkml_image_kind kind;
    uint32_t size;         /* in every dimension */
    uint32_t array_length; /* an array only if above 1 */
    uint32_t levels;       /* 0 for all */
    uint32_t samples;
    vkml_texture_content content;
} vkml_texture_options;

/* All but `texels.buffer`. A format that is not stated is RGBA8Unorm, and a size that overflows is
 * UINT64_MAX. `options->size` is at least 1. */
vkml_image_desc vkml_texture_describe(const vkml_texture_options *options,
                                      vkml_texel_format format);

/* Writes `image->texels.size_bytes` bytes. */
void vkml_texture_fill(const vkml_image_desc *image, vkml_texture_content content, void *texels);

#endif
