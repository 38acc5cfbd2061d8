/* Holds an image, and the way in which a kernel uses it, against a device. */
#include "runtime/device/info.h"

vkml_gpu_format vkml_gpu_find_format(const vkml_gpu_info *info, vkml_texel_format format)
{
    VKML_EACH(const vkml_gpu_format, it, &info->formats) {
        if (it->format.dtype == format.dtype && it->format.channels == format.channels &&
            it->format.normalized == format.normalized && it->format.depth == format.depth) {
            return *it;
        }
    }
    return (vkml_gpu_format){.format = format};
}

static bool fail_format(vkml_texel_format format, const char *use, vkml_error *err)
{
    return vkml_fail(err, VKML_ERR_UNSUPPORTED, VKML_NOWHERE,
                     "the device does not take the format %s for %s%s",
                     vkml_texel_format_name(format).text, use,
                     format.channels == 3 ? "; few take three channels" : "");
}

static uint32_t needed_uses(const vkml_descriptor *use, bool filtered)
{
    bool atomics = use->image_uses & VKML_IMAGE_USE_ATOMICS;
    uint32_t unstated =
        (use->image_uses & VKML_IMAGE_USE_UNSTATED_READS ? VKML_FORMAT_UNSTATED_READS : 0) |
        (use->image_uses & VKML_IMAGE_USE_UNSTATED_WRITES ? VKML_FORMAT_UNSTATED_WRITES : 0);
    switch (use->kind) {
    case VKML_DESCRIPTOR_UNIFORM_TEXEL_BUFFER:
        return VKML_FORMAT_TEXEL_BUFFER;
    case VKML_DESCRIPTOR_STORAGE_TEXEL_BUFFER:
        return VKML_FORMAT_WRITABLE_TEXEL_BUFFER | unstated |
               (atomics ? VKML_FORMAT_TEXEL_BUFFER_ATOMICS : 0);
    case VKML_DESCRIPTOR_STORAGE_IMAGE:
        return VKML_FORMAT_WRITABLE_TEXTURE | unstated |
               (atomics ? VKML_FORMAT_TEXTURE_ATOMICS : 0);
    default:
        return VKML_FORMAT_TEXTURE |
               (filtered && (use->image_uses & VKML_IMAGE_USE_SAMPLES) ? VKML_FORMAT_FILTERING : 0);
    }
}

bool vkml_gpu_check_format(const vkml_gpu_info *info, vkml_texel_format format,
                           const vkml_descriptor *use, bool filtered, vkml_error *err)
{
    static const struct {
        uint32_t use;
        const char *words;
    } uses[] = {
        {VKML_FORMAT_TEXTURE, "a texture"},
        {VKML_FORMAT_WRITABLE_TEXTURE, "a writable texture"},
        {VKML_FORMAT_TEXEL_BUFFER, "a texel buffer"},
        {VKML_FORMAT_WRITABLE_TEXEL_BUFFER, "a writable texel buffer"},
        {VKML_FORMAT_TEXTURE_ATOMICS | VKML_FORMAT_TEXEL_BUFFER_ATOMICS, "atomics"},
        {VKML_FORMAT_FILTERING, "a sampler that filters linearly"},
        {VKML_FORMAT_UNSTATED_READS, "reading, unless the kernel states it with [format]"},
        {VKML_FORMAT_UNSTATED_WRITES, "writing, unless the kernel states it with [format]"},
    };
    uint32_t lacking = needed_uses(use, filtered) & ~vkml_gpu_find_format(info, format).uses;
    for (size_t i = 0; i < VKML_COUNT(uses); i++) {
        if (lacking & uses[i].use) {
            return fail_format(format, uses[i].words, err);
        }
    }
    return true;
}

bool vkml_gpu_check_image(const vkml_gpu_info *info, const vkml_image_shape *shape, vkml_error *err)
{
    vkml_gpu_format has = vkml_gpu_find_format(info, shape->format);
    if (!(has.uses & (VKML_FORMAT_TEXTURE | VKML_FORMAT_WRITABLE_TEXTURE))) {
        return fail_format(shape->format, "a texture of this kind", err);
    }
    uint32_t extent = info->limits.image_extent[shape->kind];
    const struct {
        const char *what;
        uint32_t needed, limit;
    } rows[] = {
        {"texels across", shape->extent[0], extent},
        {"texels down", shape->extent[1], extent},
        {"texels in depth", shape->extent[2], extent},
        {"layers", shape->layers, shape->kind == VKML_IMAGE_3D ? 1 : info->limits.image_layers},
    };
    for (size_t i = 0; i < VKML_COUNT(rows); i++) {
        if (rows[i].needed > rows[i].limit) {
            return vkml_fail(err, VKML_ERR_UNSUPPORTED, VKML_NOWHERE,
                             "the texture has %u %s, and the device's limit is %u", rows[i].needed,
                             rows[i].what, rows[i].limit);
        }
    }
    if (shape->samples > 1 &&
        (shape->kind != VKML_IMAGE_2D || !(has.sample_counts & shape->samples))) {
        return vkml_fail(err, VKML_ERR_UNSUPPORTED, VKML_NOWHERE,
                         "the device has no textures of %u samples in this format", shape->samples);
    }
    return shape->stored_levels >= shape->levels || (has.uses & VKML_FORMAT_MIP_LEVELS) ||
           fail_format(shape->format, "making mip levels", err);
}
