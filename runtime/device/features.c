/* The optional features of Vulkan, and the SPIR-V that each allows. */
#include <spirv/unified1/spirv.h>
#include <string.h>

#include "base/text.h"
#include "runtime/device/needs.h"

#define CAP(name) SpvCapability##name

/* A kernel may declare a capability if the device has any row that lists it. What is newer than
 * Vulkan 1.3.239 goes by its number, so that older headers serve. */
typedef struct {
    const char *name;         /* for has('...'); or NULL */
    const char *vulkan_name;  /* NULL for what every device of Vulkan 1.3 has */
    uint32_t capabilities[5]; /* up to the first zero */
    const char *extension;    /* that brings it, for messages */
} feature;

static const feature features[] = {
    {"f16", "shaderFloat16", .capabilities = {CAP(Float16)}},
    {"f64", "shaderFloat64", .capabilities = {CAP(Float64)}},
    {"bf16", "shaderBFloat16Type", {5116}, "VK_KHR_shader_bfloat16"},
    {"fp8", "shaderFloat8", {4212}, "VK_EXT_shader_float8"},
    {"i8", "shaderInt8", .capabilities = {CAP(Int8)}},
    {"i16", "shaderInt16", .capabilities = {CAP(Int16)}},
    {"i64", "shaderInt64", .capabilities = {CAP(Int64)}},
    {"int_dot", "shaderIntegerDotProduct", .capabilities = {6016, 6017, 6018, 6019}},
    {"storage_8bit", "storageBuffer8BitAccess", .capabilities = {CAP(StorageBuffer8BitAccess)}},
    {"storage_16bit", "storageBuffer16BitAccess", .capabilities = {CAP(StorageBuffer16BitAccess)}},
    {"pointers", "bufferDeviceAddress", .capabilities = {CAP(PhysicalStorageBufferAddresses)}},
    {"scalar_layout", "scalarBlockLayout", .capabilities = {0}},
    {"memory_model", "vulkanMemoryModel", .capabilities = {CAP(VulkanMemoryModel)}},

    {"subgroup_ops", "VK_SUBGROUP_FEATURE_BASIC_BIT", .capabilities = {CAP(GroupNonUniform)}},
    {"subgroup_vote", "VK_SUBGROUP_FEATURE_VOTE_BIT", .capabilities = {CAP(GroupNonUniformVote)}},
    {"subgroup_arithmetic", "VK_SUBGROUP_FEATURE_ARITHMETIC_BIT",
     .capabilities = {CAP(GroupNonUniformArithmetic)}},
    {"subgroup_ballot", "VK_SUBGROUP_FEATURE_BALLOT_BIT",
     .capabilities = {CAP(GroupNonUniformBallot)}},
    {"subgroup_shuffle", "VK_SUBGROUP_FEATURE_SHUFFLE_BIT",
     .capabilities = {CAP(GroupNonUniformShuffle)}},
    {"subgroup_shuffle_relative", "VK_SUBGROUP_FEATURE_SHUFFLE_RELATIVE_BIT",
     .capabilities = {CAP(GroupNonUniformShuffleRelative)}},
    {"subgroup_clustered", "VK_SUBGROUP_FEATURE_CLUSTERED_BIT",
     .capabilities = {CAP(GroupNonUniformClustered)}},
    {"subgroup_quad", "VK_SUBGROUP_FEATURE_QUAD_BIT", .capabilities = {CAP(GroupNonUniformQuad)}},
    {"subgroup_partitioned", "VK_SUBGROUP_FEATURE_PARTITIONED_BIT_NV", .capabilities = {5297}},
    {"subgroup_rotate",
     "shaderSubgroupRotate",
     {CAP(GroupNonUniformRotateKHR)},
     "VK_KHR_shader_subgroup_rotate"},
    {"subgroup_size_control", "subgroupSizeControl", .capabilities = {0}},

    {"atomic_i64", "shaderBufferInt64Atomics", .capabilities = {CAP(Int64Atomics)}},
    {"atomic_f16", "shaderBufferFloat16Atomics", {0}, "VK_EXT_shader_atomic_float2"},
    {"atomic_f16_add",
     "shaderBufferFloat16AtomicAdd",
     {CAP(AtomicFloat16AddEXT)},
     "VK_EXT_shader_atomic_float2"},
    {"atomic_f16_min_max",
     "shaderBufferFloat16AtomicMinMax",
     {CAP(AtomicFloat16MinMaxEXT)},
     "VK_EXT_shader_atomic_float2"},
    {"atomic_f16_vector",
     "shaderFloat16VectorAtomics",
     {5404},
     "VK_NV_shader_atomic_float16_vector"},
    {"atomic_f32", "shaderBufferFloat32Atomics", {0}, "VK_EXT_shader_atomic_float"},
    {"atomic_f32_add",
     "shaderBufferFloat32AtomicAdd",
     {CAP(AtomicFloat32AddEXT)},
     "VK_EXT_shader_atomic_float"},
    {"atomic_f32_min_max",
     "shaderBufferFloat32AtomicMinMax",
     {CAP(AtomicFloat32MinMaxEXT)},
     "VK_EXT_shader_atomic_float2"},
    {"atomic_f64", "shaderBufferFloat64Atomics", {0}, "VK_EXT_shader_atomic_float"},
    {"atomic_f64_add",
     "shaderBufferFloat64AtomicAdd",
     {CAP(AtomicFloat64AddEXT)},
     "VK_EXT_shader_atomic_float"},
    {"atomic_f64_min_max",
     "shaderBufferFloat64AtomicMinMax",
     {CAP(AtomicFloat64MinMaxEXT)},
     "VK_EXT_shader_atomic_float2"},

    {"coopmat", "cooperativeMatrix", {6022}, "VK_KHR_cooperative_matrix"},
    {"coopmat_bf16", "shaderBFloat16CooperativeMatrix", {5118}, "VK_KHR_shader_bfloat16"},
    {"coopmat_fp8", "shaderFloat8CooperativeMatrix", {4213}, "VK_EXT_shader_float8"},
    {"coopmat2", "cooperativeMatrixWorkgroupScope", {0}, "VK_NV_cooperative_matrix2"},
    {"coopmat_flexible", "cooperativeMatrixFlexibleDimensions", {0}, "VK_NV_cooperative_matrix2"},
    {"coopmat_reductions", "cooperativeMatrixReductions", {5430}, "VK_NV_cooperative_matrix2"},
    {"coopmat_conversions", "cooperativeMatrixConversions", {5431}, "VK_NV_cooperative_matrix2"},
    {"coopmat_per_element",
     "cooperativeMatrixPerElementOperations",
     {5432},
     "VK_NV_cooperative_matrix2"},
    {"coopmat_tensors",
     "cooperativeMatrixTensorAddressing",
     {5433, 5439},
     "VK_NV_cooperative_matrix2"},
    {"coopmat_block_loads", "cooperativeMatrixBlockLoads", {5434}, "VK_NV_cooperative_matrix2"},
    {"coopvec", "cooperativeVector", {5394}, "VK_NV_cooperative_vector"},
    {"coopvec_training", "cooperativeVectorTraining", {5435}, "VK_NV_cooperative_vector"},

    {"subgroup_clock", "shaderSubgroupClock", {CAP(ShaderClockKHR)}, "VK_KHR_shader_clock"},
    {"device_clock", "shaderDeviceClock", {CAP(ShaderClockKHR)}, "VK_KHR_shader_clock"},
    {"bindless", "mutableDescriptorType", {0}, "VK_EXT_mutable_descriptor_type"},
    {"null_descriptor", "nullDescriptor", {0}, "VK_EXT_robustness2"},
    {"acceleration_structure", "accelerationStructure", {0}, "VK_KHR_acceleration_structure"},
    {"ray_query", "rayQuery", {CAP(RayQueryKHR)}, "VK_KHR_ray_query"},
    {"ray_tracing", "rayTracingPipeline", {CAP(RayTracingKHR)}, "VK_KHR_ray_tracing_pipeline"},
    {"barycentrics", "fragmentShaderBarycentric", {0}, "VK_KHR_fragment_shader_barycentric"},
    {"multiview", "multiview", .capabilities = {CAP(MultiView)}},
    {"shading_rate", "pipelineFragmentShadingRate", {0}, "VK_KHR_fragment_shading_rate"},
    {"mesh_shader", "meshShader", {0}, "VK_EXT_mesh_shader"},

    {NULL, NULL,
     .capabilities = {CAP(Shader), CAP(Sampled1D), CAP(Image1D), CAP(SampledBuffer),
                      CAP(ImageBuffer)}},
    {NULL, NULL,
     .capabilities = {CAP(ImageQuery), CAP(DerivativeControl), CAP(StorageImageExtendedFormats),
                      CAP(DeviceGroup), CAP(ShaderNonUniform)}},
    {NULL, NULL,
     .capabilities = {CAP(StorageImageReadWithoutFormat), CAP(StorageImageWriteWithoutFormat),
                      CAP(InputAttachment), CAP(DemoteToHelperInvocation)}},
    {NULL, "geometryShader", .capabilities = {CAP(Geometry)}},
    {NULL, "tessellationShader", .capabilities = {CAP(Tessellation)}},
    {NULL, "imageCubeArray", .capabilities = {CAP(ImageCubeArray), CAP(SampledCubeArray)}},
    {NULL, "sampleRateShading",
     .capabilities = {CAP(SampleRateShading), CAP(InterpolationFunction)}},
    {NULL, "shaderImageGatherExtended", .capabilities = {CAP(ImageGatherExtended)}},
    {NULL, "shaderStorageImageMultisample",
     .capabilities = {CAP(StorageImageMultisample), CAP(ImageMSArray)}},
    {NULL, "shaderResourceResidency", .capabilities = {CAP(SparseResidency)}},
    {NULL, "shaderResourceMinLod", .capabilities = {CAP(MinLod)}},
    {NULL, "shaderUniformBufferArrayDynamicIndexing",
     .capabilities = {CAP(UniformBufferArrayDynamicIndexing)}},
    {NULL, "shaderSampledImageArrayDynamicIndexing",
     .capabilities = {CAP(SampledImageArrayDynamicIndexing)}},
    {NULL, "shaderStorageBufferArrayDynamicIndexing",
     .capabilities = {CAP(StorageBufferArrayDynamicIndexing)}},
    {NULL, "shaderStorageImageArrayDynamicIndexing",
     .capabilities = {CAP(StorageImageArrayDynamicIndexing)}},
    {NULL, "uniformAndStorageBuffer16BitAccess",
     .capabilities = {CAP(UniformAndStorageBuffer16BitAccess)}},
    {NULL, "storagePushConstant16", .capabilities = {CAP(StoragePushConstant16)}},
    {NULL, "storageInputOutput16", .capabilities = {CAP(StorageInputOutput16)}},
    {NULL, "variablePointersStorageBuffer", .capabilities = {CAP(VariablePointersStorageBuffer)}},
    {NULL, "variablePointers", .capabilities = {CAP(VariablePointers)}},
    {NULL, "shaderDrawParameters", .capabilities = {CAP(DrawParameters)}},
    {NULL, "uniformAndStorageBuffer8BitAccess",
     .capabilities = {CAP(UniformAndStorageBuffer8BitAccess)}},
    {NULL, "storagePushConstant8", .capabilities = {CAP(StoragePushConstant8)}},
    {NULL, "shaderSharedInt64Atomics", .capabilities = {CAP(Int64Atomics)}},
    {NULL, "vulkanMemoryModelDeviceScope", .capabilities = {CAP(VulkanMemoryModelDeviceScope)}},
    {NULL, "runtimeDescriptorArray", .capabilities = {CAP(RuntimeDescriptorArray)}},
    {NULL, "shaderUniformTexelBufferArrayDynamicIndexing", .capabilities = {5304}},
    {NULL, "shaderStorageTexelBufferArrayDynamicIndexing", .capabilities = {5305}},
    {NULL, "shaderUniformBufferArrayNonUniformIndexing", .capabilities = {5306}},
    {NULL, "shaderSampledImageArrayNonUniformIndexing", .capabilities = {5307}},
    {NULL, "shaderStorageBufferArrayNonUniformIndexing", .capabilities = {5308}},
    {NULL, "shaderStorageImageArrayNonUniformIndexing", .capabilities = {5309}},
    {NULL, "shaderUniformTexelBufferArrayNonUniformIndexing", .capabilities = {5311}},
    {NULL, "shaderStorageTexelBufferArrayNonUniformIndexing", .capabilities = {5312}},
    {NULL, "shaderImageInt64Atomics", {CAP(Int64ImageEXT)}, "VK_EXT_shader_image_atomic_int64"},
    {NULL, "shaderBFloat16DotProduct", {5117}, "VK_KHR_shader_bfloat16"},
    {NULL, "computeDerivativeGroupQuads", {5288}, "VK_KHR_compute_shader_derivatives"},
    {NULL, "computeDerivativeGroupLinear", {5350}, "VK_KHR_compute_shader_derivatives"},
    {NULL, "shaderQuadControl", {5087}, "VK_KHR_shader_quad_control"},
    {NULL, "shaderReplicatedComposites", {6024}, "VK_EXT_shader_replicated_composites"},
    {NULL, "shaderUntypedPointers", {4473}, "VK_KHR_shader_untyped_pointers"},
    {NULL, "shaderFloatControls2", {6029}, "VK_KHR_shader_float_controls2"},
    {NULL, "shaderExpectAssume", {CAP(ExpectAssumeKHR)}, "VK_KHR_shader_expect_assume"},
    {NULL, "workgroupMemoryExplicitLayout", {4428}, "VK_KHR_workgroup_memory_explicit_layout"},
    {NULL,
     "workgroupMemoryExplicitLayout8BitAccess",
     {4429},
     "VK_KHR_workgroup_memory_explicit_layout"},
    {NULL,
     "workgroupMemoryExplicitLayout16BitAccess",
     {4430},
     "VK_KHR_workgroup_memory_explicit_layout"},
    {NULL, "imageFootprint", {CAP(ImageFootprintNV)}, "VK_NV_shader_image_footprint"},
    {NULL, "shaderSMBuiltins", {CAP(ShaderSMBuiltinsNV)}, "VK_NV_shader_sm_builtins"},
    {NULL, "shaderDenormPreserveFloat16", .capabilities = {CAP(DenormPreserve)}},
    {NULL, "shaderDenormPreserveFloat32", .capabilities = {CAP(DenormPreserve)}},
    {NULL, "shaderDenormPreserveFloat64", .capabilities = {CAP(DenormPreserve)}},
    {NULL, "shaderDenormFlushToZeroFloat16", .capabilities = {CAP(DenormFlushToZero)}},
    {NULL, "shaderDenormFlushToZeroFloat32", .capabilities = {CAP(DenormFlushToZero)}},
    {NULL, "shaderDenormFlushToZeroFloat64", .capabilities = {CAP(DenormFlushToZero)}},
    {NULL, "shaderSignedZeroInfNanPreserveFloat16",
     .capabilities = {CAP(SignedZeroInfNanPreserve)}},
    {NULL, "shaderSignedZeroInfNanPreserveFloat32",
     .capabilities = {CAP(SignedZeroInfNanPreserve)}},
    {NULL, "shaderSignedZeroInfNanPreserveFloat64",
     .capabilities = {CAP(SignedZeroInfNanPreserve)}},
    {NULL, "shaderRoundingModeRTEFloat16", .capabilities = {CAP(RoundingModeRTE)}},
    {NULL, "shaderRoundingModeRTEFloat32", .capabilities = {CAP(RoundingModeRTE)}},
    {NULL, "shaderRoundingModeRTEFloat64", .capabilities = {CAP(RoundingModeRTE)}},
    {NULL, "shaderRoundingModeRTZFloat16", .capabilities = {CAP(RoundingModeRTZ)}},
    {NULL, "shaderRoundingModeRTZFloat32", .capabilities = {CAP(RoundingModeRTZ)}},
    {NULL, "shaderRoundingModeRTZFloat64", .capabilities = {CAP(RoundingModeRTZ)}},
    {NULL, "shaderSharedFloat16Atomics", {0}, "VK_EXT_shader_atomic_float2"},
    {NULL,
     "shaderSharedFloat16AtomicAdd",
     {CAP(AtomicFloat16AddEXT)},
     "VK_EXT_shader_atomic_float2"},
    {NULL,
     "shaderSharedFloat16AtomicMinMax",
     {CAP(AtomicFloat16MinMaxEXT)},
     "VK_EXT_shader_atomic_float2"},
    {NULL, "shaderSharedFloat32Atomics", {0}, "VK_EXT_shader_atomic_float"},
    {NULL,
     "shaderSharedFloat32AtomicAdd",
     {CAP(AtomicFloat32AddEXT)},
     "VK_EXT_shader_atomic_float"},
    {NULL,
     "shaderSharedFloat32AtomicMinMax",
     {CAP(AtomicFloat32MinMaxEXT)},
     "VK_EXT_shader_atomic_float2"},
    {NULL, "shaderSharedFloat64Atomics", {0}, "VK_EXT_shader_atomic_float"},
    {NULL,
     "shaderSharedFloat64AtomicAdd",
     {CAP(AtomicFloat64AddEXT)},
     "VK_EXT_shader_atomic_float"},
    {NULL,
     "shaderSharedFloat64AtomicMinMax",
     {CAP(AtomicFloat64MinMaxEXT)},
     "VK_EXT_shader_atomic_float2"},
    {NULL, "shaderImageFloat32Atomics", {0}, "VK_EXT_shader_atomic_float"},
    {NULL, "shaderImageFloat32AtomicAdd", {CAP(AtomicFloat32AddEXT)}, "VK_EXT_shader_atomic_float"},
    {NULL,
     "shaderImageFloat32AtomicMinMax",
     {CAP(AtomicFloat32MinMaxEXT)},
     "VK_EXT_shader_atomic_float2"},
};

