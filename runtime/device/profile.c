/* The built-in profiles. Each lists what its source reports, less what the simulator lacks (ray
 * queries, sparse images, rounding towards zero) and what only graphics use.
 * The size of memory and the number of
 * multiprocessors are those of a typical card, where the source has none. */
#include "runtime/device/profile.h"

#include <string.h>

#include "base/file.h"

#define GIB (UINT64_C(1) << 30)

/* ---- Features, under Vulkan's names */

#define VULKAN_1_3                                                                                 \
    "bufferDeviceAddress shaderIntegerDotProduct subgroupSizeControl vulkanMemoryModel "           \
    "vulkanMemoryModelDeviceScope VK_SUBGROUP_FEATURE_BASIC_BIT "

/* What all five vendors have. */
#define COMMON                                                                                     \
    VULKAN_1_3                                                                                     \
    "shaderFloat16 shaderInt8 shaderInt16 shaderInt64 scalarBlockLayout storageBuffer8BitAccess "  \
    "storageBuffer16BitAccess storagePushConstant8 storagePushConstant16 "                         \
    "uniformAndStorageBuffer8BitAccess uniformAndStorageBuffer16BitAccess variablePointers "       \
    "variablePointersStorageBuffer imageCubeArray shaderImageGatherExtended "                      \
    "runtimeDescriptorArray shaderUniformBufferArrayDynamicIndexing "                              \
    "shaderUniformBufferArrayNonUniformIndexing shaderStorageBufferArrayDynamicIndexing "          \
    "shaderStorageBufferArrayNonUniformIndexing shaderSampledImageArrayDynamicIndexing "           \
    "shaderSampledImageArrayNonUniformIndexing shaderStorageImageArrayDynamicIndexing "            \
    "shaderStorageImageArrayNonUniformIndexing shaderUniformTexelBufferArrayDynamicIndexing "      \
    "shaderUniformTexelBufferArrayNonUniformIndexing "                                             \
    "shaderStorageTexelBufferArrayDynamicIndexing "                                                \
    "shaderStorageTexelBufferArrayNonUniformIndexing shaderRoundingModeRTEFloat16 "                \
    "shaderRoundingModeRTEFloat32 shaderSignedZeroInfNanPreserveFloat16 "                          \
    "shaderSignedZeroInfNanPreserveFloat32 shaderFloatControls2 shaderExpectAssume "               \
    "shaderQuadControl shaderSubgroupRotate VK_KHR_shader_maximal_reconvergence "                  \
    "VK_KHR_shader_relaxed_extended_instruction VK_KHR_shader_subgroup_uniform_control_flow "      \
    "VK_SUBGROUP_FEATURE_VOTE_BIT VK_SUBGROUP_FEATURE_ARITHMETIC_BIT "                             \
    "VK_SUBGROUP_FEATURE_BALLOT_BIT VK_SUBGROUP_FEATURE_SHUFFLE_BIT "                              \
    "VK_SUBGROUP_FEATURE_SHUFFLE_RELATIVE_BIT VK_SUBGROUP_FEATURE_CLUSTERED_BIT "                  \
    "VK_SUBGROUP_FEATURE_QUAD_BIT "

/* What all but Apple have. */
#define NATIVE                                                                                     \
    COMMON                                                                                         \
    "shaderBufferInt64Atomics shaderSubgroupClock mutableDescriptorType nullDescriptor "           \
    "shaderReplicatedComposites shaderDenormPreserveFloat16 "                                      \
    "VK_GOOGLE_hlsl_functionality1 VK_GOOGLE_user_type "

#define FLOAT_ATOMICS                                                                              \
    "shaderBufferFloat32Atomics shaderBufferFloat32AtomicAdd shaderSharedFloat32Atomics "

#define DOUBLE_MODES "shaderRoundingModeRTEFloat64 shaderSignedZeroInfNanPreserveFloat64 "

