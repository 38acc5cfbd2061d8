/* Plans made by hand, against plain C. Each test runs with direct access to memory, and again under
 * the validation layer, which takes a GPU's path through staging and watches the barriers. */
#include "runtime/plan/plan.h"

#include <limits.h>

#include "base/tensor/random.h"
#include "runtime/plan/cursor.h"
#include "runtime/plan/private/traffic.h"
#include "runtime/plan/timing.h"
#include "runtime/vulkan/private/objects.h"
#include "tests/unit/check.h"

static const char source[] = "uniform uint addend;\n"
                             "[numthreads(4, 1, 1)] void mix(uint i : SV_DispatchThreadID,\n"
                             "    StructuredBuffer<uint> from, RWStructuredBuffer<uint> to)\n"
                             "{ to[i] = from[(i + 1) % 4] * 3 + addend; }\n";

static vkml_error err;
static vkml_arena arena;
static vkml_device *device;
static const vkml_kernel *kernel;

#define MUST(call) REQUIRE((call) || (fprintf(stderr, "%s\n", err.message), false))

static vkml_span span_of(uint32_t buffer, uint64_t offset_bytes, uint64_t size_bytes)
{
    return (vkml_span){buffer, .offset_bytes = offset_bytes, .size_bytes = size_bytes};
}

static void add_buffer(vkml_plan_desc *desc, uint64_t size_bytes, vkml_data contents)
{
    vkml_plan_buffer_desc buffer = {
        .name = "buffer", .size_bytes = size_bytes, .contents = contents};
    MUST(VKML_APPEND(&arena, &desc->buffers, buffer, &err));
}

static vkml_command *add_command(vkml_commands *commands, vkml_command_kind kind)
{
    vkml_command *command = VKML_PUSH(&arena, commands, &err);
    MUST(command);
    *command = (vkml_command){.kind = kind, .name = "step"};
    return command;
}

static unsigned char *make_noise(size_t size_bytes)
{
    unsigned char *bytes = vkml_arena_alloc(&arena, size_bytes, 1, &err);
    MUST(bytes);
    for (size_t i = 0; i < size_bytes; i++) {
        bytes[i] = (unsigned char)(i * 2654435761U >> 19);
    }
    return bytes;
}

static vkml_plan *run(const vkml_plan_desc *desc)
{
    vkml_plan *plan = vkml_plan_create(device, desc, VKML_PLAN_SAFE, &err);
    MUST(plan && vkml_plan_reset(plan, VKML_POISON, &err) &&
         vkml_plan_run(plan, &(vkml_run_options){0}, &err));
    return plan;
}

static void check_span(vkml_plan *plan, vkml_span span, const void *expected)
{
    void *bytes = vkml_arena_alloc(&arena, span.size_bytes, 1, &err);
    MUST(bytes && vkml_plan_read(plan, span, bytes, &err));
    CHECK_BYTES(bytes, expected, span.size_bytes);
}

static void test_fills_and_copies_of_any_alignment(void)
{
    enum {
        SIZE = 300001
    };
    static const size_t pattern_sizes[] = {1, 2, 3, 4, 8, 12, 70001};
    unsigned char *noise = make_noise(SIZE), *model = vkml_arena_alloc(&arena, SIZE, 1, &err);
    MUST(model);
    vkml_plan_desc desc = {0};
    add_buffer(&desc, SIZE, (vkml_data){0});
    for (uint64_t i = 0; i < 400; i++) {
        /* Ever shorter, so that the later ones leave the earlier ones to be seen. */
        uint64_t size = vkml_random_bits(1, i) % (SIZE / 2 >> i / 25);
        uint64_t low = vkml_random_bits(2, i) % (SIZE / 2 - size + 1);
        uint64_t high = SIZE / 2 + vkml_random_bits(3, i) % (SIZE / 2 - size + 1);
        vkml_span from = span_of(0, i % 2 ? low : high, size);
        vkml_span to = span_of(0, i % 2 ? high : low, size);
        vkml_command *command =
            add_command(&desc.commands, i % 3 ? VKML_COMMAND_FILL : VKML_COMMAND_COPY);
        if (command->kind == VKML_COMMAND_COPY) {
            command->copy.from = from;
            command->copy.to = to;
            memcpy(model + to.offset_bytes, model + from.offset_bytes, size);
            continue;
        }
        size_t period = pattern_sizes[i % VKML_COUNT(pattern_sizes)];
        command->fill.span = to;
        command->fill.pattern = (vkml_data){.bytes = noise + i, .size_bytes = period};
        for (uint64_t j = 0; j < size; j++) {
            model[to.offset_bytes + j] = noise[i + j % period];
        }
    }
    vkml_plan *plan = run(&desc);
    check_span(plan, span_of(0, 0, SIZE), model);
    vkml_plan_destroy(plan);
}

