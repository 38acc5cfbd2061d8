/* For bench/engine.py: what vkml adds to a submission, beside a Vulkan program that does the least
 * it can; and the host's time for a call of the library's matmul that reads a loop's counter.
 *
 * It runs in a folder that holds count.json, count.spv and matmuls.json, and prints the
 * median microseconds of each of the three. */
#define VK_NO_PROTOTYPES
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vulkan.h>

#include "base/os.h"
#include "base/sort.h"
#include "include/vkml.h"

enum {
    ROUNDS = 2001,
    MATMUL_ROUNDS = 51,
    MATMUL_PASSES = 200
};

static vkml_error err;
static void *loader;

#define VK(name) ((PFN_vk##name)dlsym(loader, "vk" #name))
#define INFO(type, tag, ...) (&(Vk##type){.sType = VK_STRUCTURE_TYPE_##tag, __VA_ARGS__})

static void require(bool holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "cannot %s: %s\n", what, err.message);
        exit(EXIT_FAILURE);
    }
}

static void must(VkResult result)
{
    require(result == VK_SUCCESS, "use Vulkan");
}

static double now_us(void)
{
    return (double)vkml_now_ns() * 1e-3;
}

static double median(double *samples, size_t count)
{
    vkml_sort_doubles(samples, count);
    return samples[count / 2];
}

/* ---- The peer. Its command buffer is recorded once, and the end of the process frees it all. */

typedef struct {
    VkDevice device;
    VkQueue queue;
    VkCommandBuffer commands;
    VkFence fence;
    PFN_vkQueueSubmit submit;
    PFN_vkWaitForFences wait;
    PFN_vkResetFences reset;
} peer;

static VkPhysicalDevice find_device(const char *name)
{
    VkInstance instance;
    VkPhysicalDevice all[16];
    uint32_t count = 16;
    VkApplicationInfo *about =
        INFO(ApplicationInfo, APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_3);
    must(VK(CreateInstance)(
        INFO(InstanceCreateInfo, INSTANCE_CREATE_INFO, .pApplicationInfo = about), NULL,
        &instance));
    must(VK(EnumeratePhysicalDevices)(instance, &count, all));
    for (uint32_t i = 0; i < count; i++) {
        VkPhysicalDeviceProperties properties;
        VK(GetPhysicalDeviceProperties)(all[i], &properties);
        if (strcmp(properties.deviceName, name) == 0) {
            return all[i];
        }
    }
    require(false, "find vkml's device");
    return NULL;
}

static VkBuffer make_buffer(VkPhysicalDevice physical, VkDevice device)
{
    VkBuffer buffer;
    VkDeviceMemory memory;
    VkMemoryRequirements needs;
    VkPhysicalDeviceMemoryProperties types;
    must(VK(CreateBuffer)(device,
                          INFO(BufferCreateInfo, BUFFER_CREATE_INFO, .size = 4,
                               .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT),
                          NULL, &buffer));
    VK(GetBufferMemoryRequirements)(device, buffer, &needs);
    VK(GetPhysicalDeviceMemoryProperties)(physical, &types);
    uint32_t type = 0;
    while (!(needs.memoryTypeBits >> type & 1) ||
           !(types.memoryTypes[type].propertyFlags & VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT)) {
        type++;
    }
    must(VK(AllocateMemory)(device,
                            INFO(MemoryAllocateInfo, MEMORY_ALLOCATE_INFO,
                                 .allocationSize = needs.size, .memoryTypeIndex = type),
                            NULL, &memory));
    must(VK(BindBufferMemory)(device, buffer, memory, 0));
    return buffer;
}

