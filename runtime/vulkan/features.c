#include "runtime/vulkan/private/features.h"

#include <spirv/unified1/spirv.h>
#include <string.h>

#include "runtime/vulkan/private/instance.h"

/* What is newer than Vulkan 1.3.239 goes by its number, so that older headers serve. */

typedef enum {
    V10,
    V11,
    V12,
    V13,
    SUBGROUP, /* the bits of subgroupSupportedOperations */
    DERIVED,  /* see `derive` */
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
    const char *spirv; /* an extension of SPIR-V that needs it, though it has no capability */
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
    {"VK_KHR_shader_maximal_reconvergence", .type = 1000434000,
     .spirv = "SPV_KHR_maximal_reconvergence"},
    {"VK_KHR_shader_relaxed_extended_instruction", .type = 1000558000,
     .spirv = "SPV_KHR_relaxed_extended_instruction"},
    {"VK_KHR_shader_subgroup_uniform_control_flow",
     .type = TYPE(SHADER_SUBGROUP_UNIFORM_CONTROL_FLOW_FEATURES_KHR),
     .spirv = "SPV_KHR_subgroup_uniform_control_flow"},
    {"VK_GOOGLE_decorate_string", .spirv = "SPV_GOOGLE_decorate_string"},
    {"VK_GOOGLE_hlsl_functionality1", .spirv = "SPV_GOOGLE_hlsl_functionality1"},
    {"VK_GOOGLE_user_type", .spirv = "SPV_GOOGLE_user_type"},
    {"VK_NV_compute_shader_derivatives", .when = ALWAYS},
    {"VK_NV_shader_subgroup_partitioned", .when = ALWAYS},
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
#define CAP(name) SpvCapability##name
/* clang-format on */

enum {
    VULKAN_1_3,
    BINDLESS,
    DENORM_PRESERVE,
    DENORM_FLUSH,
    FLOAT_MODES
};

/* A kernel may declare a capability if the device has any row that lists it. */
static const struct {
    const char *name; /* for has('...'); or NULL */
    flag flag;
    uint32_t capabilities[5]; /* up to the first zero */
} rows[] = {
    {"f16", F12(shaderFloat16), {CAP(Float16)}},
    {"f64", F10(shaderFloat64), {CAP(Float64)}},
    {"bf16", {BFLOAT16, 0, "shaderBFloat16Type"}, {5116}},
    {"fp8", {FLOAT8, 0, "shaderFloat8"}, {4212}},
    {"i8", F12(shaderInt8), {CAP(Int8)}},
    {"i16", F10(shaderInt16), {CAP(Int16)}},
    {"i64", F10(shaderInt64), {CAP(Int64)}},
    {"int_dot", F13(shaderIntegerDotProduct), {6016, 6017, 6018, 6019}},
    {"storage_8bit", F12(storageBuffer8BitAccess), {CAP(StorageBuffer8BitAccess)}},
    {"storage_16bit", F11(storageBuffer16BitAccess), {CAP(StorageBuffer16BitAccess)}},
    {"pointers", F12(bufferDeviceAddress), {CAP(PhysicalStorageBufferAddresses)}},
    {"scalar_layout", F12(scalarBlockLayout), {0}},
    {"memory_model", F12(vulkanMemoryModel), {CAP(VulkanMemoryModel)}},

    {"subgroup_ops", {SUBGROUP, 0, "subgroup operations"}, {CAP(GroupNonUniform)}},
    {"subgroup_vote", {SUBGROUP, 1, "subgroup votes"}, {CAP(GroupNonUniformVote)}},
    {"subgroup_arithmetic", {SUBGROUP, 2, "subgroup arithmetic"}, {CAP(GroupNonUniformArithmetic)}},
    {"subgroup_ballot", {SUBGROUP, 3, "subgroup ballots"}, {CAP(GroupNonUniformBallot)}},
    {"subgroup_shuffle", {SUBGROUP, 4, "subgroup shuffles"}, {CAP(GroupNonUniformShuffle)}},
    {"subgroup_shuffle_relative",
     {SUBGROUP, 5, "relative subgroup shuffles"},
     {CAP(GroupNonUniformShuffleRelative)}},
    {"subgroup_clustered", {SUBGROUP, 6, "subgroup clusters"}, {CAP(GroupNonUniformClustered)}},
    {"subgroup_quad", {SUBGROUP, 7, "subgroup quads"}, {CAP(GroupNonUniformQuad)}},
    {"subgroup_partitioned", {SUBGROUP, 8, "VK_NV_shader_subgroup_partitioned"}, {5297}},
    {"subgroup_rotate", {ROTATE, 0, "shaderSubgroupRotate"}, {CAP(GroupNonUniformRotateKHR)}},
    {"subgroup_size_control", F13(subgroupSizeControl), {0}},

    {"atomic_i64", F12(shaderBufferInt64Atomics), {CAP(Int64Atomics)}},
    {"atomic_f16", FLOAT2(shaderBufferFloat16Atomics), {0}},
    {"atomic_f16_add", FLOAT2(shaderBufferFloat16AtomicAdd), {CAP(AtomicFloat16AddEXT)}},
    {"atomic_f16_min_max", FLOAT2(shaderBufferFloat16AtomicMinMax), {CAP(AtomicFloat16MinMaxEXT)}},
    {"atomic_f16_vector", {ATOMIC_HALF_VECTOR, 0, "shaderFloat16VectorAtomics"}, {5404}},
    {"atomic_f32", FLOAT(shaderBufferFloat32Atomics), {0}},
    {"atomic_f32_add", FLOAT(shaderBufferFloat32AtomicAdd), {CAP(AtomicFloat32AddEXT)}},
    {"atomic_f32_min_max", FLOAT2(shaderBufferFloat32AtomicMinMax), {CAP(AtomicFloat32MinMaxEXT)}},
    {"atomic_f64", FLOAT(shaderBufferFloat64Atomics), {0}},
    {"atomic_f64_add", FLOAT(shaderBufferFloat64AtomicAdd), {CAP(AtomicFloat64AddEXT)}},
    {"atomic_f64_min_max", FLOAT2(shaderBufferFloat64AtomicMinMax), {CAP(AtomicFloat64MinMaxEXT)}},

    {"coopmat", {COOPMAT, 0, "cooperativeMatrix"}, {6022}},
    {"coopmat_bf16", {BFLOAT16, 2, "shaderBFloat16CooperativeMatrix"}, {5118}},
    {"coopmat_fp8", {FLOAT8, 1, "shaderFloat8CooperativeMatrix"}, {4213}},
    {"coopmat2", {COOPMAT2, 0, "cooperativeMatrixWorkgroupScope"}, {0}},
    {"coopmat_flexible", {COOPMAT2, 1, "cooperativeMatrixFlexibleDimensions"}, {0}},
    {"coopmat_reductions", {COOPMAT2, 2, "cooperativeMatrixReductions"}, {5430}},
    {"coopmat_conversions", {COOPMAT2, 3, "cooperativeMatrixConversions"}, {5431}},
    {"coopmat_per_element", {COOPMAT2, 4, "cooperativeMatrixPerElementOperations"}, {5432}},
    {"coopmat_tensors", {COOPMAT2, 5, "cooperativeMatrixTensorAddressing"}, {5433, 5439}},
    {"coopmat_block_loads", {COOPMAT2, 6, "cooperativeMatrixBlockLoads"}, {5434}},
    {"coopvec", {COOPVEC, 0, "cooperativeVector"}, {5394}},
    {"coopvec_training", {COOPVEC, 1, "cooperativeVectorTraining"}, {5435}},

    {"subgroup_clock", {CLOCK, 0, "shaderSubgroupClock"}, {CAP(ShaderClockKHR)}},
    {"device_clock", {CLOCK, 1, "shaderDeviceClock"}, {CAP(ShaderClockKHR)}},
    {"bindless", {DERIVED, BINDLESS, "descriptor indexing"}, {0}},
    {"null_descriptor", ROBUST(nullDescriptor), {0}},
    {"acceleration_structure", {ACCELERATION, 0, "accelerationStructure"}, {0}},
    {"ray_query", {RAY_QUERY, 0, "rayQuery"}, {CAP(RayQueryKHR)}},
    {"ray_tracing", {RAY_TRACING, 0, "rayTracingPipeline"}, {CAP(RayTracingKHR)}},
    {"barycentrics", {BARYCENTRICS, 0, "fragmentShaderBarycentric"}, {0}},
    {"multiview", F11(multiview), {CAP(MultiView)}},
    {"shading_rate", {SHADING_RATE, 0, "pipelineFragmentShadingRate"}, {0}},
    {"mesh_shader", {MESH, 1, "meshShader"}, {0}},

    {NULL,
     {DERIVED, VULKAN_1_3, "Vulkan 1.3"},
     {CAP(Shader), CAP(Sampled1D), CAP(Image1D), CAP(SampledBuffer), CAP(ImageBuffer)}},
    {NULL,
     {DERIVED, VULKAN_1_3, "Vulkan 1.3"},
     {CAP(ImageQuery), CAP(DerivativeControl), CAP(StorageImageExtendedFormats), CAP(DeviceGroup),
      CAP(ShaderNonUniform)}},
    {NULL,
     {DERIVED, VULKAN_1_3, "Vulkan 1.3"},
     {CAP(StorageImageReadWithoutFormat), CAP(StorageImageWriteWithoutFormat), CAP(InputAttachment),
      CAP(DemoteToHelperInvocation)}},
    {NULL, {DERIVED, DENORM_PRESERVE, "shaderDenormPreserve"}, {CAP(DenormPreserve)}},
    {NULL, {DERIVED, DENORM_FLUSH, "shaderDenormFlushToZero"}, {CAP(DenormFlushToZero)}},
    {NULL,
     {DERIVED, FLOAT_MODES, "shaderSignedZeroInfNanPreserve and shaderRoundingModeRTE"},
     {CAP(SignedZeroInfNanPreserve), CAP(RoundingModeRTE)}},
    {NULL, F10(geometryShader), {CAP(Geometry)}},
    {NULL, F10(tessellationShader), {CAP(Tessellation)}},
    {NULL, F10(imageCubeArray), {CAP(ImageCubeArray), CAP(SampledCubeArray)}},
    {NULL, F10(sampleRateShading), {CAP(SampleRateShading), CAP(InterpolationFunction)}},
    {NULL, F10(shaderImageGatherExtended), {CAP(ImageGatherExtended)}},
    {NULL, F10(shaderStorageImageMultisample), {CAP(StorageImageMultisample), CAP(ImageMSArray)}},
    {NULL, F10(shaderResourceResidency), {CAP(SparseResidency)}},
    {NULL, F10(shaderResourceMinLod), {CAP(MinLod)}},
    {NULL, F10(shaderUniformBufferArrayDynamicIndexing), {CAP(UniformBufferArrayDynamicIndexing)}},
    {NULL, F10(shaderSampledImageArrayDynamicIndexing), {CAP(SampledImageArrayDynamicIndexing)}},
    {NULL, F10(shaderStorageBufferArrayDynamicIndexing), {CAP(StorageBufferArrayDynamicIndexing)}},
    {NULL, F10(shaderStorageImageArrayDynamicIndexing), {CAP(StorageImageArrayDynamicIndexing)}},
    {NULL, F11(uniformAndStorageBuffer16BitAccess), {CAP(UniformAndStorageBuffer16BitAccess)}},
    {NULL, F11(storagePushConstant16), {CAP(StoragePushConstant16)}},
    {NULL, F11(storageInputOutput16), {CAP(StorageInputOutput16)}},
    {NULL, F11(variablePointersStorageBuffer), {CAP(VariablePointersStorageBuffer)}},
    {NULL, F11(variablePointers), {CAP(VariablePointers)}},
    {NULL, F11(shaderDrawParameters), {CAP(DrawParameters)}},
    {NULL, F12(uniformAndStorageBuffer8BitAccess), {CAP(UniformAndStorageBuffer8BitAccess)}},
    {NULL, F12(storagePushConstant8), {CAP(StoragePushConstant8)}},
    {NULL, F12(shaderSharedInt64Atomics), {CAP(Int64Atomics)}},
    {NULL, F12(vulkanMemoryModelDeviceScope), {CAP(VulkanMemoryModelDeviceScope)}},
    {NULL, F12(runtimeDescriptorArray), {CAP(RuntimeDescriptorArray)}},
    {NULL, F12(shaderUniformTexelBufferArrayDynamicIndexing), {5304}},
    {NULL, F12(shaderStorageTexelBufferArrayDynamicIndexing), {5305}},
    {NULL, F12(shaderUniformBufferArrayNonUniformIndexing), {5306}},
    {NULL, F12(shaderSampledImageArrayNonUniformIndexing), {5307}},
    {NULL, F12(shaderStorageBufferArrayNonUniformIndexing), {5308}},
    {NULL, F12(shaderStorageImageArrayNonUniformIndexing), {5309}},
    {NULL, F12(shaderUniformTexelBufferArrayNonUniformIndexing), {5311}},
    {NULL, F12(shaderStorageTexelBufferArrayNonUniformIndexing), {5312}},
    {NULL, {ATOMIC_IMAGE, 0, "shaderImageInt64Atomics"}, {CAP(Int64ImageEXT)}},
    {NULL, {BFLOAT16, 1, "shaderBFloat16DotProduct"}, {5117}},
    {NULL, {DERIVATIVES, 0, "computeDerivativeGroupQuads"}, {5288}},
    {NULL, {DERIVATIVES, 1, "computeDerivativeGroupLinear"}, {5350}},
    {NULL, {QUAD_CONTROL, 0, "shaderQuadControl"}, {5087}},
    {NULL, {REPLICATED, 0, "shaderReplicatedComposites"}, {6024}},
    {NULL, {UNTYPED, 0, "shaderUntypedPointers"}, {4473}},
    {NULL, {FLOAT_CONTROLS2, 0, "shaderFloatControls2"}, {6029}},
    {NULL, {EXPECT_ASSUME, 0, "shaderExpectAssume"}, {CAP(ExpectAssumeKHR)}},
    {NULL, {EXPLICIT_LAYOUT, 0, "workgroupMemoryExplicitLayout"}, {4428}},
    {NULL, {EXPLICIT_LAYOUT, 2, "workgroupMemoryExplicitLayout8BitAccess"}, {4429}},
    {NULL, {EXPLICIT_LAYOUT, 3, "workgroupMemoryExplicitLayout16BitAccess"}, {4430}},
    {NULL, {FOOTPRINT, 0, "imageFootprint"}, {CAP(ImageFootprintNV)}},
    {NULL, {SM_BUILTINS, 0, "shaderSMBuiltins"}, {CAP(ShaderSMBuiltinsNV)}},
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

/* Fills the two groups that stand for properties, or for several features at once. */
static void derive(vkml_features *features, const vkml_vk *vk, VkPhysicalDevice physical)
{
    VkPhysicalDeviceVulkan12Properties v12 = {.sType = TYPE(VULKAN_1_2_PROPERTIES)};
    VkPhysicalDeviceVulkan11Properties v11 = {.sType = TYPE(VULKAN_1_1_PROPERTIES), .pNext = &v12};
    VkPhysicalDeviceProperties2 all = {.sType = TYPE(PROPERTIES_2), .pNext = &v11};
    vk->GetPhysicalDeviceProperties2(physical, &all);
    for (uint32_t bit = 0; bit < 32; bit++) {
        features->groups[SUBGROUP].flags[bit] = (v11.subgroupSupportedOperations >> bit) & 1;
    }
    VkBool32 *derived = features->groups[DERIVED].flags;
    derived[VULKAN_1_3] = VK_TRUE;
    derived[BINDLESS] = is_set(features, (flag)F12(descriptorIndexing)) &&
                        is_set(features, (flag){MUTABLE, 0, "mutableDescriptorType"});
    derived[DENORM_PRESERVE] = v12.shaderDenormPreserveFloat16 || v12.shaderDenormPreserveFloat32 ||
                               v12.shaderDenormPreserveFloat64;
    derived[DENORM_FLUSH] = v12.shaderDenormFlushToZeroFloat16 ||
                            v12.shaderDenormFlushToZeroFloat32 ||
                            v12.shaderDenormFlushToZeroFloat64;
    derived[FLOAT_MODES] =
        v12.shaderSignedZeroInfNanPreserveFloat32 && v12.shaderRoundingModeRTEFloat32;
}

bool vkml_features_query(vkml_features *features, const vkml_vk *vk, VkPhysicalDevice physical,
                         vkml_error *err)
{
    if (!find_offered_groups(features, vk, physical, err)) {
        return false;
    }
    link_offered_groups(features);
    vk->GetPhysicalDeviceFeatures2(physical, (VkPhysicalDeviceFeatures2 *)&features->groups[V10]);
    derive(features, vk, physical);
    return true;
}

bool vkml_features_offer(const vkml_features *features, const char *extension)
{
    for (size_t i = 0; i < VKML_COUNT(groups); i++) {
        if (groups[i].extension && strcmp(groups[i].extension, extension) == 0) {
            return features->groups[i].offered;
        }
    }
    return false;
}

bool vkml_features_describe(const vkml_features *features, vkml_arena *arena,
                            vkml_device_info *info, vkml_error *err)
{
    for (size_t i = 0; i < VKML_COUNT(rows); i++) {
        vkml_device_feature feature = {rows[i].name, is_set(features, rows[i].flag)};
        if (feature.name && !VKML_APPEND(arena, &info->features, feature, err)) {
            return false;
        }
    }
    return true;
}

static bool row_lists(size_t row, uint32_t capability)
{
    for (size_t i = 0; i < VKML_COUNT(rows[row].capabilities); i++) {
        if (rows[row].capabilities[i] == capability) {
            return true;
        }
    }
    return false;
}

const char *vkml_capability_feature(uint32_t capability)
{
    for (size_t i = 0; capability != CAP(Matrix) && i < VKML_COUNT(rows); i++) {
        if (row_lists(i, capability)) {
            bool is_core = rows[i].flag.group == DERIVED && rows[i].flag.index == VULKAN_1_3;
            return is_core ? NULL : rows[i].flag.member;
        }
    }
    return NULL;
}

static bool check_capability(const vkml_features *features, const vkml_kernel *kernel,
                             uint32_t capability, vkml_error *err)
{
    const flag *lacking = NULL;
    for (size_t i = 0; i < VKML_COUNT(rows); i++) {
        if (row_lists(i, capability)) {
            if (is_set(features, rows[i].flag)) {
                return true;
            }
            lacking = lacking ? lacking : &rows[i].flag;
        }
    }
    if (!lacking) {
        vkml_error_set(err, VKML_ERR_UNSUPPORTED, VKML_NOWHERE,
                       "needs the SPIR-V capability %u, which vkml cannot enable", capability);
        for (size_t i = 0; i < kernel->extensions.count; i++) {
            vkml_error_append(err, "%s%s", i ? ", " : "; it uses ", kernel->extensions.items[i]);
        }
        return false;
    }
    vkml_error_set(err, VKML_ERR_UNSUPPORTED, VKML_NOWHERE, "needs %s", lacking->member);
    if (groups[lacking->group].extension) {
        vkml_error_append(err, " of %s", groups[lacking->group].extension);
    }
    vkml_error_append(err, ", which the device lacks");
    return false;
}

bool vkml_features_check(const vkml_features *features, const vkml_kernel *kernel, vkml_error *err)
{
    VKML_EACH(const uint32_t, capability, &kernel->capabilities) {
        if (*capability != CAP(Matrix) && !check_capability(features, kernel, *capability, err)) {
            return false;
        }
    }
    for (size_t i = 0; i < VKML_COUNT(groups); i++) {
        if (groups[i].spirv && !features->groups[i].offered &&
            vkml_strings_contain(&kernel->extensions, groups[i].spirv)) {
            return vkml_fail(err, VKML_ERR_UNSUPPORTED, VKML_NOWHERE,
                             "needs %s, which the device lacks", groups[i].extension);
        }
    }
    return true;
}

void vkml_features_request(const vkml_features *features, vkml_device_mode mode,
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