/* What NVIDIA, AMD and Intel have. */
#define DESKTOP                                                                                    \
    NATIVE FLOAT_ATOMICS DOUBLE_MODES                                                              \
        "shaderBFloat16Type cooperativeMatrix shaderBFloat16CooperativeMatrix "                    \
        "shaderImageFloat32Atomics shaderImageInt64Atomics shaderResourceMinLod "                  \
        "computeDerivativeGroupQuads computeDerivativeGroupLinear workgroupMemoryExplicitLayout "  \
        "workgroupMemoryExplicitLayout8BitAccess workgroupMemoryExplicitLayout16BitAccess "

#define DENORMALS                                                                                  \
    "shaderDenormPreserveFloat32 shaderDenormPreserveFloat64 shaderDenormFlushToZeroFloat32 "      \
    "shaderDenormFlushToZeroFloat64 "

#define DESCRIPTORS(count)                                                                         \
    .uniform_buffers = (count), .storage_buffers = (count), .sampled_images = (count),             \
    .storage_images = (count), .samplers = (count)

/* ---- Cooperative matrices */

/* clang-format off */
#define PRODUCT(M, N, K, A, SUM) .m = (M), .n = (N), .k = (K), .input = VKML_##A, .sum = VKML_##SUM
#define SUBGROUP(m, n, k, a, sum) {PRODUCT(m, n, k, a, sum)}
#define WORKGROUP(m, n, k, a, sum) {PRODUCT(m, n, k, a, sum), .workgroup_scope = true}
#define MIXED(A, B, SUM, SATURATES) {PRODUCT(16, 16, 16, A, SUM), .b = VKML_##B, .saturates = (SATURATES)}

static const vkml_coopmat nvidia_shapes[] = {
    SUBGROUP(16, 16, 16, F16, F16), SUBGROUP(16, 8, 16, F16, F16), SUBGROUP(16, 8, 8, F16, F16),
    SUBGROUP(16, 16, 16, F16, F32), SUBGROUP(16, 8, 16, F16, F32), SUBGROUP(16, 8, 8, F16, F32),
    SUBGROUP(16, 16, 32, U8, U32), SUBGROUP(16, 16, 32, I8, I32),
    SUBGROUP(16, 8, 32, U8, U32), SUBGROUP(16, 8, 32, I8, I32),
    SUBGROUP(16, 16, 16, BF16, F32),
    {0},
};

static const vkml_coopmat nvidia_units[] = {
    SUBGROUP(16, 16, 16, F16, F16), SUBGROUP(16, 16, 16, F16, F32), SUBGROUP(16, 16, 16, BF16, F32),
    SUBGROUP(16, 16, 32, U8, U32), SUBGROUP(16, 16, 32, I8, I32),
    WORKGROUP(16, 16, 16, F16, F16), WORKGROUP(16, 16, 16, F16, F32),
    WORKGROUP(16, 16, 16, BF16, F32), WORKGROUP(16, 16, 32, U8, U32), WORKGROUP(16, 16, 32, I8, I32),
    {0},
};

static const vkml_coopmat amd_shapes[] = {
    SUBGROUP(16, 16, 16, F16, F16), SUBGROUP(16, 16, 16, F16, F32),
    SUBGROUP(16, 16, 16, BF16, BF16), SUBGROUP(16, 16, 16, BF16, F32),
    SUBGROUP(16, 16, 16, F8E4M3, F32), SUBGROUP(16, 16, 16, F8E5M2, F32),
    SUBGROUP(16, 16, 16, U8, U32), SUBGROUP(16, 16, 16, U8, I32),
    SUBGROUP(16, 16, 16, I8, U32), SUBGROUP(16, 16, 16, I8, I32),
    MIXED(F8E4M3, F8E5M2, F32, false), MIXED(F8E5M2, F8E4M3, F32, false),
    MIXED(U8, I8, U32, false), MIXED(U8, I8, I32, false), MIXED(U8, I8, I32, true),
    MIXED(I8, U8, U32, false), MIXED(I8, U8, I32, false), MIXED(I8, U8, I32, true),
    MIXED(U8, DTYPE_NONE, I32, true), MIXED(I8, DTYPE_NONE, I32, true),
    {0},
};

