/* The host's cost of running a bound program, beside a minimal Vulkan program that does the same on
 * the same device with the same SPIR-V. Prints a line for each figure: its name, then microseconds
 * for vkml and for the minimal program. Rounds of the two take turns, and each figure is a median.
 */
#include <stdio.h>
#include <stdlib.h>

#include "base/os.h"
#include "base/sort.h"
#include "runtime/plan/device.h"
#include "runtime/vulkan/private/objects.h"

enum {
    ROUNDS = 51,
    ROUND_RUNS = 10,
    LOOP_DISPATCHES = 200,
};

#define KERNEL "bench/submit.slang"

static const char job_text[] =
    "{\"params\": {\"passes\": 1}, \"takes\": [\"y\"], \"steps\": [{\"repeat\": \"passes\","
    " \"steps\": [{\"kernel\": \"" KERNEL "\", \"groups\": 1}]}]}";

static vkml_error err;

static void require(bool holds)
{
    if (!holds) {
        fprintf(stderr, "%s\n", vkml_error_format(&err, (char[VKML_ERROR_TEXT_BYTES]){0}));
        exit(EXIT_FAILURE);
    }
}

static void require_success(VkResult result)
{
    require(vkml_vk_succeeded(result, "run the minimal program", &err));
}

/* vkml lends it the objects that such a program makes once. */
typedef struct {
    const vkml_vk_device *device;
    const vkml_vk_pipeline *pipeline;
    uint64_t address;
    VkCommandPool pool;
    VkCommandBuffer commands;
    VkFence fence;
} minimal;

static minimal create_minimal(vkml_device *device, vkml_arena *arena)
{
    vkml_gpu *gpu = vkml_device_gpu(device, &err);
    vkml_pipeline_request request = {.kernel = vkml_compile(vkml_device_compiler(device),
                                                            &(vkml_request){.path = KERNEL}, arena,
                                                            &err)};
    require(request.kernel && vkml_pipelines_create(gpu, arena, &request, 1, &err));
    const vkml_gpu_buffer *y = vkml_gpu_buffer_create(gpu, arena, sizeof(uint32_t), &err);
    require(y);
    minimal it = {.device = vkml_vk_device_of(gpu),
                  .pipeline = vkml_vk_pipeline_of(request.pipeline),
                  .address = y->address};
    const vkml_vk *vk = it.device->vk;
    VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                    .queueFamilyIndex = it.device->physical.family_index};
    require_success(vk->CreateCommandPool(it.device->handle, &pool, NULL, &it.pool));
    VkCommandBufferAllocateInfo one = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                       .commandPool = it.pool,
                                       .commandBufferCount = 1};
    require_success(vk->AllocateCommandBuffers(it.device->handle, &one, &it.commands));
    VkFenceCreateInfo fence = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    require_success(vk->CreateFence(it.device->handle, &fence, NULL, &it.fence));
    return it;
}

static void submit_minimal(const minimal *it, unsigned dispatches)
{
    const vkml_vk *vk = it->device->vk;
    const VkPipelineStageFlags compute = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
    VkCommandBufferBeginInfo once = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                     .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    require_success(vk->BeginCommandBuffer(it->commands, &once));
    vk->CmdBindPipeline(it->commands, VK_PIPELINE_BIND_POINT_COMPUTE, it->pipeline->handle);
    for (unsigned left = dispatches; left--;) {
        VkMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                                   .srcAccessMask = VK_ACCESS_SHADER_WRITE_BIT,
                                   .dstAccessMask =
                                       left ? VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT
                                            : VK_ACCESS_HOST_READ_BIT};
        vk->CmdPushConstants(it->commands, it->pipeline->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                             sizeof it->address, &it->address);
        vk->CmdDispatch(it->commands, 1, 1, 1);
        vk->CmdPipelineBarrier(it->commands, compute, left ? compute : VK_PIPELINE_STAGE_HOST_BIT,
                               0, 1, &barrier, 0, NULL, 0, NULL);
    }
    require_success(vk->EndCommandBuffer(it->commands));
    VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                         .commandBufferCount = 1,
                         .pCommandBuffers = &it->commands};
    require_success(vk->QueueSubmit(it->device->queue, 1, &info, it->fence));
}

