#include "runtime/vulkan/device.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/vulkan/private/batch.h"

#define INSTALL_LAYER                                                                              \
    "the Vulkan validation layer, which is not installed (the package vulkan-validationlayers on " \
    "Debian and Ubuntu)"

static bool fail_without_device(const char *too_old, vkml_error *err)
{
    vkml_error_set(err, VKML_ERR_ENVIRONMENT, VKML_NOWHERE, "no Vulkan 1.3 device was found");
    if (too_old[0]) {
        vkml_error_append(err, "; the driver of '%s' is older", too_old);
    }
    if (getenv("VK_DRIVER_FILES")) {
        vkml_error_append(err, " among VK_DRIVER_FILES (%s)", getenv("VK_DRIVER_FILES"));
    }
    vkml_error_append(err, "\ninstall your GPU's Vulkan driver, or the software device lavapipe: "
                           "the package mesa-vulkan-drivers on Debian, Ubuntu and Fedora");
    return false;
}

bool vkml_device_list(vkml_arena *arena, vkml_device_infos *infos, vkml_error *err)
{
    char too_old[VK_MAX_PHYSICAL_DEVICE_NAME_SIZE] = "";
    vkml_physical *physical = VKML_NEW(arena, vkml_physical, 1, err);
    bool ok = physical;
    for (vkml_drivers drivers = 0; ok && drivers < VKML_DRIVERS_COUNT; drivers++) {
        vkml_instance instance;
        ok = vkml_instance_open(&instance, drivers, NULL, err);
        for (uint32_t i = 0; ok && i < instance.device_count; i++) {
            ok = vkml_physical_query(physical, &instance, i, arena, err) &&
                 VKML_APPEND(arena, infos, physical->info, err);
        }
        if (instance.too_old[0]) {
            memcpy(too_old, instance.too_old, sizeof too_old);
        }
        vkml_instance_close(&instance);
    }
    return ok && (infos->count || fail_without_device(too_old, err));
}

static bool is_chosen(const vkml_device *device, const char *choice, unsigned long position)
{
    if (!choice) {
        return true;
    }
    /* A longer number is part of a name, such as 4090. */
    size_t digits = strspn(choice, "0123456789");
    if (digits == strlen(choice) && digits <= 2) {
        return strtoul(choice, NULL, 10) == position;
    }
    VkPhysicalDeviceProperties properties;
    device->vk->GetPhysicalDeviceProperties(vkml_device_physical(device), &properties);
    return strcasestr(properties.deviceName, choice) ||
           (strcasecmp(choice, "lavapipe") == 0 && strstr(properties.deviceName, "llvmpipe"));
}

static bool fail_to_choose(vkml_device *device, const char *choice, vkml_error *err)
{
    vkml_device_infos infos = {0};
    if (vkml_device_list(&device->arena, &infos, err)) {
        vkml_error_set(err, VKML_ERR_ENVIRONMENT, VKML_NOWHERE,
                       "no device matches '%s'; the devices are", choice ? choice : "");
        for (size_t i = 0; i < infos.count; i++) {
            vkml_error_append(err, "\n  %zu  %s", i, infos.items[i].name);
        }
    }
    return false;
}

static bool choose(vkml_device *device, const char *choice, vkml_error *err)
{
    unsigned long position = 0;
    for (device->drivers = 0; device->drivers < VKML_DRIVERS_COUNT; device->drivers++) {
        if (!vkml_instance_open(&device->instance, device->drivers, NULL, err)) {
            return false;
        }
        for (device->index = 0; device->index < device->instance.device_count; device->index++) {
            if (is_chosen(device, choice, position++)) {
                return vkml_physical_query(&device->physical, &device->instance, device->index,
                                           &device->arena, err);
            }
        }
        vkml_instance_close(&device->instance);
    }
    return fail_to_choose(device, choice, err);
}

vkml_device *vkml_device_choose(const char *choice, const vkml_events *events, vkml_error *err)
{
    uint64_t start_ns = vkml_now_ns();
    vkml_arena arena = {0};
    vkml_device *device = VKML_NEW(&arena, vkml_device, 1, err);
    if (!device) {
        return NULL;
    }
    device->arena = arena;
    device->events = events;
    device->vk = &device->instance.vk;
    pthread_mutex_init(&device->layer.lock, NULL);
    if (!choose(device, choice, err)) {
        vkml_device_destroy(device);
        return NULL;
    }
    device->driver_ns = vkml_now_ns() - start_ns;
    return device;
}

static void close_device(vkml_device *device)
{
    if (!device->handle) {
        return;
    }
    vkml_stream_destroy(device);
    for (size_t i = 0; i < VKML_COUNT(device->samplers); i++) {
        device->vk->DestroySampler(device->handle, device->samplers[i], NULL);
        device->samplers[i] = VK_NULL_HANDLE;
    }
    device->vk->DestroyDevice(device->handle, NULL);
    device->handle = VK_NULL_HANDLE;
    device->lost = false;
}

