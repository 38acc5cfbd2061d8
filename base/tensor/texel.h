/* What images are made of, in terms that need no graphics API. */
#ifndef VKML_BASE_TENSOR_TEXEL_H
#define VKML_BASE_TENSOR_TEXEL_H

#include "base/tensor/dtype.h"

/* Zero is "not stated". */
typedef struct {
    vkml_dtype dtype;
    uint8_t channels; /* 1 to 4, in the order R, G, B, A */
    bool normalized;  /* integers that a kernel sees as 0..1, or -1..1 if signed */
    bool depth;
} vkml_texel_format;

/* Takes, in any letter case, the names of shading languages ("rgba8", "r32f", "rg16ui",
 * "rgba8_snorm") and of graphics APIs ("RGBA8Unorm", "R32Float", "RG16Sint", "D32Float"). */
bool vkml_texel_format_parse(const char *name, vkml_texel_format *format);

/* The shading languages' name. */
vkml_digits vkml_texel_format_name(vkml_texel_format format);

typedef enum {
    VKML_IMAGE_1D,
    VKML_IMAGE_2D,
    VKML_IMAGE_3D,
    VKML_IMAGE_CUBE
} vkml_image_kind;

#endif
