#include "runtime/vulkan/private/physical.h"

#include "base/os.h"

#define TYPE(name) VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##name

static void query_structure(const vkml_vk *vk, VkPhysicalDevice handle, void *structure)
{
    VkPhysicalDeviceProperties2 all = {.sType = TYPE(PROPERTIES_2), .pNext = structure};
    vk->GetPhysicalDeviceProperties2(handle, &all);
}

static uint32_t count_multiprocessors(const vkml_physical *physical, const vkml_vk *vk,
                                      VkPhysicalDevice handle)
{
    if (vkml_gpu_supports(&physical->info, "VK_NV_shader_sm_builtins")) {
        VkPhysicalDeviceShaderSMBuiltinsPropertiesNV nvidia = {
            .sType = TYPE(SHADER_SM_BUILTINS_PROPERTIES_NV)};
        query_structure(vk, handle, &nvidia);
        return nvidia.shaderSMCount;
    }
    if (vkml_gpu_supports(&physical->info, "VK_AMD_shader_core_properties")) {
        VkPhysicalDeviceShaderCorePropertiesAMD amd = {.sType = TYPE(SHADER_CORE_PROPERTIES_AMD)};
        query_structure(vk, handle, &amd);
        return amd.shaderEngineCount * amd.shaderArraysPerEngineCount *
               amd.computeUnitsPerShaderArray;
    }
    if (physical->core.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU) {
        return (uint32_t)vkml_core_count();
    }
    /* Typical of the kind: the figure only guides how work is split. */
    return physical->core.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU ? 32 : 8;
}

/* Making mip levels and copying depth need a queue that can also draw. */
static void choose_family(vkml_physical *physical, const vkml_vk *vk, VkPhysicalDevice handle,
                          const vkml_vulkan_desc *host)
{
    VkQueueFamilyProperties families[16];
    uint32_t count = VKML_COUNT(families);
    vk->GetPhysicalDeviceQueueFamilyProperties(handle, &count, families);
    for (uint32_t i = 0; i < count; i++) {
        if ((families[i].queueFlags & VK_QUEUE_COMPUTE_BIT) &&
            (host ? i == host->queue_family
                  : !(physical->family.queueFlags & VK_QUEUE_GRAPHICS_BIT))) {
            physical->family_index = i;
            physical->family = families[i];
        }
    }
}

static vkml_gpu_limits gather_limits(const vkml_physical *physical)
{
    const VkPhysicalDeviceLimits *limits = &physical->core.limits;
    const uint32_t *size = limits->maxComputeWorkGroupSize;
    const uint32_t *count = limits->maxComputeWorkGroupCount;
    uint64_t memory_bytes = 0;
    for (uint32_t i = 0; i < physical->memory.memoryHeapCount; i++) {
        if (physical->memory.memoryHeaps[i].flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) {
            memory_bytes = vkml_max(memory_bytes, physical->memory.memoryHeaps[i].size);
        }
    }
    return (vkml_gpu_limits){
        .memory_bytes = memory_bytes,
        .buffer_bytes =
            vkml_min(physical->v11.maxMemoryAllocationSize, physical->v13.maxBufferSize),
        .storage_range_bytes = limits->maxStorageBufferRange,
        .storage_alignment = limits->minStorageBufferOffsetAlignment,
        .uniform_range_bytes = limits->maxUniformBufferRange,
        .texel_count = limits->maxTexelBufferElements,
        .texel_alignment = limits->minTexelBufferOffsetAlignment,
        .shared_bytes = limits->maxComputeSharedMemorySize,
        .push_bytes = limits->maxPushConstantsSize,
        .threads = limits->maxComputeWorkGroupInvocations,
        .group_size = {size[0], size[1], size[2]},
        .groups = {count[0], count[1], count[2]},
        .subgroup_size = physical->v11.subgroupSize,
        .min_subgroup_size = physical->v13.minSubgroupSize,
        .max_subgroup_size = physical->v13.maxSubgroupSize,
        .subgroups = (physical->v13.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT)
                         ? physical->v13.maxComputeWorkgroupSubgroups
                         : 0,
        .sets = limits->maxBoundDescriptorSets,
        .uniform_buffers = limits->maxPerStageDescriptorUniformBuffers,
        .storage_buffers = limits->maxPerStageDescriptorStorageBuffers,
        .sampled_images = limits->maxPerStageDescriptorSampledImages,
        .storage_images = limits->maxPerStageDescriptorStorageImages,
        .samplers = limits->maxPerStageDescriptorSamplers,
        .image_extent = {[VKML_IMAGE_1D] = limits->maxImageDimension1D,
                         [VKML_IMAGE_2D] = limits->maxImageDimension2D,
                         [VKML_IMAGE_3D] = limits->maxImageDimension3D,
                         [VKML_IMAGE_CUBE] = limits->maxImageDimensionCube},
        .image_layers = limits->maxImageArrayLayers,
    };
}

