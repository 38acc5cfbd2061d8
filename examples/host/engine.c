#include "engine.h"

#include <stdio.h>
#include <stdlib.h>

#define TRY(call) exit_on_failure(call, #call)

static void exit_on_failure(VkResult result, const char *call)
{
    if (result < 0) {
        fprintf(stderr, "%s failed with VkResult %d\n", call, result);
        exit(EXIT_FAILURE);
    }
}

engine engine_start(void)
{
    engine it = {0};
    VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                     .apiVersion = VK_API_VERSION_1_3};
    VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                 .pApplicationInfo = &application};
    TRY(vkCreateInstance(&info, NULL, &it.instance));
    uint32_t count = 1;
    TRY(vkEnumeratePhysicalDevices(it.instance, &count, &it.physical_device));
    exit_on_failure(count ? VK_SUCCESS : VK_ERROR_INITIALIZATION_FAILED, "finding a device");

    VkQueueFamilyProperties families[16];
    count = 16;
    vkGetPhysicalDeviceQueueFamilyProperties(it.physical_device, &count, families);
    while (it.queue_family + 1 < count &&
           !(families[it.queue_family].queueFlags & VK_QUEUE_COMPUTE_BIT)) {
        it.queue_family++;
    }
    return it;
}

void engine_open_device(engine *it, VkDeviceCreateInfo *info)
{
    static const float priority = 1;
    static VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                            .queueCount = 1,
                                            .pQueuePriorities = &priority};
    queue.queueFamilyIndex = it->queue_family;
    info->sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO;
    info->queueCreateInfoCount = 1;
    info->pQueueCreateInfos = &queue;
    TRY(vkCreateDevice(it->physical_device, info, NULL, &it->device));

    VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                    .queueFamilyIndex = it->queue_family};
    TRY(vkCreateCommandPool(it->device, &pool, NULL, &it->command_pool));
    VkCommandBufferAllocateInfo one = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                       .commandPool = it->command_pool,
                                       .commandBufferCount = 1};
    TRY(vkAllocateCommandBuffers(it->device, &one, &it->commands));
}

void engine_create_buffer(engine *it, VkDeviceSize size_bytes, VkBufferUsageFlags usage)
{
    VkBufferCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = size_bytes, .usage = usage};
    TRY(vkCreateBuffer(it->device, &info, NULL, &it->buffer));
    VkMemoryRequirements needs;
    VkPhysicalDeviceMemoryProperties kinds;
    vkGetBufferMemoryRequirements(it->device, it->buffer, &needs);
    vkGetPhysicalDeviceMemoryProperties(it->physical_device, &kinds);

    /* Vulkan promises every buffer a coherent type. */
    uint32_t type = 0;
    while (!(needs.memoryTypeBits >> type & 1) ||
           !(kinds.memoryTypes[type].propertyFlags & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT)) {
        type++;
    }
    VkMemoryAllocateFlagsInfo flags = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                       .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    VkMemoryAllocateInfo allocation = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags, needs.size,
                                       type};
    TRY(vkAllocateMemory(it->device, &allocation, NULL, &it->memory));
    TRY(vkBindBufferMemory(it->device, it->buffer, it->memory, 0));
    TRY(vkMapMemory(it->device, it->memory, 0, VK_WHOLE_SIZE, 0, &it->mapped));
}

void engine_begin_frame(const engine *it)
{
    VkCommandBufferBeginInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    TRY(vkResetCommandPool(it->device, it->command_pool, 0));
    TRY(vkBeginCommandBuffer(it->commands, &info));
}

void engine_run_frame(const engine *it)
{
    VkQueue queue = VK_NULL_HANDLE;
    vkGetDeviceQueue(it->device, it->queue_family, 0, &queue);
    VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                         .commandBufferCount = 1,
                         .pCommandBuffers = &it->commands};
    TRY(vkEndCommandBuffer(it->commands));
    TRY(vkQueueSubmit(queue, 1, &info, VK_NULL_HANDLE));
    TRY(vkQueueWaitIdle(queue));
}

void engine_stop(const engine *it)
{
    vkDestroyBuffer(it->device, it->buffer, NULL);
    vkFreeMemory(it->device, it->memory, NULL);
    vkDestroyCommandPool(it->device, it->command_pool, NULL);
    vkDestroyDevice(it->device, NULL);
    vkDestroyInstance(it->instance, NULL);
}