static void test_transfers_longer_than_all_staging(void)
{
    const size_t size_bytes = (33 << 20) + 5;
    unsigned char *noise = make_noise(size_bytes);
    vkml_plan_desc desc = {0};
    add_buffer(&desc, 0, (vkml_data){0});
    add_buffer(&desc, size_bytes, (vkml_data){.bytes = noise, .size_bytes = size_bytes});
    vkml_plan *plan = run(&desc);
    check_span(plan, span_of(1, 3, size_bytes - 3), noise + 3);
    MUST(vkml_plan_write(plan, span_of(1, 1, 3), "abc", &err));
    check_span(plan, span_of(1, 0, 5), (unsigned char[]){noise[0], 'a', 'b', 'c', noise[4]});
    vkml_plan_destroy(plan);
}

/* The addend is `formula`, if there is one. */
static void add_mix(vkml_commands *commands, uint32_t from, uint32_t addend, vkml_formula formula)
{
    vkml_dispatch *dispatch = &add_command(commands, VKML_COMMAND_DISPATCH)->dispatch;
    *dispatch = (vkml_dispatch){.groups = {1, 1, 1}};
    vkml_cursor globals = vkml_cursor_root(&arena, &dispatch->arguments, kernel->globals);
    vkml_cursor parameters = vkml_cursor_root(&arena, &dispatch->arguments, kernel->parameters);
    MUST(vkml_cursor_enter(&globals, &err) && vkml_cursor_enter(&parameters, &err));
    memcpy(vkml_cursor_bytes(&globals), &addend, sizeof addend);
    vkml_patch patch = {.dtype = VKML_U32, .formula = formula};
    MUST(!formula || VKML_APPEND(&arena, &globals.data->patches, patch, &err));
    for (uint32_t i = 0; i < 2; i++) {
        vkml_cursor field = vkml_cursor_field(&parameters, &parameters.type->fields.items[i]);
        vkml_binding *binding = vkml_cursor_binding(&field, &err);
        MUST(binding);
        binding->span = span_of(from ^ i, 0, 16);
    }
}

static void mix(const uint32_t *from, uint32_t *to, uint32_t addend)
{
    for (size_t i = 0; i < 4; i++) {
        to[i] = from[(i + 1) % 4] * 3 + addend;
    }
}

static const uint32_t start[4] = {1, 2, 3, 4};