static vkml_gpu_type convert_type(VkPhysicalDeviceType type)
{
    switch (type) {
    case VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU:
        return VKML_GPU_DISCRETE;
    case VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU:
        return VKML_GPU_INTEGRATED;
    case VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU:
        return VKML_GPU_VIRTUAL;
    default:
        return VKML_GPU_SOFTWARE;
    }
}

/* What a kernel may need, and Vulkan counts among the properties. */
static bool name_properties(vkml_physical *physical, vkml_arena *arena, vkml_error *err)
{
    /* clang-format off */
#define OPERATION(name) {#name, physical->v11.subgroupSupportedOperations & (name)}
#define MODE(name) {#name, physical->v12.name}
#define MODES(name) MODE(name##Float16), MODE(name##Float32), MODE(name##Float64)
    /* clang-format on */
    const struct {
        const char *name;
        bool holds;
    } rows[] = {
        OPERATION(VK_SUBGROUP_FEATURE_BASIC_BIT),
        OPERATION(VK_SUBGROUP_FEATURE_VOTE_BIT),
        OPERATION(VK_SUBGROUP_FEATURE_ARITHMETIC_BIT),
        OPERATION(VK_SUBGROUP_FEATURE_BALLOT_BIT),
        OPERATION(VK_SUBGROUP_FEATURE_SHUFFLE_BIT),
        OPERATION(VK_SUBGROUP_FEATURE_SHUFFLE_RELATIVE_BIT),
        OPERATION(VK_SUBGROUP_FEATURE_CLUSTERED_BIT),
        OPERATION(VK_SUBGROUP_FEATURE_QUAD_BIT),
        OPERATION(VK_SUBGROUP_FEATURE_PARTITIONED_BIT_NV),
        MODES(shaderDenormPreserve),
        MODES(shaderDenormFlushToZero),
        MODES(shaderSignedZeroInfNanPreserve),
        MODES(shaderRoundingModeRTE),
        MODES(shaderRoundingModeRTZ),
    };
    bool ok = true;
    for (size_t i = 0; ok && i < VKML_COUNT(rows); i++) {
        ok = !rows[i].holds || VKML_APPEND(arena, &physical->info.supported, rows[i].name, err);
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
                         const vkml_vulkan_desc *host, vkml_arena *arena, vkml_error *err)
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
    choose_family(physical, vk, handle, host);

    const VkPhysicalDeviceProperties *core = &physical->core;
    vkml_gpu_info *info = &physical->info;
    *info = (vkml_gpu_info){
        .name = vkml_format(arena, err, "%s", core->deviceName),
        .driver =
            vkml_format(arena, err, "%s %s", physical->v12.driverName, physical->v12.driverInfo),
        .vulkan = vkml_format(arena, err, "%u.%u.%u", VK_API_VERSION_MAJOR(core->apiVersion),
                              VK_API_VERSION_MINOR(core->apiVersion),
                              VK_API_VERSION_PATCH(core->apiVersion)),
        .caveat = find_caveat(physical),
        .vendor_id = core->vendorID,
        .type = convert_type(core->deviceType),
        .limits = gather_limits(physical),
    };
    if (!info->name || !info->driver || !info->vulkan ||
        !vkml_features_query(&physical->features, vk, handle, err) ||
        (host && !vkml_features_limit(&physical->features, host->create_info, err)) ||
        !vkml_features_name(&physical->features, arena, &info->supported, err)) {
        return false;
    }
    info->multiprocessors = count_multiprocessors(physical, vk, handle);
    return name_properties(physical, arena, err) &&
           vkml_coopmats_query(physical, instance, index, arena, err) &&
           vkml_formats_query(physical, vk, handle, arena, err) &&
           vkml_gpu_info_derive(info, arena, err);
}
