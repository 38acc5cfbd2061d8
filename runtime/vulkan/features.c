#include "runtime/vulkan/private/features.h"

#include <string.h>

#include "runtime/vulkan/private/instance.h"

/* What is newer than Vulkan 1.3.239 goes by its number, so that older headers serve. */

typedef enum {
    V10,
    V11,
    V12,
    V13,
    ROBUSTNESS,
    MUTABLE,
    EXECUTABLES,
    ATOMIC_FLOAT,
    ATOMIC_FLOAT2,
    ATOMIC_HALF_VECTOR,
    ATOMIC_IMAGE,
    CLOCK,
    COOPMAT,
    COOPMAT2,
    COOPVEC,
    BFLOAT16,
    FLOAT8,
    DERIVATIVES,
    ROTATE,
    QUAD_CONTROL,
    REPLICATED,
    UNTYPED,
    FLOAT_CONTROLS2,
    EXPECT_ASSUME,
    EXPLICIT_LAYOUT,
    FOOTPRINT,
    SM_BUILTINS,
    ACCELERATION,
    RAY_QUERY,
    RAY_TRACING,
    BARYCENTRICS,
    SHADING_RATE,
    MESH,
    FIRST_UNNAMED
} group_id;

typedef enum {
    ALWAYS,
    FOR_RAY_QUERY,
    NEVER, /* only reported */
} enabling;

#define TYPE(name) VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##name

