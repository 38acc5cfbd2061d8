#include "runtime/plan/private/traffic.h"

/* As the source has them. */
enum {
    THREADS = 256,
    GROUPS_ACROSS = 32768,
    VECTOR_BYTES = 16,
};

/* Filling or copying would leave the caches full of dirty lines, whose write-back the next kernel
 * would pay for; so the sweep only reads, and writes only on a value that never comes. */
static const char source[] =
    "static const uint threads = 256, groupsAcross = 32768;\n"
    "\n"
    "enum Work { Sweep, Copy };\n"
    "\n"
    "[shader(\"compute\")] [numthreads(threads, 1, 1)]\n"
    "void traffic<let width : uint, let work : Work>(\n"
    "    uint2 group : SV_GroupID, uint thread : SV_GroupIndex,\n"
    "    uniform uint4* from, uniform uint4* to, uniform uint count)\n"
    "{\n"
    "    uint first = (group.y * groupsAcross + group.x) * threads * width + thread;\n"
    "    uint4 values[width];\n"
    "    [ForceUnroll] for (uint i = 0; i < width; i++)\n"
    "        values[i] = loadAligned<16>(from + min(first + i * threads, count - 1));\n"
    "    [ForceUnroll] for (uint i = 0; i < width; i++)\n"
    "    {\n"
    "        uint at = first + i * threads;\n"
    "        if (work == Work.Copy ? at < count : all(values[i] == uint4(1, 2, 3, 4)))\n"
    "            storeAligned<16>(to + at, values[i]);\n"
    "    }\n"
    "}\n";

static const struct {
    uint32_t width; /* vectors to a thread */
    const char *work;
} variants[] = {[VKML_TRAFFIC_SWEEP] = {4, "Sweep"},
                [VKML_TRAFFIC_NARROW_COPY] = {1, "Copy"},
                [VKML_TRAFFIC_WIDE_COPY] = {4, "Copy"}};

bool vkml_traffic_prepare(vkml_traffic *traffic, vkml_traffic_kind which, vkml_error *err)
{
    if (which == VKML_TRAFFIC_TRANSFER_COPY || traffic->pipelines[which]) {
        return true;
    }
    vkml_digits width = vkml_number_format(vkml_number_from_uint(variants[which].width));
    vkml_setting values[] = {{"width", width.text}, {"work", variants[which].work}};
    vkml_request request = {.path = "vkml-timer.slang",
                            .text = source,
                            .entry = "traffic",
                            .specialize = {.items = values, .count = VKML_COUNT(values)}};
    const vkml_plan *plan = traffic->plan;
    const vkml_kernel *kernel =
        vkml_compile(vkml_device_compiler(plan->device), &request, traffic->arena, err);
    vkml_pipeline_request wanted = {kernel, .unbounded_count = 1};
    if (kernel && vkml_gpu_check_kernel(vkml_gpu_about(plan->gpu), kernel, 1, err) &&
        vkml_pipelines_create(plan->gpu, traffic->arena, &wanted, 1, err)) {
        traffic->pipelines[which] = wanted.pipeline;
    }
    return traffic->pipelines[which];
}

bool vkml_traffic_record(const vkml_traffic *traffic, vkml_traffic_kind which, vkml_gpu_range from,
                         vkml_gpu_range to, vkml_error *err)
{
    if (which == VKML_TRAFFIC_TRANSFER_COPY) {
        return vkml_stream_copy(traffic->plan->gpu, from, to, err);
    }
    const struct {
        uint64_t from, to;
        uint32_t count;
    } arguments = {vkml_gpu_buffer_address(from.buffer), vkml_gpu_buffer_address(to.buffer),
                   (uint32_t)(from.size_bytes / VECTOR_BYTES)};
    uint64_t groups = vkml_divide_up(arguments.count, (uint64_t)THREADS * variants[which].width);
    vkml_launch launch = {.pipeline = traffic->pipelines[which],
                          .push_constants = &arguments,
                          .groups = {(uint32_t)vkml_min(groups, GROUPS_ACROSS),
                                     (uint32_t)vkml_divide_up(groups, GROUPS_ACROSS), 1}};
    return vkml_stream_dispatch(traffic->plan->gpu, &launch, err);
}
