/* Holding kernels against devices that are plain data, and so may be any vendor's. */
#include "base/text.h"
#include "compiler/compiler.h"
#include "runtime/device/info.h"
#include "tests/unit/check.h"

static const char source[] =
    "using namespace linalg;\n"
    "typealias Tile<T : ICoopElement, let USE : CoopMatMatrixUse> =\n"
    "    CoopMat<T, MemoryScope.Subgroup, 16, 16, USE>;\n"
    "static const CoopMatMatrixUse A = CoopMatMatrixUse.MatrixA, B = CoopMatMatrixUse.MatrixB,\n"
    "    C = CoopMatMatrixUse.MatrixAccumulator;\n"
    "RWStructuredBuffer<float> y;\n"
    "RWStructuredBuffer<Atomic<float>> floats;\n"
    "RWStructuredBuffer<Atomic<uint64_t>> longs;\n"
    "groupshared Atomic<float> shared_float;\n"
    "groupshared Atomic<uint64_t> shared_long;\n"
    "RWTexture2D<float4> unstated;\n"
    "[format(\"r32ui\")] RWTexture2D<uint> counts;\n"
    "Sampler2D<float4> picture;\n"
    "#define ENTRY [numthreads(32, 1, 1)] void\n"
    "ENTRY product() { y[0] = coopMatMulAdd<float, false>(Tile<half, A>(1.0h), Tile<half, "
    "B>(1.0h), Tile<float, C>(0.0))[0]; }\n"
    "ENTRY mixed_b() { y[0] = coopMatMulAdd<float, false>(Tile<half, A>(1.0h), Tile<float, "
    "B>(1.0), Tile<float, C>(0.0))[0]; }\n"
    "ENTRY mixed_c() { y[0] = coopMatMulAdd<float, false>(Tile<half, A>(1.0h), Tile<half, "
    "B>(1.0h), Tile<half, C>(0.0h))[0]; }\n"
    "ENTRY idle_a() { y[0] = Tile<float, A>(y[1])[0]; }\n"
    "ENTRY idle_c() { y[0] = Tile<float, C>(y[1])[0]; }\n"
    "ENTRY add_buffer() { floats[0].add(1); }\n"
    "ENTRY add_shared() { y[0] = shared_float.add(1); }\n"
    "ENTRY long_buffer() { longs[0].max(1); }\n"
    "ENTRY long_shared() { y[0] = float(shared_long.max(1)); }\n"
    "ENTRY device_clock() { y[0] = getRealtimeClock().x; }\n"
    "ENTRY read() { y[0] = unstated[uint2(0)].x; }\n"
    "ENTRY write() { unstated[uint2(0)] = 1; }\n"
    "ENTRY count() { InterlockedAdd(counts[uint2(0)], 1); }\n"
    "ENTRY filter() { y[0] = picture.SampleLevel(0.5, 0).x; }\n"
    "ENTRY fetch() { y[0] = picture.Load(0).x; }\n";

static vkml_error err;
static vkml_arena arena;
static vkml_compiler *compiler;

#define MUST(call) REQUIRE((call) || (fprintf(stderr, "%s\n", err.message), false))

static const vkml_kernel *compile(vkml_request request)
{
    request.path = "needs.slang";
    request.text = source;
    const vkml_kernel *kernel = vkml_compile(compiler, &request, &arena, &err);
    MUST(kernel);
    return kernel;
}

static const vkml_kernel *entry(const char *name)
{
    return compile((vkml_request){.entry = name});
}

/* Much like AMD's, and with `feature` too. */
static vkml_gpu_info device_with(const char *feature)
{
    static const char *const usual[] = {"shaderFloat16",
                                        "shaderInt64",
                                        "cooperativeMatrix",
                                        "vulkanMemoryModel",
                                        "vulkanMemoryModelDeviceScope",
                                        "shaderReplicatedComposites"};
    static vkml_coopmat product = {.m = 16, .n = 16, .k = 16, .input = VKML_F16, .sum = VKML_F32};
    vkml_gpu_info info = {.limits = {.threads = 1024,
                                     .group_size = {1024, 1024, 1024},
                                     .shared_bytes = 1024,
                                     .subgroup_size = 64,
                                     .min_subgroup_size = 32,
                                     .max_subgroup_size = 64,
                                     .subgroups = 32,
                                     .sets = 1,
                                     .storage_buffers = 8},
                          .coopmats = {&product, 1, 1}};
    for (size_t i = 0; i < VKML_COUNT(usual); i++) {
        MUST(VKML_APPEND(&arena, &info.supported, usual[i], &err));
    }
    MUST(VKML_APPEND(&arena, &info.supported, feature, &err));
    return info;
}

static const char *verdict(vkml_gpu_info info, const vkml_kernel *kernel)
{
    return vkml_gpu_check_kernel(&info, kernel, 1, &err) ? "" : err.message;
}