static const struct {
    const char *extension;
    uint32_t type; /* of its feature structure; 0 if it has none */
    enabling when;
} groups[] = {
    [V10] = {.type = TYPE(FEATURES_2)},
    [V11] = {.type = TYPE(VULKAN_1_1_FEATURES)},
    [V12] = {.type = TYPE(VULKAN_1_2_FEATURES)},
    [V13] = {.type = TYPE(VULKAN_1_3_FEATURES)},
    [ROBUSTNESS] = {"VK_EXT_robustness2", .type = TYPE(ROBUSTNESS_2_FEATURES_EXT)},
    [MUTABLE] = {"VK_EXT_mutable_descriptor_type",
                 .type = TYPE(MUTABLE_DESCRIPTOR_TYPE_FEATURES_EXT)},
    [EXECUTABLES] = {"VK_KHR_pipeline_executable_properties",
                     .type = TYPE(PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR)},
    [ATOMIC_FLOAT] = {"VK_EXT_shader_atomic_float", .type = TYPE(SHADER_ATOMIC_FLOAT_FEATURES_EXT)},
    [ATOMIC_FLOAT2] = {"VK_EXT_shader_atomic_float2",
                       .type = TYPE(SHADER_ATOMIC_FLOAT_2_FEATURES_EXT)},
    [ATOMIC_HALF_VECTOR] = {"VK_NV_shader_atomic_float16_vector", .type = 1000563000},
    [ATOMIC_IMAGE] = {"VK_EXT_shader_image_atomic_int64",
                      .type = TYPE(SHADER_IMAGE_ATOMIC_INT64_FEATURES_EXT)},
    [CLOCK] = {"VK_KHR_shader_clock", .type = TYPE(SHADER_CLOCK_FEATURES_KHR)},
    [COOPMAT] = {"VK_KHR_cooperative_matrix", .type = 1000506000},
    [COOPMAT2] = {"VK_NV_cooperative_matrix2", .type = 1000593000},
    [COOPVEC] = {"VK_NV_cooperative_vector", .type = 1000491000},
    [BFLOAT16] = {"VK_KHR_shader_bfloat16", .type = 1000141000},
    [FLOAT8] = {"VK_EXT_shader_float8", .type = 1000567000},
    [DERIVATIVES] = {"VK_KHR_compute_shader_derivatives", .type = 1000201000},
    [ROTATE] = {"VK_KHR_shader_subgroup_rotate", .type = 1000416000},
    [QUAD_CONTROL] = {"VK_KHR_shader_quad_control", .type = 1000235000},
    [REPLICATED] = {"VK_EXT_shader_replicated_composites", .type = 1000564000},
    [UNTYPED] = {"VK_KHR_shader_untyped_pointers", .type = 1000387000},
    [FLOAT_CONTROLS2] = {"VK_KHR_shader_float_controls2", .type = 1000528000},
    [EXPECT_ASSUME] = {"VK_KHR_shader_expect_assume", .type = 1000544000},
    [EXPLICIT_LAYOUT] = {"VK_KHR_workgroup_memory_explicit_layout",
                         .type = TYPE(WORKGROUP_MEMORY_EXPLICIT_LAYOUT_FEATURES_KHR)},
    [FOOTPRINT] = {"VK_NV_shader_image_footprint",
                   .type = TYPE(SHADER_IMAGE_FOOTPRINT_FEATURES_NV)},
    [SM_BUILTINS] = {"VK_NV_shader_sm_builtins", .type = TYPE(SHADER_SM_BUILTINS_FEATURES_NV)},
    [ACCELERATION] = {"VK_KHR_acceleration_structure",
                      .type = TYPE(ACCELERATION_STRUCTURE_FEATURES_KHR), FOR_RAY_QUERY},
    [RAY_QUERY] = {"VK_KHR_ray_query", .type = TYPE(RAY_QUERY_FEATURES_KHR), FOR_RAY_QUERY},
    [RAY_TRACING] = {"VK_KHR_ray_tracing_pipeline", .type = TYPE(RAY_TRACING_PIPELINE_FEATURES_KHR),
                     FOR_RAY_QUERY},
    [BARYCENTRICS] = {"VK_KHR_fragment_shader_barycentric",
                      .type = TYPE(FRAGMENT_SHADER_BARYCENTRIC_FEATURES_KHR), NEVER},
    [SHADING_RATE] = {"VK_KHR_fragment_shading_rate",
                      .type = TYPE(FRAGMENT_SHADING_RATE_FEATURES_KHR), NEVER},
    [MESH] = {"VK_EXT_mesh_shader", .type = TYPE(MESH_SHADER_FEATURES_EXT), NEVER},
    [FIRST_UNNAMED] = {"VK_KHR_deferred_host_operations", .when = FOR_RAY_QUERY},
    /* Without it % is undefined for a negative integer, and NVIDIA takes that as unsigned. */
    {"VK_KHR_maintenance8", .type = 1000574000},
    {"VK_KHR_shader_maximal_reconvergence", .type = 1000434000},
    {"VK_KHR_shader_relaxed_extended_instruction", .type = 1000558000},
    {"VK_KHR_shader_subgroup_uniform_control_flow",
     .type = TYPE(SHADER_SUBGROUP_UNIFORM_CONTROL_FLOW_FEATURES_KHR)},
    {"VK_GOOGLE_decorate_string", .when = ALWAYS},
    {"VK_GOOGLE_hlsl_functionality1", .when = ALWAYS},
    {"VK_GOOGLE_user_type", .when = ALWAYS},
    {"VK_NV_compute_shader_derivatives", .when = ALWAYS},
    {"VK_NV_shader_subgroup_partitioned", .when = ALWAYS},
    {"VK_KHR_portability_subset", .type = 1000163000},
    {"VK_AMD_shader_core_properties", .when = NEVER},
};
_Static_assert(VKML_COUNT(groups) <= VKML_MAX_FEATURE_GROUPS, "each group needs its flags");

typedef struct {
    group_id group;
    uint32_t index;
    const char *member; /* Vulkan's name for it */
} flag;

/* clang-format off */
#define AT(type, member) ((offsetof(type, member) - offsetof(vkml_feature_group, flags)) / 4)
#define FLAG(group, type, member) {group, AT(VkPhysicalDevice##type, member), #member}
#define F10(member) {V10, offsetof(VkPhysicalDeviceFeatures, member) / 4, #member}
#define F11(member) FLAG(V11, Vulkan11Features, member)
#define F12(member) FLAG(V12, Vulkan12Features, member)
#define F13(member) FLAG(V13, Vulkan13Features, member)
#define FLOAT(member) FLAG(ATOMIC_FLOAT, ShaderAtomicFloatFeaturesEXT, member)
#define FLOAT2(member) FLAG(ATOMIC_FLOAT2, ShaderAtomicFloat2FeaturesEXT, member)
#define ROBUST(member) FLAG(ROBUSTNESS, Robustness2FeaturesEXT, member)
/* clang-format on */