/* Extensions of SPIR-V that have no capability, and yet need one of Vulkan. */
static const struct {
    const char *spirv, *vulkan;
} bare_extensions[] = {
    {"SPV_KHR_maximal_reconvergence", "VK_KHR_shader_maximal_reconvergence"},
    {"SPV_KHR_relaxed_extended_instruction", "VK_KHR_shader_relaxed_extended_instruction"},
    {"SPV_KHR_subgroup_uniform_control_flow", "VK_KHR_shader_subgroup_uniform_control_flow"},
    {"SPV_GOOGLE_decorate_string", "VK_GOOGLE_decorate_string"},
    {"SPV_GOOGLE_hlsl_functionality1", "VK_GOOGLE_hlsl_functionality1"},
    {"SPV_GOOGLE_user_type", "VK_GOOGLE_user_type"},
};

bool vkml_features_list(vkml_gpu_info *info, vkml_arena *arena, vkml_error *err)
{
    for (const feature *it = features; it < features + VKML_COUNT(features); it++) {
        if (!it->name) {
            continue;
        }
        vkml_gpu_feature named = {it->name, vkml_gpu_supports(info, it->vulkan_name),
                                  it->vulkan_name};
        if (!VKML_APPEND(arena, &info->features, named, err)) {
            return false;
        }
    }
    return true;
}