static const vkml_coopmat intel_shapes[] = {
    SUBGROUP(8, 8, 16, F16, F32), SUBGROUP(8, 8, 16, BF16, F32),
    SUBGROUP(8, 8, 32, I8, I32), SUBGROUP(8, 8, 32, U8, U32),
    {0},
};

/* ---- Profiles. A "report" is one of the device reports in KhronosGroup/Vulkan-Profiles. */

typedef struct {
    vkml_gpu_info info;
    const char *supported;                /* names, each with a space after it */
    const vkml_coopmat *shapes, *units; /* up to a zero */
} profile;

static const profile profiles[] = {
    /* Source: `vkml devices --json` on the card itself. The fp8 types, which that driver lacks, are
     * added so that their kernels can be tested. */
    {{.name = "sim:nvidia", .driver = "simulator, as an H100 with NVIDIA's driver 580",
      .vulkan = "1.4.312", .vendor_id = 0x10DE, .type = VKML_GPU_DISCRETE, .multiprocessors = 132,
      .limits = {.memory_bytes = 85520809984, .buffer_bytes = 4292870144,
                 .storage_range_bytes = UINT32_MAX, .storage_alignment = 16,
                 .uniform_range_bytes = 65536, .texel_count = 1 << 27, .texel_alignment = 16,
                 .shared_bytes = 49152, .push_bytes = 256, .threads = 1024,
                 .group_size = {1024, 1024, 64}, .groups = {INT32_MAX, 65535, 65535},
                 .subgroup_size = 32, .min_subgroup_size = 32, .max_subgroup_size = 32,
                 .subgroups = 32, .sets = 32, DESCRIPTORS(1 << 20),
                 .image_extent = {32768, 32768, 16384, 32768}, .image_layers = 2048}},
     DESKTOP "shaderFloat64 shaderFloat8 "
     "shaderSharedInt64Atomics shaderSharedFloat32AtomicAdd shaderImageFloat32AtomicAdd "
     "shaderBufferFloat64Atomics shaderBufferFloat64AtomicAdd shaderSharedFloat64Atomics "
     "shaderSharedFloat64AtomicAdd shaderFloat16VectorAtomics shaderDeviceClock "
     "shaderStorageImageMultisample VK_SUBGROUP_FEATURE_PARTITIONED_BIT_NV cooperativeVector "
     "cooperativeVectorTraining cooperativeMatrixWorkgroupScope "
     "cooperativeMatrixFlexibleDimensions cooperativeMatrixReductions "
     "cooperativeMatrixConversions cooperativeMatrixPerElementOperations "
     "cooperativeMatrixTensorAddressing cooperativeMatrixBlockLoads VK_KHR_maintenance8 ",
     nvidia_shapes, nvidia_units},

    /* Sources: the card's report, and Mesa's radv_physical_device.c. */
    {{.name = "sim:amd", .driver = "simulator, as a Radeon RX 9070 XT with RADV 26.2",
      .vulkan = "1.4.354", .vendor_id = 0x1002, .type = VKML_GPU_DISCRETE, .multiprocessors = 64,
      .limits = {.memory_bytes = 16 * GIB, .buffer_bytes = 4 * GIB - 4,
                 .storage_range_bytes = UINT32_MAX, .storage_alignment = 4,
                 .uniform_range_bytes = UINT32_MAX, .texel_count = 1 << 29, .texel_alignment = 4,
                 .shared_bytes = 65536, .push_bytes = 256, .threads = 1024,
                 .group_size = {1024, 1024, 1024}, .groups = {UINT32_MAX, 65535, 65535},
                 .subgroup_size = 64, .min_subgroup_size = 32, .max_subgroup_size = 64,
                 .subgroups = UINT32_MAX, .sets = 32, DESCRIPTORS(8388606),
                 .image_extent = {32768, 32768, 16384, 32768}, .image_layers = 8192}},
     DESKTOP DENORMALS "shaderFloat64 shaderFloat8 shaderFloat8CooperativeMatrix "
     "shaderSharedInt64Atomics shaderSharedFloat32AtomicAdd shaderImageFloat32AtomicAdd "
     "shaderBufferFloat32AtomicMinMax shaderBufferFloat64Atomics shaderSharedFloat64Atomics "
     "shaderSharedFloat32AtomicMinMax shaderSharedFloat64AtomicMinMax "
     "shaderImageFloat32AtomicMinMax "
     "shaderDeviceClock shaderStorageImageMultisample shaderDenormFlushToZeroFloat16 "
     "VK_KHR_maintenance8 VK_GOOGLE_decorate_string ",
     .shapes = amd_shapes},

    /* Sources: the card's report, and Mesa's intel_device_info.c. */
    {{.name = "sim:intel", .driver = "simulator, as an Arc A770 with ANV 26.1",
      .vulkan = "1.4.348", .vendor_id = 0x8086, .type = VKML_GPU_DISCRETE, .multiprocessors = 32,
      .limits = {.memory_bytes = 16 * GIB, .buffer_bytes = 4 * GIB,
                 .storage_range_bytes = UINT32_MAX, .storage_alignment = 4,
                 .uniform_range_bytes = GIB, .texel_count = 1 << 27, .texel_alignment = 16,
                 .shared_bytes = 49152, .push_bytes = 256, .threads = 1024,
                 .group_size = {1024, 1024, 1024}, .groups = {INT32_MAX, 65535, 65535},
                 .subgroup_size = 32, .min_subgroup_size = 8, .max_subgroup_size = 32,
                 .subgroups = 128, .sets = 32, DESCRIPTORS(1 << 25),
                 .image_extent = {16384, 16384, 2048, 16384}, .image_layers = 2048}},
     DESKTOP DENORMALS "shaderBufferFloat16Atomics shaderBufferFloat16AtomicMinMax "
     "shaderSharedFloat16Atomics shaderSharedFloat16AtomicMinMax "
     "shaderBufferFloat32AtomicMinMax shaderSharedFloat32AtomicMinMax VK_GOOGLE_decorate_string ",
     .shapes = intel_shapes},

    /* Sources: the chip's report, and MoltenVK's MVKExtensions.def. */
    {{.name = "sim:apple", .driver = "simulator, as an Apple M5 with MoltenVK 1.4.2",
      .vulkan = "1.4.350", .vendor_id = 0x106B, .type = VKML_GPU_INTEGRATED, .multiprocessors = 8,
      .limits = {.memory_bytes = 32 * GIB, .buffer_bytes = 20100448256,
                 .storage_range_bytes = UINT32_MAX, .storage_alignment = 16,
                 .uniform_range_bytes = UINT32_MAX, .texel_count = 1 << 27, .texel_alignment = 16,
                 .shared_bytes = 32768, .push_bytes = 4096, .threads = 1024,
                 .group_size = {1024, 1024, 1024}, .groups = {1 << 30, 1 << 30, 1 << 30},
                 .subgroup_size = 32, .min_subgroup_size = 4, .max_subgroup_size = 32,
                 .sets = 8, .uniform_buffers = 31, .storage_buffers = 31, .sampled_images = 256,
                 .storage_images = 256, .samplers = 16,
                 .image_extent = {32768, 32768, 2048, 32768}, .image_layers = 2048}},
     .supported = COMMON FLOAT_ATOMICS "shaderSharedFloat32AtomicAdd shaderResourceMinLod "},

    /* Source: Mesa's panvk_vX_physical_device.c, for architecture 10. */
    {{.name = "sim:mali", .driver = "simulator, as a Mali-G610 with PanVK",
      .vulkan = "1.4.0", .vendor_id = 0x13B5, .type = VKML_GPU_INTEGRATED, .multiprocessors = 8,
      .limits = {.memory_bytes = 6 * GIB, .buffer_bytes = GIB,
                 .storage_range_bytes = UINT32_MAX, .storage_alignment = 16,
                 .uniform_range_bytes = 1 << 20, .texel_count = 1 << 27, .texel_alignment = 16,
                 .shared_bytes = 32768, .push_bytes = 256, .threads = 1024,
                 .group_size = {1024, 1024, 1024}, .groups = {65535, 65535, 65535},
                 .subgroup_size = 16, .min_subgroup_size = 16, .max_subgroup_size = 16,
                 .subgroups = 64, .sets = 7, DESCRIPTORS(1 << 20),
                 .image_extent = {65536, 16383, 512, 16383}, .image_layers = 65536}},
     .supported = NATIVE DENORMALS "shaderSharedInt64Atomics shaderDenormFlushToZeroFloat16 "
     "VK_KHR_maintenance8 VK_GOOGLE_decorate_string "},

    /* Source: the profile VP_LUNARG_minimum_requirements_1_3. It allows subgroups of one lane, and
     * the simulator's have at least four. Profiles from files start from this one, the last. */
    {{.name = "sim:minimal", .driver = "simulator, as the least that Vulkan 1.3 promises",
      .vulkan = "1.3.204", .type = VKML_GPU_INTEGRATED, .multiprocessors = 8,
      .limits = {.memory_bytes = 4 * GIB, .buffer_bytes = GIB,
                 .storage_range_bytes = 1 << 27, .storage_alignment = 256,
                 .uniform_range_bytes = 16384, .texel_count = 65536, .texel_alignment = 256,
                 .shared_bytes = 16384, .push_bytes = 128, .threads = 128,
                 .group_size = {128, 128, 64}, .groups = {65535, 65535, 65535},
                 .subgroup_size = 4, .min_subgroup_size = 4, .max_subgroup_size = 4,
                 .sets = 4, .uniform_buffers = 12, .storage_buffers = 4, .sampled_images = 16,
                 .storage_images = 4, .samplers = 16,
                 .image_extent = {4096, 4096, 256, 4096}, .image_layers = 256}},
     .supported = VULKAN_1_3},
};
/* clang-format on */