/* Those that runtime/device/features.c names, and those that this folder asks about. */
static const flag reported[] = {
    F12(shaderFloat16),
    F10(shaderFloat64),
    {BFLOAT16, 0, "shaderBFloat16Type"},
    {FLOAT8, 0, "shaderFloat8"},
    F12(shaderInt8),
    F10(shaderInt16),
    F10(shaderInt64),
    F13(shaderIntegerDotProduct),
    F12(storageBuffer8BitAccess),
    F11(storageBuffer16BitAccess),
    F12(bufferDeviceAddress),
    F12(scalarBlockLayout),
    F12(vulkanMemoryModel),
    {ROTATE, 0, "shaderSubgroupRotate"},
    F13(subgroupSizeControl),
    F12(shaderBufferInt64Atomics),
    FLOAT2(shaderBufferFloat16Atomics),
    FLOAT2(shaderBufferFloat16AtomicAdd),
    FLOAT2(shaderBufferFloat16AtomicMinMax),
    {ATOMIC_HALF_VECTOR, 0, "shaderFloat16VectorAtomics"},
    FLOAT(shaderBufferFloat32Atomics),
    FLOAT(shaderBufferFloat32AtomicAdd),
    FLOAT2(shaderBufferFloat32AtomicMinMax),
    FLOAT(shaderBufferFloat64Atomics),
    FLOAT(shaderBufferFloat64AtomicAdd),
    FLOAT2(shaderBufferFloat64AtomicMinMax),
    {COOPMAT, 0, "cooperativeMatrix"},
    {BFLOAT16, 2, "shaderBFloat16CooperativeMatrix"},
    {FLOAT8, 1, "shaderFloat8CooperativeMatrix"},
    {COOPMAT2, 0, "cooperativeMatrixWorkgroupScope"},
    {COOPMAT2, 1, "cooperativeMatrixFlexibleDimensions"},
    {COOPMAT2, 2, "cooperativeMatrixReductions"},
    {COOPMAT2, 3, "cooperativeMatrixConversions"},
    {COOPMAT2, 4, "cooperativeMatrixPerElementOperations"},
    {COOPMAT2, 5, "cooperativeMatrixTensorAddressing"},
    {COOPMAT2, 6, "cooperativeMatrixBlockLoads"},
    {COOPVEC, 0, "cooperativeVector"},
    {COOPVEC, 1, "cooperativeVectorTraining"},
    {CLOCK, 0, "shaderSubgroupClock"},
    {CLOCK, 1, "shaderDeviceClock"},
    {MUTABLE, 0, "mutableDescriptorType"},
    ROBUST(nullDescriptor),
    {ACCELERATION, 0, "accelerationStructure"},
    {RAY_QUERY, 0, "rayQuery"},
    {RAY_TRACING, 0, "rayTracingPipeline"},
    {BARYCENTRICS, 0, "fragmentShaderBarycentric"},
    F11(multiview),
    {SHADING_RATE, 0, "pipelineFragmentShadingRate"},
    {MESH, 1, "meshShader"},
    F10(geometryShader),
    F10(tessellationShader),
    F10(imageCubeArray),
    F10(sampleRateShading),
    F10(shaderImageGatherExtended),
    F10(shaderStorageImageMultisample),
    F10(shaderResourceResidency),
    F10(shaderResourceMinLod),
    F10(shaderUniformBufferArrayDynamicIndexing),
    F10(shaderSampledImageArrayDynamicIndexing),
    F10(shaderStorageBufferArrayDynamicIndexing),
    F10(shaderStorageImageArrayDynamicIndexing),
    F11(uniformAndStorageBuffer16BitAccess),
    F11(storagePushConstant16),
    F11(storageInputOutput16),
    F11(variablePointersStorageBuffer),
    F11(variablePointers),
    F11(shaderDrawParameters),
    F12(uniformAndStorageBuffer8BitAccess),
    F12(storagePushConstant8),
    F12(shaderSharedInt64Atomics),
    F12(vulkanMemoryModelDeviceScope),
    F12(runtimeDescriptorArray),
    F12(shaderUniformTexelBufferArrayDynamicIndexing),
    F12(shaderStorageTexelBufferArrayDynamicIndexing),
    F12(shaderUniformBufferArrayNonUniformIndexing),
    F12(shaderSampledImageArrayNonUniformIndexing),
    F12(shaderStorageBufferArrayNonUniformIndexing),
    F12(shaderStorageImageArrayNonUniformIndexing),
    F12(shaderUniformTexelBufferArrayNonUniformIndexing),
    F12(shaderStorageTexelBufferArrayNonUniformIndexing),
    {ATOMIC_IMAGE, 0, "shaderImageInt64Atomics"},
    {BFLOAT16, 1, "shaderBFloat16DotProduct"},
    {DERIVATIVES, 0, "computeDerivativeGroupQuads"},
    {DERIVATIVES, 1, "computeDerivativeGroupLinear"},
    {QUAD_CONTROL, 0, "shaderQuadControl"},
    {REPLICATED, 0, "shaderReplicatedComposites"},
    {UNTYPED, 0, "shaderUntypedPointers"},
    {FLOAT_CONTROLS2, 0, "shaderFloatControls2"},
    {EXPECT_ASSUME, 0, "shaderExpectAssume"},
    {EXPLICIT_LAYOUT, 0, "workgroupMemoryExplicitLayout"},
    {EXPLICIT_LAYOUT, 2, "workgroupMemoryExplicitLayout8BitAccess"},
    {EXPLICIT_LAYOUT, 3, "workgroupMemoryExplicitLayout16BitAccess"},
    {FOOTPRINT, 0, "imageFootprint"},
    {SM_BUILTINS, 0, "shaderSMBuiltins"},
    FLOAT2(shaderSharedFloat16Atomics),
    FLOAT2(shaderSharedFloat16AtomicAdd),
    FLOAT2(shaderSharedFloat16AtomicMinMax),
    FLOAT(shaderSharedFloat32Atomics),
    FLOAT(shaderSharedFloat32AtomicAdd),
    FLOAT2(shaderSharedFloat32AtomicMinMax),
    FLOAT(shaderSharedFloat64Atomics),
    FLOAT(shaderSharedFloat64AtomicAdd),
    FLOAT2(shaderSharedFloat64AtomicMinMax),
    FLOAT(shaderImageFloat32Atomics),
    FLOAT(shaderImageFloat32AtomicAdd),
    FLOAT2(shaderImageFloat32AtomicMinMax),
    {EXECUTABLES, 0, "pipelineExecutableInfo"},
};