/* The next feature after `after`, or the first, that allows a capability; NULL if there is none. */
static const feature *next_allowing(uint32_t capability, const feature *after)
{
    for (const feature *it = after ? after + 1 : features; it < features + VKML_COUNT(features);
         it++) {
        for (size_t i = 0; i < VKML_COUNT(it->capabilities) && it->capabilities[i]; i++) {
            if (it->capabilities[i] == capability) {
                return it;
            }
        }
    }
    return NULL;
}

static bool add_once(vkml_arena *arena, vkml_strings *names, const char *name, vkml_error *err)
{
    return !name || vkml_strings_contain(names, name) || VKML_APPEND(arena, names, name, err);
}

bool vkml_kernel_list_needs(vkml_arena *arena, const vkml_kernel *kernel, vkml_strings *names,
                            vkml_strings *extensions, vkml_error *err)
{
    bool ok = true;
    VKML_EACH(const uint32_t, capability, &kernel->capabilities) {
        /* Where several features allow one, the kernel's `features` say which it is. */
        const feature *first = next_allowing(*capability, NULL);
        ok = ok && (!first || next_allowing(*capability, first) ||
                    add_once(arena, names, first->vulkan_name, err));
    }
    VKML_EACH(const char *const, name, &kernel->features) {
        ok = ok && add_once(arena, names, *name, err);
    }
    for (const feature *it = features; ok && it < features + VKML_COUNT(features); it++) {
        ok = !it->extension || !vkml_strings_contain(names, it->vulkan_name) ||
             add_once(arena, extensions, it->extension, err);
    }
    for (size_t i = 0; ok && i < VKML_COUNT(bare_extensions); i++) {
        ok = !vkml_strings_contain(&kernel->extensions, bare_extensions[i].spirv) ||
             add_once(arena, extensions, bare_extensions[i].vulkan, err);
    }
    return ok;
}

