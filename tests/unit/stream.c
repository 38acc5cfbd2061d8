/* The stream and the memory of a Vulkan device, as its driver sees them: the test stands between,
 * and counts barriers, submissions and allocations. */
#include <threads.h>

#include "base/os.h"
#include "base/tensor/random.h"
#include "compiler/compiler.h"
#include "runtime/vulkan/private/objects.h"
#include "tests/unit/check.h"

static const char source[] =
    "[numthreads(1, 1, 1)] void add(uniform uint *from, uniform uint *to) { *to = *from + 1; }\n"
    "uniform uint addend;\n"
    "[numthreads(1, 1, 1)] void bump(RWStructuredBuffer<uint> y) { y[0] += addend; }\n";

static _Thread_local vkml_error err;
static const vkml_events events;
static const vkml_kernel *add, *bump;

#define MUST(call) REQUIRE((call) || (fprintf(stderr, "%s\n", err.message), false))

static vkml_vk real;
static struct {
    unsigned barriers, submissions, set_updates, allocations, live_allocations;
    uint64_t allocated_bytes;
    unsigned dispatch_ms, batch_ms, longest_batch_ms; /* that dispatches seem to take */
    unsigned sent_ms[8], waits;
} seen;

/* NOLINTNEXTLINE(readability-function-size): the parameters are Vulkan's. */
static void VKAPI_CALL count_barrier(VkCommandBuffer commands, VkPipelineStageFlags before,
                                     VkPipelineStageFlags after, VkDependencyFlags flags,
                                     uint32_t count, const VkMemoryBarrier *barriers,
                                     uint32_t buffers, const VkBufferMemoryBarrier *of_buffers,
                                     uint32_t images, const VkImageMemoryBarrier *of_images)
{
    seen.barriers++;
    real.CmdPipelineBarrier(commands, before, after, flags, count, barriers, buffers, of_buffers,
                            images, of_images);
}

static void VKAPI_CALL count_dispatch(VkCommandBuffer commands, uint32_t x, uint32_t y, uint32_t z)
{
    seen.batch_ms += seen.dispatch_ms * x;
    real.CmdDispatch(commands, 1, y, z);
}

static VkResult VKAPI_CALL count_submission(VkQueue queue, uint32_t count, const VkSubmitInfo *info,
                                            VkFence fence)
{
    seen.longest_batch_ms = (unsigned)vkml_max(seen.longest_batch_ms, seen.batch_ms);
    seen.sent_ms[seen.submissions++ % VKML_COUNT(seen.sent_ms)] = seen.batch_ms;
    seen.batch_ms = 0;
    return real.QueueSubmit(queue, count, info, fence);
}

static VkResult VKAPI_CALL wait_as_if_slow(VkDevice device, uint32_t count, const VkFence *fences,
                                           VkBool32 all, uint64_t limit)
{
    unsigned ms = seen.sent_ms[seen.waits++ % VKML_COUNT(seen.sent_ms)];
    if (ms) {
        thrd_sleep(&(struct timespec){ms / 1000, ms % 1000 * 1000000L}, NULL);
    }
    return real.WaitForFences(device, count, fences, all, limit);
}

static void VKAPI_CALL count_update(VkDevice device, uint32_t count,
                                    const VkWriteDescriptorSet *writes, uint32_t copy_count,
                                    const VkCopyDescriptorSet *copies)
{
    seen.set_updates++;
    real.UpdateDescriptorSets(device, count, writes, copy_count, copies);
}

static VkResult VKAPI_CALL count_allocation(VkDevice device, const VkMemoryAllocateInfo *info,
                                            const VkAllocationCallbacks *host,
                                            VkDeviceMemory *memory)
{
    seen.allocations++;
    seen.live_allocations++;
    seen.allocated_bytes += info->allocationSize;
    return real.AllocateMemory(device, info, host, memory);
}

static void VKAPI_CALL count_free(VkDevice device, VkDeviceMemory memory,
                                  const VkAllocationCallbacks *host)
{
    seen.live_allocations--;
    real.FreeMemory(device, memory, host);
}

typedef struct {
    vkml_arena arena;
    vkml_gpu *gpu;
    vkml_pipeline *add, *bump;
    vkml_gpu_buffer *words;
} fixture;

