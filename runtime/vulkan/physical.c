#include "runtime/vulkan/private/physical.h"

#include <unistd.h>

#define TYPE(name) VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##name

bool vkml_physical_has(const vkml_physical *physical, const char *feature)
{
    return vkml_device_find_feature(&physical->info, feature)->present;
}

static void query_structure(const vkml_vk *vk, VkPhysicalDevice handle, void *structure)
{
    VkPhysicalDeviceProperties2 all = {.sType = TYPE(PROPERTIES_2), .pNext = structure};
    vk->GetPhysicalDeviceProperties2(handle, &all);
}

static uint32_t count_multiprocessors(const vkml_physical *physical, const vkml_vk *vk,
                                      VkPhysicalDevice handle)
{
    if (vkml_features_offer(&physical->features, "VK_NV_shader_sm_builtins")) {
        VkPhysicalDeviceShaderSMBuiltinsPropertiesNV nvidia = {
            .sType = TYPE(SHADER_SM_BUILTINS_PROPERTIES_NV)};
        query_structure(vk, handle, &nvidia);
        return nvidia.shaderSMCount;
    }
    if (vkml_features_offer(&physical->features, "VK_AMD_shader_core_properties")) {
        VkPhysicalDeviceShaderCorePropertiesAMD amd = {.sType = TYPE(SHADER_CORE_PROPERTIES_AMD)};
        query_structure(vk, handle, &amd);
        return amd.shaderEngineCount * amd.shaderArraysPerEngineCount *
               amd.computeUnitsPerShaderArray;
    }
    if (physical->core.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU) {
        return (uint32_t)sysconf(_SC_NPROCESSORS_ONLN);
    }
    /* Typical of the kind: the figure only guides how work is split. */
    return physical->core.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU ? 32 : 8;
}

/* Making mip levels and copying depth need a queue that can also draw. */
static void choose_family(vkml_physical *physical, const vkml_vk *vk, VkPhysicalDevice handle)
{
    VkQueueFamilyProperties families[16];
    uint32_t count = VKML_COUNT(families);
    vk->GetPhysicalDeviceQueueFamilyProperties(handle, &count, families);
    for (uint32_t i = 0; i < count; i++) {
        if ((families[i].queueFlags & VK_QUEUE_COMPUTE_BIT) &&
            !(physical->family.queueFlags & VK_QUEUE_GRAPHICS_BIT)) {
            physical->family_index = i;
            physical->family = families[i];
        }
    }
}

static vkml_device_limits gather_limits(const vkml_physical *physical)
{
    const VkPhysicalDeviceLimits *limits = &physical->core.limits;
    uint64_t memory_bytes = 0;
    for (uint32_t i = 0; i < physical->memory.memoryHeapCount; i++) {
        if (physical->memory.memoryHeaps[i].flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) {
            memory_bytes = vkml_max(memory_bytes, physical->memory.memoryHeaps[i].size);
        }
    }
    return (vkml_device_limits){
        .memory_bytes = memory_bytes,
        .buffer_bytes =
            vkml_min(physical->v11.maxMemoryAllocationSize, physical->v13.maxBufferSize),
        .storage_range_bytes = limits->maxStorageBufferRange,
        .storage_alignment = limits->minStorageBufferOffsetAlignment,
        .uniform_range_bytes = limits->maxUniformBufferRange,
        .texel_count = limits->maxTexelBufferElements,
        .texel_alignment = limits->minTexelBufferOffsetAlignment,
    };
}

static const char *vendor_name(uint32_t id)
{
    static const struct {
        uint32_t id;
        const char *name;
    } vendors[] = {{0x10DE, "nvidia"},      {0x1002, "amd"},
                   {0x8086, "intel"},       {0x106B, "apple"},
                   {0x13B5, "arm"},         {0x5143, "qualcomm"},
                   {0x1010, "imagination"}, {VK_VENDOR_ID_MESA, "mesa"}};
    for (size_t i = 0; i < VKML_COUNT(vendors); i++) {
        if (vendors[i].id == id) {
            return vendors[i].name;
        }
    }
    return "other";
}

static const char *type_name(VkPhysicalDeviceType type)
{
    switch (type) {
    case VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU:
        return "discrete";
    case VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU:
        return "integrated";
    case VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU:
        return "virtual";
    default:
        return "software";
    }
}