bool vkml_features_require(const vkml_gpu_info *info, const char *vulkan_name, vkml_error *err)
{
    if (vkml_gpu_supports(info, vulkan_name)) {
        return true;
    }
    vkml_error_set(err, VKML_ERR_UNSUPPORTED, VKML_NOWHERE, "needs %s", vulkan_name);
    for (const feature *it = features; it < features + VKML_COUNT(features); it++) {
        if (it->extension && strcmp(it->vulkan_name, vulkan_name) == 0) {
            vkml_error_append(err, " of %s", it->extension);
        }
    }
    vkml_error_append(err, ", which the device lacks");
    return false;
}

static bool check_capability(const vkml_gpu_info *info, const vkml_kernel *kernel,
                             uint32_t capability, vkml_error *err)
{
    const feature *first = next_allowing(capability, NULL);
    for (const feature *it = first; it; it = next_allowing(capability, it)) {
        if (!it->vulkan_name || vkml_gpu_supports(info, it->vulkan_name)) {
            return true;
        }
    }
    if (first) {
        return vkml_features_require(info, first->vulkan_name, err);
    }
    vkml_error_set(err, VKML_ERR_UNSUPPORTED, VKML_NOWHERE,
                   "needs the SPIR-V capability %u, which vkml cannot enable", capability);
    for (size_t i = 0; i < kernel->extensions.count; i++) {
        vkml_error_append(err, "%s%s", i ? ", " : "; it uses ", kernel->extensions.items[i]);
    }
    return false;
}

bool vkml_features_check(const vkml_gpu_info *info, const vkml_kernel *kernel, vkml_error *err)
{
    VKML_EACH(const char *const, name, &kernel->features) {
        if (!vkml_features_require(info, *name, err)) {
            return false;
        }
    }
    VKML_EACH(const uint32_t, capability, &kernel->capabilities) {
        if (*capability != CAP(Matrix) && !check_capability(info, kernel, *capability, err)) {
            return false;
        }
    }
    for (size_t i = 0; i < VKML_COUNT(bare_extensions); i++) {
        if (vkml_strings_contain(&kernel->extensions, bare_extensions[i].spirv) &&
            !vkml_features_require(info, bare_extensions[i].vulkan, err)) {
            return false;
        }
    }
    return true;
}