/* Each pass has a dispatch that never changes, a copy, and a dispatch that always does. */
static vkml_plan_desc describe_loop(uint64_t passes, uint32_t result[static 4])
{
    vkml_plan_desc desc = {.formulas = vkml_arena_alloc(&arena, 1, sizeof *desc.formulas, &err)};
    MUST(desc.formulas);
    desc.formulas->arena = &arena;
    MUST(VKML_APPEND(&arena, &desc.kernels, kernel, &err));
    add_buffer(&desc, sizeof start, (vkml_data){.bytes = start, .size_bytes = sizeof start});
    add_buffer(&desc, sizeof start, (vkml_data){0});
    vkml_command *loop = add_command(&desc.commands, VKML_COMMAND_LOOP);
    vkml_commands body = {0};
    loop->loop.counter = vkml_formula_variable(desc.formulas, 1);
    add_mix(&body, 0, 7, 0);
    vkml_command *copy = add_command(&body, VKML_COMMAND_COPY);
    copy->copy.from = span_of(0, 0, 4);
    copy->copy.to = span_of(1, 12, 4);
    add_mix(&body, 1, 0, loop->loop.counter);
    add_command(&body, VKML_COMMAND_STOP)->stop.every = 1400;
    loop->loop.count = passes;
    loop->loop.body = body;

    memcpy(result, start, sizeof start);
    for (uint32_t pass = 0; pass < passes; pass++) {
        uint32_t other[4];
        mix(result, other, 7);
        other[3] = result[0];
        mix(other, result, pass);
    }
    return desc;
}

static void test_a_loop_of_many_batches(void)
{
    uint64_t pass_sum = 0;
    uint32_t expected[4];
    vkml_plan_desc desc = describe_loop(3000, expected);
    vkml_plan *plan = vkml_plan_create(device, &desc, VKML_PLAN_SAFE, &err);
    MUST(plan && vkml_plan_reset(plan, VKML_POISON, &err));
    vkml_plan_start(plan, &(vkml_run_options){0});
    for (vkml_stop stop = {0}; !stop.ended; pass_sum += stop.ended ? 0 : stop.pass) {
        MUST(vkml_plan_step(plan, &stop, &err));
    }
    check_span(plan, span_of(0, 0, sizeof expected), expected);
    CHECK_UINT(pass_sum, 1399 + 2799);
    vkml_plan_destroy(plan);
}

static PFN_vkQueueSubmit real_submit;
static unsigned submissions;

static VkResult VKAPI_CALL count_submission(VkQueue queue, uint32_t count, const VkSubmitInfo *info,
                                            VkFence fence)
{
    submissions++;
    return real_submit(queue, count, info, fence);
}

/* The caller reads a result at each stop, and at last sets the flag itself. */
static void test_a_pass_that_stops_and_may_end_takes_one_submission(void)
{
    uint32_t expected[4], result[4];
    vkml_plan_desc desc = describe_loop(30, expected);
    add_buffer(&desc, 2, (vkml_data){0});
    vkml_command *loop = desc.commands.items;
    loop->loop.count = 1000;
    loop->loop.body.items[loop->loop.body.count - 1].stop.every = 1;
    add_command(&loop->loop.body, VKML_COMMAND_UNTIL)->until = span_of(2, 1, 1);
    vkml_plan *plan = vkml_plan_create(device, &desc, VKML_PLAN_SAFE, &err);
    MUST(plan && vkml_plan_reset(plan, VKML_POISON, &err));
    vkml_vk *vk = &vkml_vk_device_of(plan->gpu)->instance.vk;
    real_submit = vk->QueueSubmit;
    vk->QueueSubmit = count_submission;

    unsigned fewest = UINT_MAX;
    vkml_plan_start(plan, &(vkml_run_options){0});
    for (vkml_stop stop = {0}; !stop.ended;) {
        submissions = 0;
        MUST(vkml_plan_step(plan, &stop, &err) &&
             vkml_plan_read(plan, span_of(0, 0, sizeof result), result, &err) &&
             (stop.pass != 29 || vkml_plan_write(plan, span_of(2, 1, 1), "x", &err)));
        fewest = stop.ended || submissions > fewest ? fewest : submissions;
    }
    CHECK_BYTES(result, expected, sizeof result);
    CHECK_UINT(fewest, 1);
    vk->QueueSubmit = real_submit;
    vkml_plan_destroy(plan);
}

