/* Launches cubic.slang from plain Vulkan. All that depends on the kernel comes from cubic.h, which
 * vkml writes: the SPIR-V, the bindings, the group size, and the struct of push constants. */
#include <stdio.h>
#include <stdlib.h>

#include <vulkan/vulkan.h>

#include "cubic.h"

enum {
    VALUE_COUNT = 100
};

#define TRY(call) exit_on_failure(call, #call)

typedef struct {
    VkInstance instance;
    VkPhysicalDevice physical;
    VkDevice device;
    uint32_t queue_family;
} gpu_context;

typedef struct {
    VkBuffer handle;
    VkDeviceMemory memory;
    void *mapped;
} host_buffer;

typedef struct {
    VkDescriptorSetLayout set_layout;
    VkPipelineLayout layout;
    VkPipeline handle;
    VkDescriptorPool pool;
    VkDescriptorSet set;
} kernel_pipeline;

static void exit_on_failure(VkResult result, const char *call)
{
    if (result < 0) {
        fprintf(stderr, "%s failed with VkResult %d\n", call, result);
        exit(EXIT_FAILURE);
    }
}

static uint32_t find_compute_family(VkPhysicalDevice physical)
{
    VkQueueFamilyProperties families[16];
    uint32_t count = 16;
    vkGetPhysicalDeviceQueueFamilyProperties(physical, &count, families);
    uint32_t family = 0;
    while (family + 1 < count && !(families[family].queueFlags & VK_QUEUE_COMPUTE_BIT)) {
        family++;
    }
    return family;
}

static gpu_context open_first_device(void)
{
    gpu_context gpu;
    VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                     .apiVersion = VK_API_VERSION_1_3};
    VkInstanceCreateInfo instance = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                     .pApplicationInfo = &application};
    TRY(vkCreateInstance(&instance, NULL, &gpu.instance));

    uint32_t count = 1;
    TRY(vkEnumeratePhysicalDevices(gpu.instance, &count, &gpu.physical));
    if (count == 0) {
        fprintf(stderr, "no Vulkan device\n");
        exit(EXIT_FAILURE);
    }
    gpu.queue_family = find_compute_family(gpu.physical);

    float priority = 1;
    VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                     .queueFamilyIndex = gpu.queue_family,
                                     .queueCount = 1,
                                     .pQueuePriorities = &priority};
    VkDeviceCreateInfo device = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                 .queueCreateInfoCount = 1,
                                 .pQueueCreateInfos = &queue};
    TRY(vkCreateDevice(gpu.physical, &device, NULL, &gpu.device));
    return gpu;
}

/* Vulkan promises every buffer such a type. */
static uint32_t find_coherent_memory(VkPhysicalDevice physical, uint32_t allowed_types)
{
    VkPhysicalDeviceMemoryProperties memory;
    vkGetPhysicalDeviceMemoryProperties(physical, &memory);
    uint32_t type = 0;
    while (!(allowed_types >> type & 1) ||
           !(memory.memoryTypes[type].propertyFlags & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT)) {
        type++;
    }
    return type;
}

static host_buffer create_buffer(const gpu_context *gpu, VkDeviceSize size_bytes)
{
    host_buffer buffer;
    VkBufferCreateInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                               .size = size_bytes,
                               .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT};
    TRY(vkCreateBuffer(gpu->device, &info, NULL, &buffer.handle));

    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(gpu->device, buffer.handle, &needs);
    VkMemoryAllocateInfo allocation = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
        .allocationSize = needs.size,
        .memoryTypeIndex = find_coherent_memory(gpu->physical, needs.memoryTypeBits)};
    TRY(vkAllocateMemory(gpu->device, &allocation, NULL, &buffer.memory));
    TRY(vkBindBufferMemory(gpu->device, buffer.handle, buffer.memory, 0));
    TRY(vkMapMemory(gpu->device, buffer.memory, 0, VK_WHOLE_SIZE, 0, &buffer.mapped));
    return buffer;
}

static kernel_pipeline create_pipeline(VkDevice device)
{
    kernel_pipeline pipeline = {0};
    VkDescriptorSetLayoutBinding bindings[CUBIC_BINDING_COUNT];
    for (size_t i = 0; i < CUBIC_BINDING_COUNT; i++) {
        bindings[i] = (VkDescriptorSetLayoutBinding){.binding = cubic_bindings[i].binding,
                                                     .descriptorType = cubic_bindings[i].type,
                                                     .descriptorCount = cubic_bindings[i].count,
                                                     .stageFlags = VK_SHADER_STAGE_COMPUTE_BIT};
    }
    VkDescriptorSetLayoutCreateInfo set_layout = {
        .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
        .bindingCount = CUBIC_BINDING_COUNT,
        .pBindings = bindings};
    TRY(vkCreateDescriptorSetLayout(device, &set_layout, NULL, &pipeline.set_layout));

    VkPushConstantRange push = {.stageFlags = VK_SHADER_STAGE_COMPUTE_BIT,
                                .size = sizeof(cubic_parameters)};
    VkPipelineLayoutCreateInfo layout = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                         .setLayoutCount = 1,
                                         .pSetLayouts = &pipeline.set_layout,
                                         .pushConstantRangeCount = 1,
                                         .pPushConstantRanges = &push};
    TRY(vkCreatePipelineLayout(device, &layout, NULL, &pipeline.layout));

    VkShaderModuleCreateInfo code = {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                     .codeSize = sizeof cubic_spirv,
                                     .pCode = cubic_spirv};
    VkComputePipelineCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .pName = CUBIC_ENTRY},
        .layout = pipeline.layout};
    TRY(vkCreateShaderModule(device, &code, NULL, &info.stage.module));
    TRY(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, &info, NULL, &pipeline.handle));
    vkDestroyShaderModule(device, info.stage.module, NULL);
    return pipeline;
}