enum {
    WORDS = 256
};

static void open_fixture(fixture *it, vkml_gpu_mode mode)
{
    *it = (fixture){.gpu = vkml_gpu_choose(getenv("VKML_DEVICE"), &events, &err)};
    vkml_pipeline_request requests[] = {{.kernel = add}, {.kernel = bump}};
    MUST(it->gpu && vkml_gpu_open(it->gpu, mode, &err) &&
         vkml_pipelines_create(it->gpu, &it->arena, requests, VKML_COUNT(requests), &err));
    it->add = requests[0].pipeline;
    it->bump = requests[1].pipeline;
    vkml_gpu_range all = {.size_bytes = WORDS * sizeof(uint32_t)};
    all.buffer = it->words = vkml_gpu_buffer_create(it->gpu, &it->arena, all.size_bytes, &err);
    MUST(it->words && vkml_stream_fill(it->gpu, all, "", 1, &err) &&
         vkml_stream_finish(it->gpu, &err));
}

static void close_fixture(fixture *it)
{
    MUST(vkml_stream_finish(it->gpu, &err));
    vkml_arena_release(&it->arena);
    vkml_gpu_destroy(it->gpu);
}

static void watch(const fixture *it)
{
    vkml_vk *vk = &vkml_vk_device_of(it->gpu)->instance.vk;
    real = *vk;
    vk->CmdPipelineBarrier = count_barrier;
    vk->CmdDispatch = count_dispatch;
    vk->QueueSubmit = count_submission;
    vk->WaitForFences = wait_as_if_slow;
    vk->UpdateDescriptorSets = count_update;
    vk->AllocateMemory = count_allocation;
    vk->FreeMemory = count_free;
}

static vkml_gpu_range word(const fixture *it, uint64_t index)
{
    return (vkml_gpu_range){it->words, index * sizeof(uint32_t), sizeof(uint32_t)};
}

static uint32_t read_word(const fixture *it, vkml_gpu_range range)
{
    uint32_t value = 0;
    MUST(vkml_stream_download(it->gpu, range, &value, &err));
    return value;
}

/* `launch` gives what matters to the test. */
static void launch_add(const fixture *it, uint64_t from, uint64_t to, vkml_launch launch)
{
    uint64_t start = vkml_gpu_buffer_address(it->words);
    launch.pipeline = it->add;
    launch.push_constants = (uint64_t[]){start + 4 * from, start + 4 * to};
    launch.pointees =
        (vkml_pointee[]){{.range = word(it, from)}, {.range = word(it, to), .writes = true}};
    launch.pointee_count = 2;
    launch.groups[0] += !launch.groups[0];
    launch.groups[1] = launch.groups[2] = 1;
    MUST(vkml_stream_dispatch(it->gpu, &launch, &err));
}

static void launch_bump(const fixture *it, vkml_gpu_range y, uint32_t addend, vkml_cost *cost)
{
    vkml_gpu_binding bindings[2];
    MUST(bump->descriptors.count == VKML_COUNT(bindings));
    for (size_t i = 0; i < VKML_COUNT(bindings); i++) {
        const vkml_descriptor *slot = &bump->descriptors.items[i];
        bindings[i] = (vkml_gpu_binding){
            .set = slot->set,
            .binding = slot->binding,
            .kind = slot->kind,
            .writes = slot->writes,
            .block = slot->writes ? NULL : &addend,
            .range = slot->writes ? y : (vkml_gpu_range){.size_bytes = sizeof addend}};
    }
    vkml_launch launch = {.pipeline = it->bump,
                          .bindings = bindings,
                          .binding_count = VKML_COUNT(bindings),
                          .groups = {1, 1, 1},
                          .cost = cost};
    MUST(vkml_stream_dispatch(it->gpu, &launch, &err));
}

static unsigned barriers_before(const fixture *it, uint64_t from, uint64_t to, bool complete)
{
    unsigned earlier = seen.barriers;
    launch_add(it, from, to, (vkml_launch){.pointees_complete = complete});
    return seen.barriers - earlier;
}