static void test_each_sample_starts_afresh(void)
{
    uint32_t expected[4];
    vkml_plan_desc desc = describe_loop(5, expected);
    MUST(vkml_plan_warm(device, &desc, VKML_PLAN_FAST, &err));
    vkml_plan *plan = vkml_plan_create(device, &desc, VKML_PLAN_FAST, &err);
    MUST(plan && vkml_plan_reset(plan, VKML_POISON, &err));
    vkml_timer *timer = vkml_timer_create(plan, &err);
    MUST(timer);
    REQUIRE(vkml_timer_steps(timer)->count == 2);
    CHECK_UINT(vkml_timer_steps(timer)->items[1].passes, 5);

    const vkml_timing_options options = {.samples = 3, .flush_cache = true};
    double steps_ns[3 * 2] = {0}, whole_ns[3] = {0}, rate = 0;
    MUST(vkml_timer_sample_steps(timer, &options, steps_ns, &err) &&
         vkml_timer_sample_whole(timer, &options, whole_ns, &err) &&
         vkml_timer_copy_rate(timer, &options, 100001, &rate, &err));
    CHECK(steps_ns[5] > 0 && whole_ns[2] > 0 && rate > 0);
    check_span(plan, span_of(0, 0, sizeof expected), expected);
    vkml_timer_destroy(timer);
    vkml_plan_destroy(plan);
}

/* Calls inside calls, each of which logs the last word of its scratch as it starts and ends. */
typedef struct {
    vkml_plan_desc desc;
    uint32_t log[1024], indices[256];
    size_t logged;
} nest;

static void log_last_word(nest *it, vkml_span scratch, uint32_t expected)
{
    vkml_command *copy = add_command(&it->desc.commands, VKML_COMMAND_COPY);
    copy->copy.from = span_of(scratch.buffer, scratch.size_bytes - 4, 4);
    copy->copy.to = span_of(0, 4 * it->logged, 4);
    it->log[it->logged++] = expected;
}

static void add_call(nest *it, uint32_t caller, unsigned depth)
{
    vkml_plan_desc *desc = &it->desc;
    uint32_t index = (uint32_t)desc->callers.count + 1;
    vkml_plan_buffer_desc buffer = {.name = "scratch",
                                    .size_bytes = 4 + 4 * (vkml_random_bits(4, index) % 40000),
                                    .poisoned = index % 5,
                                    .call = index,
                                    .transient = true};
    MUST(VKML_APPEND(&arena, &desc->callers, caller, &err) &&
         VKML_APPEND(&arena, &desc->buffers, buffer, &err));
    vkml_span scratch = vkml_span_whole(desc, index);
    add_command(&desc->commands, VKML_COMMAND_CALL)->call.index = index;
    log_last_word(it, scratch, buffer.poisoned ? VKML_POISON : 0);
    vkml_command *fill = add_command(&desc->commands, VKML_COMMAND_FILL);
    it->indices[index] = index;
    fill->fill.span = scratch;
    fill->fill.pattern = (vkml_data){.bytes = &it->indices[index], .size_bytes = 4};
    for (unsigned i = 0; depth && i < 5; i++) {
        add_call(it, index, depth - 1);
    }
    log_last_word(it, scratch, index);
}

static PFN_vkCmdFillBuffer real_fill;
static unsigned poison_fills;

static void VKAPI_CALL count_fill(VkCommandBuffer commands, VkBuffer buffer, VkDeviceSize offset,
                                  VkDeviceSize size, uint32_t word)
{
    poison_fills += word == VKML_POISON;
    real_fill(commands, buffer, offset, size, word);
}