bool vkml_profile_is_meant(const char *choice)
{
    return choice && vkml_starts_with(choice, VKML_SIMULATED);
}

const char *vkml_profile_name(size_t index)
{
    return index < VKML_COUNT(profiles) ? profiles[index].info.name : NULL;
}

static bool expand(vkml_arena *arena, const profile *source, vkml_gpu_info *info, vkml_error *err)
{
    *info = source->info;
    char *names = vkml_arena_copy(arena, source->supported, strlen(source->supported), err);
    bool ok = names;
    while (ok && *names) {
        const char *name = strsep(&names, " ");
        ok = VKML_APPEND(arena, &info->supported, name, err);
    }
    for (const vkml_coopmat *shape = source->shapes; ok && shape && shape->m; shape++) {
        ok = VKML_APPEND(arena, &info->coopmats, *shape, err);
    }
    for (const vkml_coopmat *unit = source->units; ok && unit && unit->m; unit++) {
        ok = VKML_APPEND(arena, &info->coopmat_units, *unit, err);
    }
    return ok;
}

/* Every profile has the formats of a desktop GPU, whose textures never have three channels. */
static uint32_t format_uses(vkml_texel_format format)
{
    size_t bytes = vkml_dtype_size(format.dtype);
    bool real = format.normalized || vkml_dtype_about(format.dtype)->is_float;
    if (format.depth) {
        return VKML_FORMAT_TEXTURE | VKML_FORMAT_FILTERING;
    }
    if (format.channels == 3 || (bytes == 8 && (real || format.channels > 1))) {
        return bytes == 4 ? VKML_FORMAT_TEXEL_BUFFER : 0;
    }
    uint32_t atomics = VKML_FORMAT_TEXTURE_ATOMICS | VKML_FORMAT_TEXEL_BUFFER_ATOMICS;
    return VKML_FORMAT_TEXTURE | VKML_FORMAT_WRITABLE_TEXTURE | VKML_FORMAT_TEXEL_BUFFER |
           VKML_FORMAT_WRITABLE_TEXEL_BUFFER | VKML_FORMAT_UNSTATED_READS |
           VKML_FORMAT_UNSTATED_WRITES |
           (real ? VKML_FORMAT_FILTERING | VKML_FORMAT_MIP_LEVELS : 0) |
           ((bytes >= 4 && format.channels == 1) || format.dtype == VKML_F16 ? atomics : 0);
}

