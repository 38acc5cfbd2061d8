/* The floor for bench/latency.py: opens the first Vulkan device, closes it, and does nothing else.
 */
#define VK_NO_PROTOTYPES
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <vulkan/vulkan.h>

#define VULKAN(library, name) ((PFN_##name)dlsym(library, #name))

static void require(int holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "cannot %s\n", what);
        exit(EXIT_FAILURE);
    }
}

int main(void)
{
    void *loader = dlopen("libvulkan.so.1", RTLD_LAZY);
    require(loader != NULL, "load the Vulkan loader");

    VkInstanceCreateInfo instance_info = {
        .sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
        .pApplicationInfo = &(VkApplicationInfo){.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                                 .apiVersion = VK_API_VERSION_1_3},
    };
    VkInstance instance = VK_NULL_HANDLE;
    require(VULKAN(loader, vkCreateInstance)(&instance_info, NULL, &instance) == VK_SUCCESS,
            "create an instance");

    uint32_t count = 1;
    VkPhysicalDevice physical = VK_NULL_HANDLE;
    VULKAN(loader, vkEnumeratePhysicalDevices)(instance, &count, &physical);
    require(physical != VK_NULL_HANDLE, "find a device");

    VkDeviceCreateInfo device_info = {
        .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
        .queueCreateInfoCount = 1,
        .pQueueCreateInfos =
            &(VkDeviceQueueCreateInfo){.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                       .queueCount = 1,
                                       .pQueuePriorities = &(float){1}},
    };
    VkDevice device = VK_NULL_HANDLE;
    require(VULKAN(loader, vkCreateDevice)(physical, &device_info, NULL, &device) == VK_SUCCESS,
            "open the device");

    VULKAN(loader, vkDestroyDevice)(device, NULL);
    VULKAN(loader, vkDestroyInstance)(instance, NULL);
    return EXIT_SUCCESS;
}
