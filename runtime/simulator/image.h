/* Textures, texel buffers and samplers, as the chapter "Image Operations" of the Vulkan
 * specification has them. Filtering is exact, where a GPU keeps about eight bits of each weight. */
#ifndef VKML_RUNTIME_SIMULATOR_IMAGE_H
#define VKML_RUNTIME_SIMULATOR_IMAGE_H

#include "runtime/device/info.h"
#include "runtime/simulator/interpreter.h"

/* Its texels are dense: sample, x, y, z and layer, from the fastest; and then level after level.
 * Each count is at least 1, but for the width of an empty texel buffer. */
struct vkml_sim_image {
    vkml_image_shape shape;
};

struct vkml_sim_sampler {
    vkml_sampler_desc desc;
};

enum {
    VKML_SIM_MAX_TEXEL_BYTES = 32
};

uint32_t vkml_sim_image_texel_bytes(const vkml_sim_image *image);

/* The size of the first `levels` levels. */
uint64_t vkml_sim_image_bytes(const vkml_sim_image *image, uint32_t levels);

/* `at` is as SPIR-V gives it: the coordinates, and then the layer or face. False if that is out of
 * bounds. */
bool vkml_sim_image_locate(const vkml_sim_image *image, const int32_t at[4], int32_t level,
                           int32_t sample, uint64_t *offset_bytes);

/* `value` comes with its dtype, and gets four components. */
void vkml_sim_image_unpack(const vkml_sim_image *image, const uint8_t *texel,
                           vkml_sim_value *value);
void vkml_sim_image_pack(const vkml_sim_image *image, const vkml_sim_value *value, uint8_t *texel);

typedef struct {
    uint32_t size[4]; /* as OpImageQuerySizeLod gives them; zeros for a level that is not there */
    uint32_t levels, samples;
} vkml_sim_image_extent;

vkml_sim_image_extent vkml_sim_image_measure(const vkml_sim_image *image, int32_t level);

typedef struct {
    double at[4]; /* the coordinates or a cube's direction, and then the layer */
    double level, min_level;
    double dx[3], dy[3];   /* with `has_gradients`, in place of `level` */
    double reference;      /* if it `compares` */
    int32_t offsets[4][3]; /* the first alone, unless it `has_four_offsets` */
    bool has_gradients, compares, gathers, has_four_offsets;
    uint32_t component; /* that it gathers */
} vkml_sim_lookup;

/* A NULL sampler is the zeroed one. `value` comes with its dtype, and gets four components. */
void vkml_sim_image_sample(const vkml_sim_image *image, const vkml_sim_sampler *sampler,
                           const uint8_t *texels, const vkml_sim_lookup *lookup,
                           vkml_sim_value *value);

/* Makes each level past the stored ones from the one before, as a linear blit does. */
void vkml_sim_image_average(const vkml_sim_image *image, uint8_t *texels);

#endif
