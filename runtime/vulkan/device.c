/* Opens a device in the way that a piece of work needs. */
#include <stdlib.h>
#include <string.h>

#include "runtime/vulkan/private/batch.h"

#define INSTALL_LAYER                                                                              \
    "the Vulkan validation layer, which is not installed (the package vulkan-validationlayers on " \
    "Debian and Ubuntu)%s"

static void close_device(vkml_vk_device *device)
{
    if (!device->handle) {
        return;
    }
    vkml_stream_destroy(device);
    for (size_t i = 0; i < VKML_COUNT(device->samplers); i++) {
        device->vk->DestroySampler(device->handle, device->samplers[i], NULL);
        device->samplers[i] = VK_NULL_HANDLE;
    }
    if (!device->instance.borrowed) {
        device->vk->DestroyDevice(device->handle, NULL);
    }
    device->handle = VK_NULL_HANDLE;
    device->lost = false;
}

/* Drivers finish writing their caches of machine code here, so a process should not skip it. */
static void destroy(vkml_gpu *gpu)
{
    vkml_vk_device *device = vkml_vk_device_of(gpu);
    close_device(device);
    vkml_instance_close(&device->instance);
    vkml_error complaint;
    if (!vkml_layer_drain(&device->layer, device->gpu.events, true, &complaint)) {
        vkml_emit(device->gpu.events, VKML_EVENT_WARNING, "%s", complaint.message);
    }
    vkml_arena_release(&device->layer.arena);
    vkml_arena arena = device->arena;
    vkml_arena_release(&arena);
}

/* Earlier batches may still be running, on memory that is about to be freed. On a device that is
 * truly lost, the wait is bound to end. */
void vkml_vk_device_abandon(vkml_vk_device *device)
{
    if (!device->lost) {
        device->vk->QueueWaitIdle(device->queue);
    }
    device->lost = true;
}

bool vkml_vk_device_succeeded(vkml_vk_device *device, VkResult result, const char *action,
                              vkml_error *err)
{
    if (result == VK_ERROR_DEVICE_LOST) {
        vkml_vk_device_abandon(device);
    }
    return vkml_vk_succeeded(result, action, err);
}

/* Layers come with the instance, so other tasks take another instance. */
static bool set_layer_tasks(vkml_vk_device *device, vkml_layer_tasks tasks, vkml_error *err)
{
    if (device->instance.device_count <= device->index ||
        memcmp(&tasks, &device->layer.tasks, sizeof tasks) != 0) {
        vkml_instance_close(&device->instance);
        device->layer.tasks = tasks;
        vkml_text troubles = {.arena = &device->arena}; /* those were told when it was chosen */
        bool layered = tasks.validate || tasks.prints;
        if (!vkml_instance_open(&device->instance, device->drivers, layered ? &device->layer : NULL,
                                &troubles, err)) {
            return false;
        }
    }
    if (device->instance.device_count <= device->index) {
        return vkml_fail(err, VKML_ERR_ENVIRONMENT, VKML_NOWHERE, "the device '%s' is gone",
                         device->physical.info.name);
    }
    if (device->instance.messenger) {
        return true;
    }
    if (tasks.validate) {
        return vkml_fail(err, VKML_ERR_ENVIRONMENT, VKML_NOWHERE,
                         "VKML_VALIDATE needs " INSTALL_LAYER, device->layer.trouble);
    }
    if (tasks.prints) {
        vkml_emit(device->gpu.events, VKML_EVENT_WARNING,
                  "printf prints nothing without " INSTALL_LAYER, device->layer.trouble);
    }
    return true;
}

bool vkml_vk_device_start(vkml_vk_device *device, VkDevice handle, uint32_t queue_index,
                          vkml_error *err)
{
    device->handle = handle;
    device->vk->GetDeviceQueue(handle, device->physical.family_index, queue_index, &device->queue);
    device->stream = vkml_stream_create(err);
    return device->stream;
}

static bool create_device(vkml_vk_device *device, vkml_gpu_mode mode, vkml_error *err)
{
    vkml_feature_request request;
    vkml_features_request(&device->physical.features, mode, &request);
    VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                     .queueFamilyIndex = device->physical.family_index,
                                     .queueCount = 1,
                                     .pQueuePriorities = &(float){1}};
    VkDeviceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                               .pNext = &request.features.groups[0],
                               .queueCreateInfoCount = 1,
                               .pQueueCreateInfos = &queue,
                               .enabledExtensionCount = request.extension_count,
                               .ppEnabledExtensionNames = request.extensions};
    VkDevice handle = VK_NULL_HANDLE;
    VkResult result = vkml_instance_create_device(&device->instance,
                                                  vkml_vk_device_physical(device), info, &handle);
    device->mode = mode;
    return vkml_vk_succeeded(result, "open the device", err) &&
           vkml_vk_device_start(device, handle, 0, err);
}

static bool open_device(vkml_gpu *gpu, vkml_gpu_mode mode, vkml_error *err)
{
    vkml_vk_device *device = vkml_vk_device_of(gpu);
    if (device->instance.borrowed ||
        (device->stream && !device->lost && memcmp(&mode, &device->mode, sizeof mode) == 0)) {
        return true;
    }
    uint64_t start_ns = vkml_now_ns();
    vkml_emit(device->gpu.events, VKML_EVENT_ACTIVITY, "opening %s", device->physical.info.name);
    close_device(device);
    const char *validate = getenv("VKML_VALIDATE");
    vkml_layer_tasks tasks = {.validate = validate && validate[0] && strcmp(validate, "0") != 0,
                              .prints = mode.prints};
    bool ok = set_layer_tasks(device, tasks, err) && create_device(device, mode, err);
    device->gpu.driver_ns += vkml_now_ns() - start_ns;
    return ok;
}

static const vkml_gpu_ops ops = {
    .destroy = destroy,
    .open = open_device,
    .create_buffer = vkml_vk_create_buffer,
    .create_image = vkml_vk_create_image,
    .create_pipeline = vkml_vk_create_pipeline,
    .statistics = vkml_vk_statistics,
    .submit = vkml_vk_submit,
    .finish = vkml_vk_finish,
    .upload = vkml_vk_upload,
    .download = vkml_vk_download,
    .prefetch = vkml_vk_prefetch,
    .fill = vkml_vk_fill,
    .copy = vkml_vk_copy,
    .load_image = vkml_vk_load_image,
    .store_image = vkml_vk_store_image,
    .clear_image = vkml_vk_clear_image,
    .dispatch = vkml_vk_dispatch,
    .create_stopwatch = vkml_vk_create_stopwatch,
    .stamp = vkml_vk_stamp,
    .read_stopwatch = vkml_vk_read_stopwatch,
};

vkml_vk_device *vkml_vk_device_create(const vkml_events *events, vkml_error *err)
{
    vkml_arena arena = {0};
    vkml_vk_device *device = VKML_NEW(&arena, vkml_vk_device, 1, err);
    if (device) {
        device->arena = arena;
        device->gpu = (vkml_gpu){.ops = &ops, .info = &device->physical.info, .events = events};
        device->vk = &device->instance.vk;
    }
    return device;
}