static bool list_properties(vkml_physical *physical, vkml_arena *arena, vkml_error *err)
{
    const VkPhysicalDeviceProperties *core = &physical->core;
    vkml_device_info *info = &physical->info;
    const char *driver =
        vkml_format(arena, err, "%s %s", physical->v12.driverName, physical->v12.driverInfo);
    const char *version =
        vkml_format(arena, err, "%u.%u.%u", VK_API_VERSION_MAJOR(core->apiVersion),
                    VK_API_VERSION_MINOR(core->apiVersion), VK_API_VERSION_PATCH(core->apiVersion));
    vkml_coopmat shape = vkml_coopmats_prefer(physical, VKML_F16);
    shape.input = VKML_BF16;
    const vkml_device_property properties[] = {
        {"name", .text = info->name},
        {"vendor", .text = vendor_name(core->vendorID)},
        {"type", .text = type_name(core->deviceType)},
        {"driver", .text = driver},
        {"vulkan", .text = version},
        {"software", .number = info->software},
        {"multiprocessors", .number = vkml_max(physical->multiprocessors, 1)},
        {"memory_bytes", .number = physical->limits.memory_bytes},
        {"max_buffer_bytes", .number = physical->limits.buffer_bytes},
        {"max_binding_bytes", .number = physical->limits.storage_range_bytes},
        {"binding_alignment", .number = physical->limits.storage_alignment},
        {"shared_bytes", .number = core->limits.maxComputeSharedMemorySize},
        {"push_bytes", .number = core->limits.maxPushConstantsSize},
        {"max_threads", .number = core->limits.maxComputeWorkGroupInvocations},
        {"max_groups_x", .number = info->max_groups[0]},
        {"max_groups_y", .number = info->max_groups[1]},
        {"max_groups_z", .number = info->max_groups[2]},
        {"subgroup_size", .number = physical->v11.subgroupSize},
        {"min_subgroup_size", .number = physical->v13.minSubgroupSize},
        {"max_subgroup_size", .number = physical->v13.maxSubgroupSize},
        {"coopmat_m", .number = shape.m},
        {"coopmat_n", .number = shape.n},
        {"coopmat_k", .number = shape.k},
        {"coopmat_bf16", .number = shape.m && vkml_coopmats_offer(physical, &shape)},
    };
    bool ok = driver && version;
    for (size_t i = 0; ok && i < VKML_COUNT(properties); i++) {
        ok = VKML_APPEND(arena, &info->properties, properties[i], err);
    }
    return ok;
}

bool vkml_physical_is_old_lavapipe(const vkml_physical *physical)
{
    return physical->v12.driverID == VK_DRIVER_ID_MESA_LLVMPIPE &&
           VK_API_VERSION_MAJOR(physical->core.driverVersion) < 26;
}

static const char *find_caveat(const vkml_physical *physical)
{
    if (vkml_physical_is_old_lavapipe(physical)) {
        return "this older lavapipe ends a thread's loops after 65,535 iterations in all";
    }
    return NULL;
}

bool vkml_physical_query(vkml_physical *physical, const vkml_instance *instance, uint32_t index,
                         vkml_arena *arena, vkml_error *err)
{
    const vkml_vk *vk = &instance->vk;
    VkPhysicalDevice handle = instance->devices[index];
    *physical = (vkml_physical){.v11.sType = TYPE(VULKAN_1_1_PROPERTIES),
                                .v12.sType = TYPE(VULKAN_1_2_PROPERTIES),
                                .v13.sType = TYPE(VULKAN_1_3_PROPERTIES)};
    vk->GetPhysicalDeviceProperties(handle, &physical->core);
    vk->GetPhysicalDeviceMemoryProperties(handle, &physical->memory);
    query_structure(vk, handle, &physical->v11);
    query_structure(vk, handle, &physical->v12);
    query_structure(vk, handle, &physical->v13);
    choose_family(physical, vk, handle);
    physical->limits = gather_limits(physical);

    const uint32_t *groups = physical->core.limits.maxComputeWorkGroupCount;
    physical->info = (vkml_device_info){
        .name = vkml_format(arena, err, "%s", physical->core.deviceName),
        .software = physical->core.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU ||
                    physical->core.deviceType == VK_PHYSICAL_DEVICE_TYPE_OTHER,
        .caveat = find_caveat(physical),
        .max_groups = {groups[0], groups[1], groups[2]},
    };
    if (!physical->info.name || !vkml_features_query(&physical->features, vk, handle, err)) {
        return false;
    }
    physical->multiprocessors = count_multiprocessors(physical, vk, handle);
    return vkml_features_describe(&physical->features, arena, &physical->info, err) &&
           vkml_coopmats_query(physical, instance, index, arena, err) &&
           list_properties(physical, arena, err);
}