/* Those on which memory, pipelines or any kernel may count, with no capability to tell. */
static const flag assumed[] = {
    F12(bufferDeviceAddress),
    F12(scalarBlockLayout),
    F12(uniformBufferStandardLayout),
    F12(shaderSubgroupExtendedTypes),
    F12(subgroupBroadcastDynamicId),
    F13(subgroupSizeControl),
    F13(computeFullSubgroups),
    F13(shaderZeroInitializeWorkgroupMemory),
    F13(maintenance4),
};

/* These cost time, or come with rules of their own, and no kernel needs them. */
static const flag unwanted[] = {
    F11(protectedMemory),
    F12(bufferDeviceAddressCaptureReplay),
    F12(bufferDeviceAddressMultiDevice),
    F12(descriptorBindingUniformBufferUpdateAfterBind),
    F12(descriptorBindingStorageBufferUpdateAfterBind),
    F12(descriptorBindingUniformTexelBufferUpdateAfterBind),
    F12(descriptorBindingStorageTexelBufferUpdateAfterBind),
};

static const flag robust_access[] = {
    F10(robustBufferAccess),
    F13(robustImageAccess),
    ROBUST(robustBufferAccess2),
    ROBUST(robustImageAccess2),
    {COOPMAT, 1, "cooperativeMatrixRobustBufferAccess"},
};

static bool is_set(const vkml_features *features, flag which)
{
    return features->groups[which.group].flags[which.index];
}

static void clear_flags(vkml_features *features, const flag *flags, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        features->groups[flags[i].group].flags[flags[i].index] = VK_FALSE;
    }
}

static void link_offered_groups(vkml_features *features)
{
    void *next = NULL;
    for (size_t i = VKML_COUNT(groups); i-- > 0;) {
        vkml_feature_group *group = &features->groups[i];
        if (group->offered && groups[i].type) {
            group->type = (VkStructureType)groups[i].type;
            group->next = next;
            next = group;
        }
    }
}