static void bind_values(VkDevice device, kernel_pipeline *pipeline, VkBuffer values)
{
    VkDescriptorPoolSize size = {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1};
    VkDescriptorPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                       .maxSets = 1,
                                       .poolSizeCount = 1,
                                       .pPoolSizes = &size};
    TRY(vkCreateDescriptorPool(device, &pool, NULL, &pipeline->pool));

    VkDescriptorSetAllocateInfo set = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                       .descriptorPool = pipeline->pool,
                                       .descriptorSetCount = 1,
                                       .pSetLayouts = &pipeline->set_layout};
    TRY(vkAllocateDescriptorSets(device, &set, &pipeline->set));

    VkDescriptorBufferInfo buffer = {.buffer = values, .range = VK_WHOLE_SIZE};
    VkWriteDescriptorSet write = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                  .dstSet = pipeline->set,
                                  .dstBinding = CUBIC_VALUES_BINDING,
                                  .descriptorCount = 1,
                                  .descriptorType = size.type,
                                  .pBufferInfo = &buffer};
    vkUpdateDescriptorSets(device, 1, &write, 0, NULL);
}

static void record(VkCommandBuffer commands, const kernel_pipeline *pipeline,
                   const cubic_parameters *parameters)
{
    VkCommandBufferBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    TRY(vkBeginCommandBuffer(commands, &begin));
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline->handle);
    vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline->layout,
                            CUBIC_VALUES_SET, 1, &pipeline->set, 0, NULL);
    vkCmdPushConstants(commands, pipeline->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                       sizeof *parameters, parameters);
    vkCmdDispatch(commands, (parameters->count + CUBIC_GROUP_SIZE_X - 1) / CUBIC_GROUP_SIZE_X, 1,
                  1);

    VkMemoryBarrier to_host = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                               .srcAccessMask = VK_ACCESS_SHADER_WRITE_BIT,
                               .dstAccessMask = VK_ACCESS_HOST_READ_BIT};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_PIPELINE_STAGE_HOST_BIT,
                         0, 1, &to_host, 0, NULL, 0, NULL);
    TRY(vkEndCommandBuffer(commands));
}

static void launch(const gpu_context *gpu, const kernel_pipeline *pipeline,
                   const cubic_parameters *parameters)
{
    VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                    .queueFamilyIndex = gpu->queue_family};
    VkCommandBufferAllocateInfo allocation = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandBufferCount = 1};
    VkCommandBuffer commands;
    TRY(vkCreateCommandPool(gpu->device, &pool, NULL, &allocation.commandPool));
    TRY(vkAllocateCommandBuffers(gpu->device, &allocation, &commands));
    record(commands, pipeline, parameters);

    VkQueue queue;
    vkGetDeviceQueue(gpu->device, gpu->queue_family, 0, &queue);
    VkSubmitInfo submit = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                           .commandBufferCount = 1,
                           .pCommandBuffers = &commands};
    TRY(vkQueueSubmit(queue, 1, &submit, VK_NULL_HANDLE));
    TRY(vkQueueWaitIdle(queue));
    vkDestroyCommandPool(gpu->device, allocation.commandPool, NULL);
}

static void destroy(const gpu_context *gpu, const kernel_pipeline *pipeline,
                    const host_buffer *buffer)
{
    vkDestroyDescriptorPool(gpu->device, pipeline->pool, NULL);
    vkDestroyPipeline(gpu->device, pipeline->handle, NULL);
    vkDestroyPipelineLayout(gpu->device, pipeline->layout, NULL);
    vkDestroyDescriptorSetLayout(gpu->device, pipeline->set_layout, NULL);
    vkDestroyBuffer(gpu->device, buffer->handle, NULL);
    vkFreeMemory(gpu->device, buffer->memory, NULL);
    vkDestroyDevice(gpu->device, NULL);
    vkDestroyInstance(gpu->instance, NULL);
}

int main(void)
{
    gpu_context gpu = open_first_device();
    host_buffer buffer = create_buffer(&gpu, VALUE_COUNT * sizeof(float));
    kernel_pipeline pipeline = create_pipeline(gpu.device);
    bind_values(gpu.device, &pipeline, buffer.handle);

    float *values = buffer.mapped;
    for (int x = 0; x < VALUE_COUNT; x++) {
        values[x] = (float)x;
    }
    /* The shader has padding between these two, and so has the struct. */
    cubic_parameters parameters = {.count = VALUE_COUNT, .coefficients = {2, 0, -3, 1}};
    launch(&gpu, &pipeline, &parameters);

    /* Whole numbers under 2^24, so float is exact. */
    int right = 0;
    for (int x = 0; x < VALUE_COUNT; x++) {
        right += values[x] == (float)(2 * x * x * x - 3 * x + 1);
    }
    printf("%d of %d values are right\n", right, VALUE_COUNT);

    destroy(&gpu, &pipeline, &buffer);
    return right == VALUE_COUNT ? EXIT_SUCCESS : EXIT_FAILURE;
}
