#include "runtime/device/info.h"

#include <string.h>

#include "base/text.h"
#include "runtime/device/needs.h"

static const struct {
    uint32_t id;
    const char *name;
} vendors[] = {{0x10DE, "nvidia"},      {0x1002, "amd"},  {0x8086, "intel"},
               {0x106B, "apple"},       {0x13B5, "arm"},  {0x5143, "qualcomm"},
               {0x1010, "imagination"}, {0x10005, "mesa"}};

uint32_t vkml_gpu_vendor_id(const char *name)
{
    for (size_t i = 0; i < VKML_COUNT(vendors); i++) {
        if (strcmp(vendors[i].name, name) == 0) {
            return vendors[i].id;
        }
    }
    return 0;
}

static const char *vendor_name(uint32_t id)
{
    for (size_t i = 0; i < VKML_COUNT(vendors); i++) {
        if (vendors[i].id == id) {
            return vendors[i].name;
        }
    }
    return "other";
}

static bool list_properties(vkml_gpu_info *info, vkml_arena *arena, vkml_error *err)
{
    static const char *const types[] = {[VKML_GPU_DISCRETE] = "discrete",
                                        [VKML_GPU_INTEGRATED] = "integrated",
                                        [VKML_GPU_VIRTUAL] = "virtual",
                                        [VKML_GPU_SOFTWARE] = "software"};
    const vkml_gpu_limits *limits = &info->limits;
    vkml_coopmat shape = vkml_coopmats_prefer(info, VKML_F16);
    shape.input = VKML_BF16;
    const vkml_gpu_property properties[] = {
        {"name", .text = info->name},
        {"vendor", .text = vendor_name(info->vendor_id)},
        {"type", .text = types[info->type]},
        {"driver", .text = info->driver},
        {"vulkan", .text = info->vulkan},
        {"software", .number = info->software},
        {"multiprocessors", .number = vkml_max(info->multiprocessors, 1)},
        {"memory_bytes", .number = limits->memory_bytes},
        {"max_buffer_bytes", .number = limits->buffer_bytes},
        {"max_binding_bytes", .number = limits->storage_range_bytes},
        {"binding_alignment", .number = limits->storage_alignment},
        {"shared_bytes", .number = limits->shared_bytes},
        {"push_bytes", .number = limits->push_bytes},
        {"max_threads", .number = limits->threads},
        {"max_groups_x", .number = limits->groups[0]},
        {"max_groups_y", .number = limits->groups[1]},
        {"max_groups_z", .number = limits->groups[2]},
        {"subgroup_size", .number = limits->subgroup_size},
        {"min_subgroup_size", .number = limits->min_subgroup_size},
        {"max_subgroup_size", .number = limits->max_subgroup_size},
        {"coopmat_m", .number = shape.m},
        {"coopmat_n", .number = shape.n},
        {"coopmat_k", .number = shape.k},
        {"coopmat_bf16", .number = shape.m && vkml_coopmats_offer(info, &shape)},
    };
    bool ok = true;
    for (size_t i = 0; ok && i < VKML_COUNT(properties); i++) {
        ok = VKML_APPEND(arena, &info->properties, properties[i], err);
    }
    return ok;
}

bool vkml_gpu_info_derive(vkml_gpu_info *info, vkml_arena *arena, vkml_error *err)
{
    info->software = info->type == VKML_GPU_SOFTWARE;
    return vkml_features_list(info, arena, err) && list_properties(info, arena, err);
}

bool vkml_gpu_supports(const vkml_gpu_info *info, const char *vulkan_name)
{
    return vkml_strings_contain(&info->supported, vulkan_name);
}

const vkml_gpu_property *vkml_gpu_find_property(const vkml_gpu_info *info, const char *name)
{
    VKML_EACH(const vkml_gpu_property, property, &info->properties) {
        if (strcmp(property->name, name) == 0) {
            return property;
        }
    }
    return NULL;
}

const vkml_gpu_feature *vkml_gpu_find_feature(const vkml_gpu_info *info, const char *name)
{
    VKML_EACH(const vkml_gpu_feature, feature, &info->features) {
        if (strcmp(feature->name, name) == 0) {
            return feature;
        }
    }
    return NULL;
}