static void test_barriers_follow_slices(const fixture *it)
{
    CHECK_UINT(barriers_before(it, 0, 10, true), 0);
    CHECK_UINT(barriers_before(it, 0, 30, true), 0);
    CHECK_UINT(barriers_before(it, 0, 20, true), 0);  /* between two that were written */
    CHECK_UINT(barriers_before(it, 30, 40, true), 1); /* reads what was written */
    CHECK_UINT(barriers_before(it, 1, 30, true), 1);  /* writes what was read */
    CHECK_UINT(barriers_before(it, 2, 30, true), 1);  /* writes what was written */
    CHECK_UINT(barriers_before(it, 50, 51, false), 1);
    CHECK_UINT(barriers_before(it, 60, 61, true), 1);
    CHECK_UINT(read_word(it, word(it, 40)), 2);
}

/* Against a plain record of every word, with more slices between barriers than the stream keeps. */
static void test_no_barrier_is_missing(const fixture *it)
{
    bool read[WORDS] = {0}, written[WORDS] = {0};
    unsigned placed = 0;
    for (uint64_t i = 0; i < 2000; i++) {
        uint64_t from = vkml_random_bits(1, i) % WORDS, to = vkml_random_bits(2, i) % WORDS;
        if (barriers_before(it, from, to, true)) {
            memset(read, 0, sizeof read);
            memset(written, 0, sizeof written);
            placed++;
        }
        CHECK(!written[from] && !written[to] && !read[to]);
        read[from] = written[to] = true;
    }
    CHECK(placed < 2000 / 4);
    MUST(vkml_stream_finish(it->gpu, &err));
}

static void run_loop(const fixture *it, unsigned passes, unsigned ms, uint32_t groups,
                     vkml_cost *cost)
{
    seen.dispatch_ms = ms;
    for (unsigned i = 0; i < passes; i++) {
        launch_add(it, 0, 0, (vkml_launch){.groups = {groups}, .cost = cost});
    }
    seen.dispatch_ms = 0;
}

/* A busy machine makes the stream only more careful, so it cannot fail these. */
static void test_no_batch_runs_long(const fixture *it)
{
    vkml_cost cheap = {0}, slow = {0}, grown = {0};
    run_loop(it, 1500, 0, 1, &cheap);
    run_loop(it, 12, 40, 1, &slow);
    run_loop(it, 100, 1, 1, &grown);
    run_loop(it, 12, 1, 40, &grown);
    MUST(vkml_stream_finish(it->gpu, &err));
    CHECK(seen.longest_batch_ms >= 40 && seen.longest_batch_ms <= 250);
}

/* Batches of 16, 32 and 64 dispatches are on their way before the rest is recorded. */
static void test_a_repeated_program_starts_early(const fixture *it)
{
    vkml_cost costs[200] = {0};
    uint32_t first = read_word(it, word(it, 0)), rounds = 0;
    unsigned submissions = 0, updates = 0;
    do {
        submissions = seen.submissions;
        updates = seen.set_updates;
        for (uint32_t i = 0; i < VKML_COUNT(costs); i++) {
            launch_bump(it, word(it, 0), i, &costs[i]);
        }
        MUST(vkml_stream_submit(it->gpu, &err) && vkml_stream_finish(it->gpu, &err));
    } while (++rounds < 50 && (seen.submissions - submissions > 4 || seen.set_updates > updates));
    CHECK(rounds < 50);
    CHECK_UINT(seen.submissions - submissions, 4);
    CHECK_UINT(read_word(it, word(it, 0)), first + rounds * (199 * 200 / 2));
}

/* More of them than a batch keeps, and on buffers that take each other's place. */
static void test_no_descriptor_set_goes_stale(const fixture *it)
{
    for (uint32_t round = 1; round <= 6; round++) {
        vkml_arena arena = {0};
        vkml_gpu_range y = {vkml_gpu_buffer_create(it->gpu, &arena, 300000, &err), 0, 4};
        uint32_t count = round <= 4 ? 1 : 4000;
        MUST(y.buffer && vkml_stream_upload(it->gpu, y, &round, &err));
        for (uint32_t i = 1; i <= count; i++) {
            launch_bump(it, y, i, NULL);
        }
        CHECK_UINT(read_word(it, y), round + count * (count + 1) / 2);
        vkml_arena_release(&arena);
    }
}