static VkPipeline make_pipeline(VkDevice device, VkPipelineLayout layout)
{
    static uint32_t code[4096];
    FILE *file = fopen("count.spv", "rb");
    require(file != NULL, "open count.spv");
    size_t size_bytes = fread(code, 1, sizeof code, file);
    fclose(file);

    VkPipelineShaderStageCreateInfo stage =
        *INFO(PipelineShaderStageCreateInfo, PIPELINE_SHADER_STAGE_CREATE_INFO,
              .stage = VK_SHADER_STAGE_COMPUTE_BIT, .pName = "main");
    must(VK(CreateShaderModule)(device,
                                INFO(ShaderModuleCreateInfo, SHADER_MODULE_CREATE_INFO,
                                     .codeSize = size_bytes, .pCode = code),
                                NULL, &stage.module));
    VkPipeline pipeline;
    must(VK(CreateComputePipelines)(device, NULL, 1,
                                    INFO(ComputePipelineCreateInfo, COMPUTE_PIPELINE_CREATE_INFO,
                                         .stage = stage, .layout = layout),
                                    NULL, &pipeline));
    return pipeline;
}

static void record(const peer *p, VkBuffer buffer)
{
    VkDescriptorSetLayoutBinding binding = {0, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1,
                                            VK_SHADER_STAGE_COMPUTE_BIT, NULL};
    VkDescriptorSetLayout set_layout;
    VkPipelineLayout layout;
    VkDescriptorPool pool;
    VkDescriptorSet set;
    must(VK(CreateDescriptorSetLayout)(p->device,
                                       INFO(DescriptorSetLayoutCreateInfo,
                                            DESCRIPTOR_SET_LAYOUT_CREATE_INFO, .bindingCount = 1,
                                            .pBindings = &binding),
                                       NULL, &set_layout));
    must(VK(CreatePipelineLayout)(p->device,
                                  INFO(PipelineLayoutCreateInfo, PIPELINE_LAYOUT_CREATE_INFO,
                                       .setLayoutCount = 1, .pSetLayouts = &set_layout),
                                  NULL, &layout));
    VkDescriptorPoolSize size = {binding.descriptorType, 1};
    must(VK(CreateDescriptorPool)(p->device,
                                  INFO(DescriptorPoolCreateInfo, DESCRIPTOR_POOL_CREATE_INFO,
                                       .maxSets = 1, .poolSizeCount = 1, .pPoolSizes = &size),
                                  NULL, &pool));
    must(VK(AllocateDescriptorSets)(p->device,
                                    INFO(DescriptorSetAllocateInfo, DESCRIPTOR_SET_ALLOCATE_INFO,
                                         .descriptorPool = pool, .descriptorSetCount = 1,
                                         .pSetLayouts = &set_layout),
                                    &set));
    VkDescriptorBufferInfo range = {buffer, 0, VK_WHOLE_SIZE};
    VkWriteDescriptorSet *write =
        INFO(WriteDescriptorSet, WRITE_DESCRIPTOR_SET, .dstSet = set, .descriptorCount = 1,
             .descriptorType = binding.descriptorType, .pBufferInfo = &range);
    VK(UpdateDescriptorSets)(p->device, 1, write, 0, NULL);

    const VkPipelineBindPoint compute = VK_PIPELINE_BIND_POINT_COMPUTE;
    must(VK(BeginCommandBuffer)(
        p->commands, INFO(CommandBufferBeginInfo, COMMAND_BUFFER_BEGIN_INFO, .flags = 0)));
    VK(CmdBindPipeline)(p->commands, compute, make_pipeline(p->device, layout));
    VK(CmdBindDescriptorSets)(p->commands, compute, layout, 0, 1, &set, 0, NULL);
    VK(CmdDispatch)(p->commands, 1, 1, 1);
    must(VK(EndCommandBuffer)(p->commands));
}