static bool add_formats(vkml_arena *arena, vkml_gpu_info *info, vkml_error *err)
{
    static const char *const first_channels[] = {
        "r8",  "r16",  "r8_snorm", "r16_snorm", "r8ui", "r16ui", "r32ui", "r64ui",
        "r8i", "r16i", "r32i",     "r64i",      "r16f", "r32f",  "d16",   "d32f"};
    bool ok = true;
    for (size_t i = 0; i < VKML_COUNT(first_channels); i++) {
        vkml_gpu_format it = {.sample_counts = 1 + 2 + 4 + 8};
        vkml_texel_format_parse(first_channels[i], &it.format);
        for (; ok && it.format.channels <= (it.format.depth ? 1 : 4); it.format.channels++) {
            it.uses = format_uses(it.format);
            ok = VKML_APPEND(arena, &info->formats, it, err);
        }
    }
    return ok;
}

static bool load_built_in(vkml_arena *arena, const char *choice, vkml_gpu_info *info,
                          vkml_error *err)
{
    for (size_t i = 0; i < VKML_COUNT(profiles); i++) {
        if (strcmp(choice, profiles[i].info.name) == 0) {
            return expand(arena, &profiles[i], info, err);
        }
    }
    if (strcmp(choice, VKML_ALL_PROFILES) == 0) {
        vkml_error_set(err, VKML_ERR_INPUT, VKML_NOWHERE,
                       "only run, test and gradcheck take '%s'; here, choose one of", choice);
    } else {
        vkml_error_set(err, VKML_ERR_ENVIRONMENT, VKML_NOWHERE,
                       "no device matches '%s'; the simulated ones are", choice);
    }
    for (size_t i = 0; i < VKML_COUNT(profiles); i++) {
        vkml_error_append(err, " %s,", profiles[i].info.name);
    }
    vkml_error_append(err, " and " VKML_SIMULATED "FILE.json");
    return false;
}

static bool load_file(vkml_arena *arena, const char *path, const char *part, vkml_gpu_info *info,
                      vkml_error *err)
{
    const vkml_json *root = vkml_json_load(arena, path, err);
    return root && expand(arena, &profiles[VKML_COUNT(profiles) - 1], info, err) &&
           vkml_profile_read(arena, root, part, info, err);
}

bool vkml_profile_load(vkml_arena *arena, const char *choice, vkml_gpu_info *info, vkml_error *err)
{
    char *path = vkml_arena_copy(arena, choice, strlen(choice), err);
    if (!path) {
        return false;
    }
    path += strlen(VKML_SIMULATED);
    char *part = strstr(path, ".json#");
    if (part) {
        part += strlen(".json");
        *part++ = '\0';
    }
    bool ok = vkml_path_has_extension(path, ".json") ? load_file(arena, path, part, info, err)
                                                     : load_built_in(arena, choice, info, err);
    info->simulated = true;
    return ok && add_formats(arena, info, err) && vkml_gpu_info_derive(info, arena, err);
}