static void wait_for_minimal(const minimal *it)
{
    const vkml_vk *vk = it->device->vk;
    require_success(vk->WaitForFences(it->device->handle, 1, &it->fence, true, UINT64_MAX));
    require_success(vk->ResetFences(it->device->handle, 1, &it->fence));
    require_success(vk->ResetCommandPool(it->device->handle, it->pool, 0));
}

static double median(double *values)
{
    vkml_sort_doubles(values, ROUNDS);
    return values[ROUNDS / 2];
}

static void compare(vkml_device *device, const vkml_job *job, const minimal *peer,
                    unsigned dispatches)
{
    vkml_buffer *y = vkml_buffer_create(device, &(vkml_buffer_desc){.dtype = VKML_U32}, &err);
    require(y);
    vkml_program_desc desc = {.args = &(vkml_arg){"y", y},
                              .arg_count = 1,
                              .params = &(vkml_param){"passes", .number = dispatches},
                              .param_count = 1};
    vkml_program *program = vkml_program_create(device, job, &desc, &err);
    require(program);

    double submit_us[2][ROUNDS] = {0}, whole_us[2][ROUNDS] = {0};
    for (unsigned run = 0; run < 2 * ROUNDS * ROUND_RUNS; run++) {
        unsigned is_peer = run / ROUND_RUNS % 2, round = run / ROUND_RUNS / 2;
        uint64_t start_ns = vkml_now_ns();
        is_peer ? submit_minimal(peer, dispatches) : require(vkml_program_submit(program, &err));
        uint64_t sent_ns = vkml_now_ns();
        is_peer ? wait_for_minimal(peer) : require(vkml_device_wait(device, &err));
        whole_us[is_peer][round] += (double)(vkml_now_ns() - start_ns) / 1e3 / ROUND_RUNS;
        submit_us[is_peer][round] += (double)(sent_ns - start_ns) / 1e3 / ROUND_RUNS;
    }
    uint32_t count = 0;
    require(vkml_buffer_read(y, 0, &count, sizeof count, &err));
    require(count == ROUNDS * ROUND_RUNS * dispatches ||
            vkml_fail(&err, VKML_ERR_CHECK, VKML_NOWHERE, "only %u dispatches ran", count));
    printf("record and submit %u\t%.2f\t%.2f\n", dispatches, median(submit_us[0]),
           median(submit_us[1]));
    printf("record, submit and wait for %u\t%.2f\t%.2f\n", dispatches, median(whole_us[0]),
           median(whole_us[1]));
    vkml_program_destroy(program);
    vkml_buffer_destroy(y);
}

int main(void)
{
    vkml_arena arena = {0};
    vkml_device *device = vkml_device_open(&(vkml_device_desc){0}, &err);
    require(device);
    require(vkml_device_gpu(device, &err)->ops->dispatch == vkml_vk_dispatch ||
            vkml_fail(&err, VKML_ERR_INPUT, VKML_NOWHERE, "this needs a Vulkan device"));
    vkml_job *job = vkml_job_parse(job_text, "submit.json", &err);
    require(job);
    minimal peer = create_minimal(device, &arena);
    printf("%s\n", vkml_device_name(device));
    compare(device, job, &peer, 1);
    compare(device, job, &peer, LOOP_DISPATCHES);

    peer.device->vk->DestroyFence(peer.device->handle, peer.fence, NULL);
    peer.device->vk->DestroyCommandPool(peer.device->handle, peer.pool, NULL);
    vkml_arena_release(&arena);
    vkml_job_destroy(job);
    vkml_device_close(device);
    return EXIT_SUCCESS;
}