static peer open_peer(const char *name)
{
    loader = dlopen("libvulkan.so.1", RTLD_LAZY);
    require(loader != NULL, "load the Vulkan loader");
    VkPhysicalDevice physical = find_device(name);
    peer p = {.submit = VK(QueueSubmit), .wait = VK(WaitForFences), .reset = VK(ResetFences)};
    VkDeviceQueueCreateInfo *queue = INFO(DeviceQueueCreateInfo, DEVICE_QUEUE_CREATE_INFO,
                                          .queueCount = 1, .pQueuePriorities = &(float){1});
    must(VK(CreateDevice)(physical,
                          INFO(DeviceCreateInfo, DEVICE_CREATE_INFO, .queueCreateInfoCount = 1,
                               .pQueueCreateInfos = queue),
                          NULL, &p.device));
    VK(GetDeviceQueue)(p.device, 0, 0, &p.queue);
    VkCommandPool pool;
    must(VK(CreateCommandPool)(
        p.device, INFO(CommandPoolCreateInfo, COMMAND_POOL_CREATE_INFO, .flags = 0), NULL, &pool));
    must(VK(AllocateCommandBuffers)(p.device,
                                    INFO(CommandBufferAllocateInfo, COMMAND_BUFFER_ALLOCATE_INFO,
                                         .commandPool = pool, .commandBufferCount = 1),
                                    &p.commands));
    must(VK(CreateFence)(p.device, INFO(FenceCreateInfo, FENCE_CREATE_INFO, .flags = 0), NULL,
                         &p.fence));
    record(&p, make_buffer(physical, p.device));
    return p;
}

static void run_peer(const peer *p)
{
    must(p->submit(
        p->queue, 1,
        INFO(SubmitInfo, SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &p->commands),
        p->fence));
    must(p->wait(p->device, 1, &p->fence, VK_TRUE, UINT64_MAX));
    must(p->reset(p->device, 1, &p->fence));
}

/* ---- vkml */

/* The two take turns in runs of 100, since a GPU takes long to change from one's queue to the
 * other's. */
static void time_submissions(vkml_device *device)
{
    static double ours[ROUNDS], theirs[ROUNDS];
    vkml_buffer *total = vkml_buffer_create(device, &(vkml_buffer_desc){.dtype = VKML_U32}, &err);
    vkml_job *job = total ? vkml_job_load("count.json", &err) : NULL;
    vkml_program_desc desc = {.args = &(vkml_arg){"total", total}, .arg_count = 1};
    vkml_program *program = job ? vkml_program_create(device, job, &desc, &err) : NULL;
    require(program != NULL, "create a program");
    peer p = open_peer(vkml_device_name(device));

    for (size_t first = 0; first < ROUNDS; first += 100) {
        for (size_t i = first; i < first + 100 && i < ROUNDS; i++) {
            double start = now_us();
            require(vkml_program_submit(program, &err) && vkml_device_wait(device, &err), "submit");
            ours[i] = now_us() - start;
        }
        for (size_t i = first; i < first + 100 && i < ROUNDS; i++) {
            double start = now_us();
            run_peer(&p);
            theirs[i] = now_us() - start;
        }
    }
    uint32_t count = 0;
    require(vkml_buffer_read(total, 0, &count, sizeof count, &err) && count == ROUNDS,
            "find each submission counted");
    printf("%f %f\n", median(ours, ROUNDS), median(theirs, ROUNDS));
    vkml_program_destroy(program);
    vkml_job_destroy(job);
    vkml_buffer_destroy(total);
}

/* The driver's time to record and submit is included. */
static void time_matmuls(vkml_device *device)
{
    double samples[MATMUL_ROUNDS];
    vkml_job *job = vkml_job_load("matmuls.json", &err);
    vkml_program_desc desc = {.params = &(vkml_param){"passes", .number = MATMUL_PASSES},
                              .param_count = 1};
    vkml_program *program = job ? vkml_program_create(device, job, &desc, &err) : NULL;
    require(program != NULL, "create a program");
    for (size_t i = 0; i < MATMUL_ROUNDS; i++) {
        double start = now_us();
        require(vkml_program_submit(program, &err), "submit");
        samples[i] = (now_us() - start) / MATMUL_PASSES;
        require(vkml_device_wait(device, &err), "wait");
    }
    printf("%f\n", median(samples, MATMUL_ROUNDS));
    vkml_program_destroy(program);
    vkml_job_destroy(job);
}

int main(void)
{
    vkml_device *device = vkml_device_open(&(vkml_device_desc){0}, &err);
    require(device != NULL, "open a device");
    time_submissions(device);
    time_matmuls(device);
    vkml_device_close(device);
    return EXIT_SUCCESS;
}