static void test_large_buffers_waste_little(const fixture *it)
{
    for (uint64_t size_bytes = 3 << 20; size_bytes < 100 << 20; size_bytes = size_bytes * 7 / 2) {
        vkml_arena arena = {0};
        seen.allocated_bytes = 0;
        for (int i = 0; i < 20; i++) {
            MUST(vkml_gpu_buffer_create(it->gpu, &arena, size_bytes, &err));
        }
        CHECK(seen.allocated_bytes <= 23 * size_bytes);
        vkml_arena_release(&arena);
    }
}

/* Each buffer is filled with its number, so one that overlaps another shows. */
static void test_buffers_come_and_go_in_any_order(const fixture *it)
{
    static struct {
        vkml_arena arena;
        vkml_gpu_range range;
    } slots[500];
    unsigned allocations = seen.allocations, live = seen.live_allocations;
    for (uint64_t i = 0; i < 5000; i++) {
        uint32_t index = vkml_random_bits(3, i) % VKML_COUNT(slots);
        vkml_gpu_range *range = &slots[index].range;
        if (range->buffer) {
            vkml_gpu_range last = {range->buffer, range->size_bytes - 4, 4};
            CHECK_UINT(read_word(it, (vkml_gpu_range){range->buffer, 0, 4}), index);
            CHECK_UINT(read_word(it, last), index);
            vkml_arena_clear(&slots[index].arena);
        }
        range->size_bytes = 4 + 4 * (vkml_random_bits(4, i) % 2000);
        range->buffer =
            vkml_gpu_buffer_create(it->gpu, &slots[index].arena, range->size_bytes, &err);
        MUST(range->buffer && vkml_stream_fill(it->gpu, *range, &index, sizeof index, &err));
        CHECK_UINT(vkml_gpu_buffer_address(range->buffer) % 16, 0);
    }
    MUST(vkml_stream_finish(it->gpu, &err));
    CHECK(seen.allocations - allocations <= 10);
    for (size_t i = 0; i < VKML_COUNT(slots); i++) {
        vkml_arena_release(&slots[i].arena);
    }
    CHECK_UINT(seen.live_allocations, live);
}

static void count_on_own_device(void *total)
{
    fixture it;
    open_fixture(&it, (vkml_gpu_mode){0});
    for (int i = 0; i < 300; i++) {
        launch_add(&it, 0, 0, (vkml_launch){0});
    }
    *(uint32_t *)total = read_word(&it, word(&it, 0));
    close_fixture(&it);
}

static void test_two_threads_have_a_device_each(void)
{
    uint32_t totals[2] = {0};
    vkml_thread *other = vkml_thread_start(count_on_own_device, &totals[1]);
    REQUIRE(other);
    count_on_own_device(&totals[0]);
    vkml_thread_join(other);
    CHECK(totals[0] == 300 && totals[1] == 300);
}

static size_t count_variables(void)
{
    extern char **environ; /* NOLINT(readability-redundant-declaration) */
    size_t count = 0;
    while (environ[count]) {
        count++;
    }
    return count;
}

int main(void)
{
    vkml_arena arena = {0};
    vkml_compiler *compiler = vkml_compiler_create(true, &events, &err);
    vkml_request request = {.path = "stream.slang", .text = source, .entry = "add"};
    MUST(compiler && (add = vkml_compile(compiler, &request, &arena, &err)));
    request.entry = "bump";
    MUST(bump = vkml_compile(compiler, &request, &arena, &err));

    size_t variables = count_variables();
    test_two_threads_have_a_device_each();
    fixture it;
    open_fixture(&it, (vkml_gpu_mode){.robust = true});
    watch(&it);
    test_barriers_follow_slices(&it);
    test_no_barrier_is_missing(&it);
    test_no_batch_runs_long(&it);
    test_a_repeated_program_starts_early(&it);
    test_no_descriptor_set_goes_stale(&it);
    test_large_buffers_waste_little(&it);
    test_buffers_come_and_go_in_any_order(&it);
    close_fixture(&it);
    CHECK_UINT(count_variables(), variables);
    vkml_compiler_destroy(compiler);
    vkml_arena_release(&arena);
    return check_status();
}