static void test_few_fills_poison_the_scratch_of_all_calls(void)
{
    nest it = {0};
    add_buffer(&it.desc, sizeof it.log, (vkml_data){0});
    for (int i = 0; i < 6; i++) {
        add_call(&it, 0, 2);
    }
    vkml_plan *plan = run(&it.desc);
    check_span(plan, span_of(0, 0, sizeof it.log), it.log);

    vkml_vk *vk = &vkml_vk_device_of(plan->gpu)->instance.vk;
    real_fill = vk->CmdFillBuffer;
    vk->CmdFillBuffer = count_fill;
    poison_fills = 0;
    MUST(vkml_plan_run(plan, &(vkml_run_options){.bare = true}, &err));
    CHECK_UINT(poison_fills, 0);
    MUST(vkml_plan_run(plan, &(vkml_run_options){0}, &err));
    CHECK(poison_fills > 1 && poison_fills < it.desc.callers.count / 5);
    check_span(plan, span_of(0, 0, sizeof it.log), it.log);
    vk->CmdFillBuffer = real_fill;
    vkml_plan_destroy(plan);
}

/* A software device is never given these kernels otherwise. A copy that left bytes out would
 * flatter the rate that every kernel is held against. */
static void test_the_timers_traffic(void)
{
    const size_t size_bytes = (size_t)16 * 2501;
    unsigned char *noise = make_noise(size_bytes);
    unsigned char *zeros = vkml_arena_alloc(&arena, size_bytes, 1, &err);
    vkml_plan_desc desc = {0};
    add_buffer(&desc, size_bytes, (vkml_data){.bytes = noise, .size_bytes = size_bytes});
    add_buffer(&desc, size_bytes, (vkml_data){0});
    vkml_plan *plan = run(&desc);
    vkml_traffic traffic = {.plan = plan, .arena = &plan->arena};
    vkml_gpu_range from = {plan->buffers[0].gpu, 0, size_bytes},
                   to = {plan->buffers[1].gpu, 0, size_bytes};
    for (vkml_traffic_kind which = VKML_TRAFFIC_SWEEP; which <= VKML_TRAFFIC_TRANSFER_COPY;
         which++) {
        MUST(zeros && vkml_plan_reset(plan, VKML_POISON, &err) &&
             vkml_traffic_prepare(&traffic, which, &err) &&
             vkml_traffic_record(&traffic, which, from, to, &err));
        check_span(plan, span_of(1, 0, size_bytes), which == VKML_TRAFFIC_SWEEP ? zeros : noise);
    }
    vkml_plan_destroy(plan);
}

/* Stand-ins for the driver's functions, of which one call fails. */
static struct {
    vkml_vk real;
    unsigned countdown; /* to that call; 0 once it has come */
    VkResult result;
} sabotage;

static bool is_due(VkResult result)
{
    bool due = sabotage.countdown && --sabotage.countdown == 0;
    sabotage.result = due ? result : sabotage.result;
    return due;
}

/* clang-format off */
#define EACH_FAILURE(X)                                                                            \
    X(AllocateMemory, VK_ERROR_OUT_OF_DEVICE_MEMORY,                                               \
      (VkDevice a, const VkMemoryAllocateInfo *b, const VkAllocationCallbacks *c,                  \
       VkDeviceMemory *d), (a, b, c, d))                                                           \
    X(CreateShaderModule, VK_ERROR_OUT_OF_DEVICE_MEMORY,                                           \
      (VkDevice a, const VkShaderModuleCreateInfo *b, const VkAllocationCallbacks *c,              \
       VkShaderModule *d), (a, b, c, d))                                                           \
    X(CreateDescriptorPool, VK_ERROR_OUT_OF_DEVICE_MEMORY,                                         \
      (VkDevice a, const VkDescriptorPoolCreateInfo *b, const VkAllocationCallbacks *c,            \
       VkDescriptorPool *d), (a, b, c, d))                                                         \
    X(QueueSubmit, VK_ERROR_OUT_OF_DEVICE_MEMORY,                                                  \
      (VkQueue a, uint32_t b, const VkSubmitInfo *c, VkFence d), (a, b, c, d))                     \
    X(WaitForFences, VK_ERROR_DEVICE_LOST,                                                         \
      (VkDevice a, uint32_t b, const VkFence *c, VkBool32 d, uint64_t e), (a, b, c, d, e))