static bool find_offered_groups(vkml_features *features, const vkml_vk *vk,
                                VkPhysicalDevice physical, vkml_error *err)
{
    vkml_arena arena = {0};
    uint32_t count = 0;
    vk->EnumerateDeviceExtensionProperties(physical, NULL, &count, NULL);
    VkExtensionProperties *offered = VKML_NEW(&arena, VkExtensionProperties, count, err);
    bool ok = offered && vkml_vk_succeeded(vk->EnumerateDeviceExtensionProperties(physical, NULL,
                                                                                  &count, offered),
                                           "list the device's extensions", err);
    for (size_t i = 0; ok && i < VKML_COUNT(groups); i++) {
        bool found = !groups[i].extension;
        for (uint32_t j = 0; !found && j < count; j++) {
            found = strcmp(offered[j].extensionName, groups[i].extension) == 0;
        }
        features->groups[i].offered = found;
    }
    vkml_arena_release(&arena);
    return ok;
}

bool vkml_features_query(vkml_features *features, const vkml_vk *vk, VkPhysicalDevice physical,
                         vkml_error *err)
{
    if (!find_offered_groups(features, vk, physical, err)) {
        return false;
    }
    link_offered_groups(features);
    vk->GetPhysicalDeviceFeatures2(physical, (VkPhysicalDeviceFeatures2 *)&features->groups[V10]);
    return true;
}

/* The flags with which a group was enabled; NULL if it was not. */
static const VkBool32 *enabled_flags(const VkDeviceCreateInfo *created, group_id group)
{
    for (const VkBaseInStructure *it = created->pNext; it; it = it->pNext) {
        if (groups[group].type && it->sType == groups[group].type) {
            return (const VkBool32 *)(it + 1);
        }
    }
    return group == V10 ? (const VkBool32 *)created->pEnabledFeatures : NULL;
}

static bool is_enabled(const VkDeviceCreateInfo *created, flag which)
{
    const VkBool32 *flags = enabled_flags(created, which.group);
    return flags && flags[which.index];
}

bool vkml_features_limit(vkml_features *features, const VkDeviceCreateInfo *created,
                         vkml_error *err)
{
    for (size_t i = 0; i < VKML_COUNT(assumed); i++) {
        if (is_set(features, assumed[i]) && !is_enabled(created, assumed[i])) {
            return vkml_fail(err, VKML_ERR_UNSUPPORTED, VKML_NOWHERE,
                             "vkml needs %s of VkPhysicalDeviceVulkan1%dFeatures, which the "
                             "VkDevice was created without",
                             assumed[i].member, assumed[i].group - V10);
        }
    }
    for (group_id i = 0; i < VKML_COUNT(groups); i++) {
        bool listed = !groups[i].extension;
        for (uint32_t j = 0; !listed && j < created->enabledExtensionCount; j++) {
            listed = strcmp(created->ppEnabledExtensionNames[j], groups[i].extension) == 0;
        }
        /* An extension that kernels ask for by name has one flag. */
        bool active =
            i < FIRST_UNNAMED || !groups[i].type || is_enabled(created, (flag){.group = i});
        features->groups[i].offered &= groups[i].when == NEVER || (listed && active);
    }
    for (const flag *it = reported; it < reported + VKML_COUNT(reported); it++) {
        if (!features->groups[it->group].offered || !is_enabled(created, *it)) {
            clear_flags(features, it, 1);
        }
    }
    return true;
}

bool vkml_features_name(const vkml_features *features, vkml_arena *arena, vkml_strings *names,
                        vkml_error *err)
{
    bool ok = true;
    for (size_t i = 0; ok && i < VKML_COUNT(reported); i++) {
        ok = !is_set(features, reported[i]) || VKML_APPEND(arena, names, reported[i].member, err);
    }
    for (size_t i = 0; ok && i < VKML_COUNT(groups); i++) {
        ok = !groups[i].extension || !features->groups[i].offered ||
             VKML_APPEND(arena, names, groups[i].extension, err);
    }
    return ok;
}

void vkml_features_request(const vkml_features *features, vkml_gpu_mode mode,
                           vkml_feature_request *request)
{
    *request = (vkml_feature_request){.features = *features};
    for (size_t i = 0; i < VKML_COUNT(groups); i++) {
        bool *offered = &request->features.groups[i].offered;
        *offered &= groups[i].when == ALWAYS || (groups[i].when == FOR_RAY_QUERY && mode.ray_query);
        if (*offered && groups[i].extension) {
            request->extensions[request->extension_count++] = groups[i].extension;
        }
    }
    link_offered_groups(&request->features);
    clear_flags(&request->features, unwanted, VKML_COUNT(unwanted));
    if (!mode.robust) {
        clear_flags(&request->features, robust_access, VKML_COUNT(robust_access));
    }
}
