/* What a device is and can do, as plain data, and whether a kernel or an image suits it. A driver
 * or a profile fills it in; nothing here needs either. */
#ifndef VKML_RUNTIME_DEVICE_INFO_H
#define VKML_RUNTIME_DEVICE_INFO_H

#include "compiler/spirv/kernel.h"

typedef enum {
    VKML_GPU_DISCRETE,
    VKML_GPU_INTEGRATED,
    VKML_GPU_VIRTUAL,
    VKML_GPU_SOFTWARE,
} vkml_gpu_type;

typedef struct {
    uint64_t memory_bytes, buffer_bytes;
    uint64_t storage_range_bytes, storage_alignment;
    uint64_t uniform_range_bytes;
    uint64_t texel_count, texel_alignment;
    uint32_t shared_bytes, push_bytes;
    uint32_t threads, group_size[3], groups[3];
    uint32_t subgroup_size, min_subgroup_size, max_subgroup_size;
    uint32_t subgroups; /* in a group whose subgroup size is required; 0 if none can be */
    uint32_t sets, uniform_buffers, storage_buffers, sampled_images, storage_images, samplers;
    uint32_t image_extent[VKML_IMAGE_CUBE + 1], image_layers; /* the first by vkml_image_kind */
} vkml_gpu_limits;

/* What a format is good for. The first two are Vulkan's "sampled" and "storage". */
enum {
    VKML_FORMAT_TEXTURE = 1 << 0,
    VKML_FORMAT_WRITABLE_TEXTURE = 1 << 1,
    VKML_FORMAT_TEXTURE_ATOMICS = 1 << 2,
    VKML_FORMAT_FILTERING = 1 << 3,
    VKML_FORMAT_MIP_LEVELS = 1 << 4, /* the device can average them */
    VKML_FORMAT_TEXEL_BUFFER = 1 << 5,
    VKML_FORMAT_WRITABLE_TEXEL_BUFFER = 1 << 6,
    VKML_FORMAT_TEXEL_BUFFER_ATOMICS = 1 << 7,
    VKML_FORMAT_UNSTATED_READS = 1 << 8, /* by a kernel that does not state the format */
    VKML_FORMAT_UNSTATED_WRITES = 1 << 9,
};

typedef struct {
    vkml_texel_format format;
    uint32_t uses;
    uint32_t sample_counts; /* the sum of those that a 2D texture may have */
} vkml_gpu_format;

/* A line of `vkml devices`, and `device.NAME` in a job. */
typedef struct {
    const char *name; /* "subgroup_size", "coopmat_m", "vendor" */
    const char *text; /* NULL for a number */
    uint64_t number;
} vkml_gpu_property;

/* `has('NAME')` in a job. */
typedef struct {
    const char *name; /* "f16", "coopmat", "atomic_f32_add" */
    bool present;
    const char *vulkan_name; /* as in `supported` */
} vkml_gpu_feature;

typedef struct {
    const char *name, *driver;
    const char *vulkan; /* its version: "1.3.280" */
    const char *caveat; /* a known fault of this driver; or NULL */
    uint32_t vendor_id;
    vkml_gpu_type type;
    bool simulated; /* all else is then of the device that the simulator stands for */
    uint32_t multiprocessors;
    vkml_gpu_limits limits;
    /* By Vulkan's names: features and true properties ("shaderFloat16"), extensions
     * ("VK_KHR_shader_clock") and subgroup operations ("VK_SUBGROUP_FEATURE_VOTE_BIT"). */
    vkml_strings supported;
    VKML_LIST(vkml_coopmat) coopmats;
    VKML_LIST(vkml_coopmat) coopmat_units; /* shapes of which any multiple serves too */
    VKML_LIST(vkml_gpu_format) formats;

    /* vkml_gpu_info_derive works these out from the rest. */
    bool software;
    VKML_LIST(vkml_gpu_property) properties;
    VKML_LIST(vkml_gpu_feature) features; /* all that jobs can ask about, present or not */
} vkml_gpu_info;

bool vkml_gpu_info_derive(vkml_gpu_info *info, vkml_arena *arena, vkml_error *err);

/* The `vendor_id` that a job reads as this `device.vendor`; 0 for "other". */
uint32_t vkml_gpu_vendor_id(const char *name);

bool vkml_gpu_supports(const vkml_gpu_info *info, const char *vulkan_name);

/* Each is NULL for a name that vkml does not know. */
const vkml_gpu_property *vkml_gpu_find_property(const vkml_gpu_info *info, const char *name);
const vkml_gpu_feature *vkml_gpu_find_feature(const vkml_gpu_info *info, const char *name);

/* Of no use at all if the device does not list the format. */
vkml_gpu_format vkml_gpu_find_format(const vkml_gpu_info *info, vkml_texel_format format);

/* Adds what a kernel needs of a device, by Vulkan's names: features, as "shaderFloat16", and the
 * extensions beyond Vulkan 1.3 that bring them. */
bool vkml_kernel_list_needs(vkml_arena *arena, const vkml_kernel *kernel, vkml_strings *names,
                            vkml_strings *extensions, vkml_error *err);

/* Holds a kernel against the features and limits. Each of its unbounded arrays gets
 * `unbounded_count` descriptors. The error is VKML_ERR_UNSUPPORTED (VKML_ERR_INPUT if no device
 * would do), has no place, and reads on from the kernel's name: "needs ...". */
bool vkml_gpu_check_kernel(const vkml_gpu_info *info, const vkml_kernel *kernel,
                           uint32_t unbounded_count, vkml_error *err);

/* The size of the subgroups in which a kernel that has passed its check runs. */
uint32_t vkml_gpu_subgroup_size(const vkml_gpu_info *info, const vkml_kernel *kernel);

/* Adds that size to the error of a mismatch, if the kernel uses subgroups; and is false if not. */
bool vkml_gpu_mention_subgroups(const vkml_gpu_info *info, const vkml_kernel *kernel,
                                vkml_error *err);

typedef struct {
    vkml_image_kind kind;
    bool arrayed;
    vkml_texel_format format;
    uint32_t extent[3], layers, levels, samples;
    uint32_t stored_levels; /* those that a buffer holds; the rest are averaged from them */
} vkml_image_shape;

typedef enum {
    VKML_ADDRESS_REPEAT,
    VKML_ADDRESS_MIRROR,
    VKML_ADDRESS_CLAMP,
    VKML_ADDRESS_BORDER, /* zeros */
} vkml_address_mode;

typedef struct {
    bool nearest;
    vkml_address_mode address;
    bool compare_less;
} vkml_sampler_desc;

/* Their errors are VKML_ERR_UNSUPPORTED, and have no place. `filtered` says that the dispatch has
 * no sampler that takes the nearest texel. */
bool vkml_gpu_check_image(const vkml_gpu_info *info, const vkml_image_shape *shape,
                          vkml_error *err);
bool vkml_gpu_check_format(const vkml_gpu_info *info, vkml_texel_format format,
                           const vkml_descriptor *use, bool filtered, vkml_error *err);

#endif