/* NOLINTBEGIN(bugprone-macro-parentheses): these arguments bring their own. */
#define DEFINE_STAND_IN(name, result, parameters, arguments)                                       \
    static VkResult VKAPI_CALL failing_##name parameters                                           \
    {                                                                                              \
        return is_due(result) ? result : sabotage.real.name arguments;                             \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
#define INSTALL_STAND_IN(name, ...) vk->name = failing_##name;
/* clang-format on */

EACH_FAILURE(DEFINE_STAND_IN)

static bool run_and_read(const vkml_plan_desc *desc, uint32_t result[static 4])
{
    vkml_plan *plan = vkml_plan_create(device, desc, VKML_PLAN_SAFE, &err);
    bool ok = plan && vkml_plan_reset(plan, VKML_POISON, &err) &&
              vkml_plan_run(plan, &(vkml_run_options){0}, &err) &&
              vkml_plan_read(plan, span_of(0, 0, sizeof start), result, &err);
    vkml_plan_destroy(plan);
    return ok;
}

/* Each call fails in turn. The layer tells of anything that is then leaked, or freed in use. */
static void test_a_failing_device_harms_only_its_plan(void)
{
    uint32_t expected[4], result[4];
    vkml_plan_desc desc = describe_loop(20, expected);
    MUST(run_and_read(&desc, result));
    vkml_vk *vk = &vkml_vk_device_of(vkml_device_gpu(device, &err))->instance.vk;
    sabotage.real = *vk;
    EACH_FAILURE(INSTALL_STAND_IN)

    unsigned losses = 0, shortages = 0;
    for (sabotage.countdown = 1; !run_and_read(&desc, result);
         sabotage.countdown = losses + shortages + 1) {
        MUST(sabotage.countdown == 0);
        bool lost = sabotage.result == VK_ERROR_DEVICE_LOST;
        CHECK_INT(err.status, lost ? VKML_ERR_ENVIRONMENT : VKML_ERR_MEMORY);
        CHECK_CONTAINS(err.message, lost ? "the device was lost while " : "out of device memory ");
        losses += lost;
        shortages += !lost;
        MUST(run_and_read(&desc, result));
        CHECK_BYTES(result, expected, sizeof result);
        EACH_FAILURE(INSTALL_STAND_IN) /* as opening the device anew takes them out */
    }
    CHECK(sabotage.countdown > 0 && losses > 1 && shortages > 3);
    *vk = sabotage.real;
}

/* What the layer finds as the device closes can only be a warning. */
static void refuse_warnings(void *unused, const vkml_event *event)
{
    (void)unused;
    if (event->kind == VKML_EVENT_WARNING) {
        CHECK_STR(event->text, "");
    }
}

static void test_all(const char *validate)
{
    setenv("VKML_VALIDATE", validate, true);
    device = vkml_device_create(&(vkml_device_desc){0}, &(vkml_events){.receive = refuse_warnings},
                                &err);
    MUST(device);
    vkml_request request = {.path = "mix.slang", .text = source, .entry = "mix"};
    kernel = vkml_compile(vkml_device_compiler(device), &request, &arena, &err);
    MUST(kernel);
    test_fills_and_copies_of_any_alignment();
    test_transfers_longer_than_all_staging();
    test_a_loop_of_many_batches();
    test_a_pass_that_stops_and_may_end_takes_one_submission();
    test_each_sample_starts_afresh();
    test_few_fills_poison_the_scratch_of_all_calls();
    test_the_timers_traffic();
    test_a_failing_device_harms_only_its_plan();
    CHECK(vkml_device_driver_ns(device) > 0);
    vkml_device_close(device);
    vkml_arena_release(&arena);
}

int main(void)
{
    test_all("0");
    test_all("1");
    return check_status();
}