/* Drivers finish writing their caches of machine code here, so a process should not skip it. */
void vkml_device_destroy(vkml_device *device)
{
    if (!device) {
        return;
    }
    close_device(device);
    vkml_instance_close(&device->instance);
    vkml_error complaint;
    if (!vkml_layer_drain(&device->layer, device->events, true, &complaint)) {
        vkml_emit(device->events, VKML_EVENT_WARNING, "%s", complaint.message);
    }
    vkml_arena_release(&device->layer.arena);
    pthread_mutex_destroy(&device->layer.lock);
    vkml_arena arena = device->arena;
    vkml_arena_release(&arena);
}

const vkml_device_info *vkml_device_about(const vkml_device *device)
{
    return &device->physical.info;
}

uint64_t vkml_device_driver_ns(const vkml_device *device)
{
    return device->driver_ns;
}

const vkml_device_limits *vkml_device_limits_of(const vkml_device *device)
{
    return &device->physical.limits;
}

void vkml_device_mute(vkml_device *device, bool muted)
{
    device->muted = muted;
}

bool vkml_device_take_fault(vkml_device *device, vkml_fault *fault)
{
    return vkml_layer_take_fault(&device->layer, fault);
}

/* Earlier batches may still be running, on memory that is about to be freed. On a device that is
 * truly lost, the wait is bound to end. */
void vkml_device_abandon(vkml_device *device)
{
    if (!device->lost) {
        device->vk->QueueWaitIdle(device->queue);
    }
    device->lost = true;
}

bool vkml_device_succeeded(vkml_device *device, VkResult result, const char *action,
                           vkml_error *err)
{
    if (result == VK_ERROR_DEVICE_LOST) {
        vkml_device_abandon(device);
    }
    return vkml_vk_succeeded(result, action, err);
}

/* Layers come with the instance, so other tasks take another instance. */
static bool set_layer_tasks(vkml_device *device, vkml_layer_tasks tasks, vkml_error *err)
{
    if (device->instance.device_count <= device->index ||
        memcmp(&tasks, &device->layer.tasks, sizeof tasks) != 0) {
        vkml_instance_close(&device->instance);
        device->layer.tasks = tasks;
        bool layered = tasks.validate || tasks.checked || tasks.prints;
        if (!vkml_instance_open(&device->instance, device->drivers, layered ? &device->layer : NULL,
                                err)) {
            return false;
        }
    }
    if (device->instance.device_count <= device->index) {
        return vkml_fail(err, VKML_ERR_ENVIRONMENT, VKML_NOWHERE, "the device '%s' is gone",
                         device->physical.info.name);
    }
    if (device->instance.messenger) {
        vkml_layer_warn_of_age(&device->layer, device->events);
        return true;
    }
    if (tasks.validate) {
        return vkml_fail(err, VKML_ERR_ENVIRONMENT, VKML_NOWHERE,
                         "VKML_VALIDATE needs " INSTALL_LAYER);
    }
    if (tasks.prints) {
        vkml_emit(device->events, VKML_EVENT_WARNING,
                  "printf prints nothing without " INSTALL_LAYER);
    }
    if (tasks.checked) {
        vkml_emit(device->events, VKML_EVENT_WARNING,
                  "of the accesses out of bounds, only writes next to a buffer can be found "
                  "without " INSTALL_LAYER);
    }
    return true;
}

static bool create_device(vkml_device *device, vkml_device_mode mode, vkml_error *err)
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
    VkResult result = device->vk->CreateDevice(vkml_device_physical(device), &info, NULL, &handle);
    if (!vkml_vk_succeeded(result, "open the device", err)) {
        return false;
    }
    device->handle = handle;
    device->mode = mode;
    device->vk->GetDeviceQueue(handle, queue.queueFamilyIndex, 0, &device->queue);
    device->stream = vkml_stream_create(err);
    return device->stream;
}

bool vkml_device_open(vkml_device *device, vkml_device_mode mode, vkml_error *err)
{
    if (device->stream && !device->lost && memcmp(&mode, &device->mode, sizeof mode) == 0) {
        return true;
    }
    uint64_t start_ns = vkml_now_ns();
    vkml_emit(device->events, VKML_EVENT_ACTIVITY, "opening %s", device->physical.info.name);
    close_device(device);
    const char *validate = getenv("VKML_VALIDATE");
    vkml_layer_tasks tasks = {.validate = validate && validate[0] && strcmp(validate, "0") != 0,
                              .checked = mode.checked,
                              .prints = mode.prints};
    bool ok = set_layer_tasks(device, tasks, err) && create_device(device, mode, err);
    device->driver_ns += vkml_now_ns() - start_ns;
    return ok;
}