static void test_matrices_get_whole_subgroups(void)
{
    vkml_gpu_info info = device_with("");
    vkml_kernel kernel = *entry("product");
    static const uint32_t sizes[][2] = {{32, 32}, {64, 64}, {96, 32}, {128, 64}};
    for (size_t i = 0; i < VKML_COUNT(sizes); i++) {
        kernel.group_size[0] = sizes[i][0];
        CHECK_STR(verdict(info, &kernel), "");
        CHECK_UINT(vkml_gpu_subgroup_size(&info, &kernel), sizes[i][1]);
    }
    kernel.group_size[0] = 16;
    kernel.group_size[1] = 4;
    CHECK_CONTAINS(verdict(info, &kernel), "its 16 threads along x are no multiple");
    kernel.group_size[0] = 32;
    kernel.subgroup_size = 64;
    CHECK_CONTAINS(verdict(info, &kernel), "needs whole subgroups");
    kernel.subgroup_size = info.limits.subgroups = 0;
    CHECK_CONTAINS(verdict(info, &kernel), "needs whole subgroups");
    CHECK_UINT(vkml_gpu_subgroup_size(&info, entry("add_buffer")), 64);
}

static void test_every_matrix_is_checked(void)
{
    vkml_gpu_info info = device_with("");
    CHECK_CONTAINS(verdict(info, entry("mixed_b")), "of f16 times f32 with f32 sums");
    CHECK_CONTAINS(verdict(info, entry("mixed_c")), "of f16 with f16 added into f32 sums");
    CHECK_CONTAINS(verdict(info, entry("idle_a")), "a 16x16 cooperative matrix of f32");
    CHECK_STR(verdict(info, entry("idle_c")), "");
}

static void test_a_sibling_feature_does_not_serve(void)
{
    const char *flags[] = {"-denorm-mode-fp32", "preserve"};
    const struct {
        const vkml_kernel *kernel;
        const char *needed, *sibling;
    } rows[] = {
        {entry("add_buffer"), "shaderBufferFloat32AtomicAdd", "shaderSharedFloat32AtomicAdd"},
        {entry("add_shared"), "shaderSharedFloat32AtomicAdd", "shaderBufferFloat32AtomicAdd"},
        {entry("long_buffer"), "shaderBufferInt64Atomics", "shaderSharedInt64Atomics"},
        {entry("long_shared"), "shaderSharedInt64Atomics", "shaderBufferInt64Atomics"},
        {entry("device_clock"), "shaderDeviceClock", "shaderSubgroupClock"},
        {compile((vkml_request){.entry = "idle_c", .flags = {flags, 2, 2}}),
         "shaderDenormPreserveFloat32", "shaderDenormPreserveFloat16"},
    };
    for (size_t i = 0; i < VKML_COUNT(rows); i++) {
        CHECK_STR(verdict(device_with(rows[i].needed), rows[i].kernel), "");
        CHECK_CONTAINS(verdict(device_with(rows[i].sibling), rows[i].kernel), rows[i].needed);
    }
}

static const char *format_verdict(const char *name, uint32_t uses, bool filtered)
{
    vkml_gpu_format has = {{VKML_U32, .channels = 1}, .uses = uses};
    vkml_gpu_info info = {.formats = {&has, 1, 1}};
    const vkml_kernel *kernel = entry(name);
    VKML_EACH(const vkml_descriptor, it, &kernel->descriptors) {
        if (it->kind != VKML_DESCRIPTOR_STORAGE_BUFFER) {
            return vkml_gpu_check_format(&info, has.format, it, filtered, &err) ? "" : err.message;
        }
    }
    return "it has no texture";
}

static void test_each_use_of_a_format_is_checked(void)
{
    const uint32_t plain = VKML_FORMAT_TEXTURE | VKML_FORMAT_WRITABLE_TEXTURE;
    const struct {
        const char *entry;
        uint32_t needed;
        const char *words;
    } rows[] = {
        {"read", VKML_FORMAT_UNSTATED_READS, "r32ui for reading"},
        {"write", VKML_FORMAT_UNSTATED_WRITES, "r32ui for writing"},
        {"count", VKML_FORMAT_TEXTURE_ATOMICS, "r32ui for atomics"},
        {"filter", VKML_FORMAT_FILTERING, "r32ui for a sampler that filters"},
    };
    for (size_t i = 0; i < VKML_COUNT(rows); i++) {
        CHECK_STR(format_verdict(rows[i].entry, plain | rows[i].needed, true), "");
        CHECK_CONTAINS(format_verdict(rows[i].entry, ~rows[i].needed, true), rows[i].words);
    }
    CHECK_STR(format_verdict("filter", plain, false), "");
    CHECK_STR(format_verdict("fetch", plain, true), "");
}

int main(void)
{
    static const vkml_events events;
    MUST(compiler = vkml_compiler_create(true, &events, &err));
    test_matrices_get_whole_subgroups();
    test_every_matrix_is_checked();
    test_a_sibling_feature_does_not_serve();
    test_each_use_of_a_format_is_checked();
    vkml_compiler_destroy(compiler);
    vkml_arena_release(&arena);
    return check_status();
}
