/* Lists the devices, and picks one. */
#include <stdlib.h>
#include <string.h>

#include "runtime/vulkan/private/loops.h"

static bool fail_without_device(vkml_text *troubles, vkml_error *err)
{
    const char *reasons = vkml_text_finish(troubles, err);
    if (!reasons) {
        return false;
    }
    vkml_error_set(err, VKML_ERR_ENVIRONMENT, VKML_NOWHERE, "no Vulkan 1.3 device was found");
    if (getenv("VK_DRIVER_FILES")) {
        vkml_error_append(err, " among VK_DRIVER_FILES (%s)", getenv("VK_DRIVER_FILES"));
    }
    vkml_error_append(err,
                      "%s\n%s your GPU's Vulkan driver, or the software device lavapipe: "
                      "the package mesa-vulkan-drivers on Debian, Ubuntu and Fedora\n"
                      "or use a simulated GPU, which needs no driver: --device sim:nvidia",
                      reasons, reasons[0] ? "repair or update" : "install");
    return false;
}

static bool warn_of(vkml_text *troubles, const vkml_events *events, vkml_error *err)
{
    const char *reasons = vkml_text_finish(troubles, err);
    if (reasons && reasons[0]) {
        vkml_emit(events, VKML_EVENT_WARNING, "%s", reasons + 1);
    }
    return reasons;
}

bool vkml_vulkan_list(vkml_arena *arena, const vkml_events *events, vkml_gpu_infos *infos,
                      vkml_error *err)
{
    vkml_text troubles = {.arena = arena};
    vkml_physical *physical = VKML_NEW(arena, vkml_physical, 1, err);
    bool ok = physical;
    for (vkml_drivers drivers = 0; ok && drivers < VKML_DRIVERS_COUNT; drivers++) {
        vkml_instance instance;
        ok = vkml_instance_open(&instance, drivers, NULL, &troubles, err);
        for (uint32_t i = 0; ok && i < instance.device_count; i++) {
            ok = vkml_physical_query(physical, &instance, i, NULL, arena, err) &&
                 VKML_APPEND(arena, infos, physical->info, err);
        }
        vkml_instance_close(&instance);
    }
    return ok &&
           (infos->count ? warn_of(&troubles, events, err) : fail_without_device(&troubles, err));
}

static bool is_chosen(const vkml_vk_device *device, const char *choice, unsigned long position)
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
    device->vk->GetPhysicalDeviceProperties(vkml_vk_device_physical(device), &properties);
    return strcasestr(properties.deviceName, choice) ||
           (strcasecmp(choice, "lavapipe") == 0 && strstr(properties.deviceName, "llvmpipe"));
}

static bool fail_to_choose(vkml_vk_device *device, const char *choice, vkml_error *err)
{
    vkml_gpu_infos infos = {0};
    if (vkml_vulkan_list(&device->arena, device->gpu.events, &infos, err)) {
        vkml_error_set(err, VKML_ERR_ENVIRONMENT, VKML_NOWHERE,
                       "no device matches '%s'; the devices are", choice ? choice : "");
        for (size_t i = 0; i < infos.count; i++) {
            vkml_error_append(err, "\n  %zu  %s", i, infos.items[i].name);
        }
    }
    return false;
}

static bool choose(vkml_vk_device *device, const char *choice, vkml_error *err)
{
    vkml_text troubles = {.arena = &device->arena};
    unsigned long position = 0;
    for (device->drivers = 0; device->drivers < VKML_DRIVERS_COUNT; device->drivers++) {
        if (!vkml_instance_open(&device->instance, device->drivers, NULL, &troubles, err)) {
            return false;
        }
        for (device->index = 0; device->index < device->instance.device_count; device->index++) {
            if (is_chosen(device, choice, position++)) {
                /* Whoever ends up on a software device unasked should hear why. */
                return vkml_physical_query(&device->physical, &device->instance, device->index,
                                           NULL, &device->arena, err) &&
                       (choice || !device->physical.info.software ||
                        warn_of(&troubles, device->gpu.events, err));
            }
        }
        vkml_instance_close(&device->instance);
    }
    return fail_to_choose(device, choice, err);
}

vkml_gpu *vkml_vulkan_choose(const char *choice, const vkml_events *events, vkml_error *err)
{
    uint64_t start_ns = vkml_now_ns();
    vkml_vk_device *device = vkml_vk_device_create(events, err);
    if (!device) {
        return NULL;
    }
    if (!choose(device, choice, err) || !vkml_loops_prepare(device, err)) {
        vkml_gpu_destroy(&device->gpu);
        return NULL;
    }
    device->gpu.driver_ns = vkml_now_ns() - start_ns;
    return &device->gpu;
}
