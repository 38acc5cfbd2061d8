/* The contents of the textures that an input can ask for. */
#include <math.h>
#include <string.h>

#include "base/tensor/tensor.h"
#include "runtime/directives/inputs/inputs.h"

/* Contents are worked out as bytes, in which this stands for 1.0, or 1 in an integer format. */
enum {
    FULL = 255
};

static uint32_t level_extent(const vkml_image_desc *image, size_t axis, uint32_t level)
{
    return (uint32_t)vkml_max(1, image->extent[axis] >> level);
}

static uint64_t size_of_levels(const vkml_image_desc *image)
{
    uint64_t size_bytes = 0;
    for (uint32_t level = 0; level < image->levels; level++) {
        vkml_shape bytes = {6,
                            {level_extent(image, 0, level), level_extent(image, 1, level),
                             level_extent(image, 2, level), image->layers, image->format.channels,
                             vkml_dtype_size(image->format.dtype)}};
        if (!vkml_add(size_bytes, vkml_shape_count(&bytes), &size_bytes)) {
            return UINT64_MAX;
        }
    }
    return size_bytes;
}

vkml_image_desc vkml_texture_describe(const vkml_texture_options *options, vkml_texel_format format)
{
    static const vkml_texel_format rgba8 = {.dtype = VKML_U8, .channels = 4, .normalized = true};
    vkml_image_kind kind = options->kind;
    uint32_t size = options->size;
    uint32_t all_levels = options->samples > 1 ? 1 : 32 - (uint32_t)__builtin_clz(size);
    vkml_image_desc image = {
        .kind = kind,
        .arrayed = options->array_length > 1 && kind != VKML_IMAGE_3D,
        .format = format.channels ? format : rgba8,
        .extent = {size, kind == VKML_IMAGE_1D ? 1 : size, kind == VKML_IMAGE_3D ? size : 1},
        .levels = options->levels && options->levels < all_levels ? options->levels : all_levels,
        .samples = options->samples,
    };
    uint64_t layers =
        (image.arrayed ? options->array_length : UINT64_C(1)) * (kind == VKML_IMAGE_CUBE ? 6 : 1);
    image.layers = (uint32_t)vkml_min(layers, UINT32_MAX);
    image.stored_levels = image.levels;
    image.texels.size_bytes = size_of_levels(&image);
    return image;
}

static uint32_t channel_byte(vkml_texture_content content, const uint32_t at[3], uint32_t size,
                             size_t channel)
{
    if (content == VKML_CONTENT_GRADIENT && channel < 3) {
        return size > 1 ? (uint32_t)((uint64_t)FULL * at[channel] / (size - 1)) : 0;
    }
    if (content == VKML_CONTENT_CHESSBOARD) {
        bool light = (at[0] < size / 2) ^ (at[1] < size / 2) ^ (at[2] < size / 2);
        return light || channel == 3 ? FULL : 128;
    }
    return content == VKML_CONTENT_ZERO ? 0 : FULL;
}

/* Each byte as the format stores it. */
typedef struct {
    uint64_t values[FULL + 1];
} palette;

static palette palette_of(vkml_texel_format format)
{
    const vkml_dtype_info *about = vkml_dtype_about(format.dtype);
    double largest = ldexp(1, 8 * about->size_bytes - about->is_signed) - 1;
    palette colors = {0};
    for (size_t byte = 0; byte <= FULL; byte++) {
        double unit = (float)byte / FULL;
        double value = about->is_float     ? unit
                       : format.normalized ? round(unit * largest)
                                           : floor(unit);
        vkml_dtype_store(format.dtype, vkml_number_from_double(value), &colors.values[byte]);
    }
    return colors;
}

/* Returns the end of what it wrote. */
static unsigned char *fill_layer(const vkml_image_desc *image, uint32_t level,
                                 vkml_texture_content content, const palette *colors,
                                 unsigned char *out)
{
    uint32_t size = level_extent(image, 0, level), height = level_extent(image, 1, level);
    uint64_t count = (uint64_t)size * height * level_extent(image, 2, level);
    size_t value_bytes = vkml_dtype_size(image->format.dtype);
    bool whole = !image->format.normalized && !vkml_dtype_about(image->format.dtype)->is_float;
    for (uint64_t i = 0; i < count; i++) {
        uint32_t at[3] = {(uint32_t)(i % size), (uint32_t)(i / size % height),
                          (uint32_t)(i / size / height)};
        for (size_t channel = 0; channel < image->format.channels; channel++) {
            /* The dark squares of an integer chessboard are dark in their alpha too. */
            size_t like = whole && content == VKML_CONTENT_CHESSBOARD ? 0 : channel;
            out = mempcpy(out, &colors->values[channel_byte(content, at, size, like)], value_bytes);
        }
    }
    return out;
}

void vkml_texture_fill(const vkml_image_desc *image, vkml_texture_content content, void *texels)
{
    palette colors = palette_of(image->format);
    unsigned char *out = texels;
    for (uint32_t level = 0; level < image->levels; level++) {
        const unsigned char *first = out;
        out = fill_layer(image, level, content, &colors, out);
        size_t layer_bytes = (size_t)(out - first);
        for (uint32_t layer = 1; layer < image->layers; layer++) {
            out = mempcpy(out, first, layer_bytes);
        }
    }
}
