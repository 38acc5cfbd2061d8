#include "runtime/plan/device.h"

#include <stdlib.h>
#include <string.h>

#include "base/os.h"
#include "base/version.h"

struct vkml_device {
    vkml_arena arena; /* owns the device */
    vkml_device_desc desc;
    vkml_events events;
    vkml_compiler *compiler;
    vkml_gpu *gpu;
    vkml_gpu_mode mode;
    size_t holds;
};

const char *vkml_version(void)
{
    return VKML_VERSION;
}

bool vkml_desc_read(void *desc, size_t desc_bytes, const void *given, size_t given_bytes,
                    vkml_error *err)
{
    memset(desc, 0, desc_bytes);
    if (!given) {
        return true;
    }
    memcpy(desc, given, vkml_min(desc_bytes, given_bytes));
    for (size_t i = desc_bytes; i < given_bytes; i++) {
        if (((const unsigned char *)given)[i]) {
            return vkml_fail(err, VKML_ERR_INPUT, VKML_NOWHERE,
                             "the descriptor sets a member that vkml " VKML_VERSION " lacks");
        }
    }
    return true;
}

static void log_event(void *context, const vkml_event *event)
{
    const vkml_device_desc *desc = context;
    switch (event->kind) {
    case VKML_EVENT_WARNING:
    case VKML_EVENT_COMPILER_WARNING:
        desc->log(desc->log_context, VKML_LOG_WARNING, event->text);
        break;
    case VKML_EVENT_PRINT:
        desc->log(desc->log_context, VKML_LOG_PRINT, event->text);
        break;
    case VKML_EVENT_DETAIL:
        desc->log(desc->log_context, VKML_LOG_DETAIL, event->text);
        break;
    default:
        break;
    }
}

vkml_device *vkml_device_create(const vkml_device_desc *desc, const vkml_events *events,
                                vkml_error *err)
{
    vkml_arena arena = {0};
    vkml_device *device = VKML_NEW(&arena, vkml_device, 1, err);
    if (!device) {
        return NULL;
    }
    *device = (vkml_device){.arena = arena, .desc = *desc};
    device->events = events ? *events : (vkml_events){desc->log ? log_event : NULL, &device->desc};
    const char *name = desc->name ? desc->name : getenv("VKML_DEVICE");
    bool named = name && name[0];
    device->desc.name = named ? vkml_arena_copy(&device->arena, name, strlen(name), err) : NULL;
    if (!named || device->desc.name) {
        device->compiler = vkml_compiler_create(!desc->no_cache, &device->events, err);
    }
    if (!device->compiler) {
        vkml_device_close(device);
        return NULL;
    }
    return device;
}

vkml_device *vkml_device_open_sized(const vkml_device_desc *desc, size_t desc_bytes,
                                    vkml_error *err)
{
    VKML_IN_C_LOCALE;
    vkml_device_desc whole;
    vkml_device *device = vkml_desc_read(&whole, sizeof whole, desc, desc_bytes, err)
                              ? vkml_device_create(&whole, NULL, err)
                              : NULL;
    if (device &&
        !vkml_device_hold(device, (vkml_gpu_mode){.robust = whole.robust, .prints = whole.prints},
                          err)) {
        vkml_device_close(device);
        return NULL;
    }
    return device;
}

void vkml_device_adopt(vkml_device *device, vkml_gpu *gpu)
{
    device->gpu = gpu;
    device->holds = 1;
}

void vkml_device_close(vkml_device *device)
{
    if (!device) {
        return;
    }
    vkml_gpu_destroy(device->gpu);
    vkml_compiler_destroy(device->compiler);
    vkml_arena arena = device->arena;
    vkml_arena_release(&arena);
}

const char *vkml_device_name(const vkml_device *device)
{
    return vkml_gpu_about(device->gpu)->name;
}

bool vkml_device_wait(vkml_device *device, vkml_error *err)
{
    VKML_IN_C_LOCALE;
    return vkml_stream_finish(device->gpu, err);
}

const vkml_events *vkml_device_events(const vkml_device *device)
{
    return &device->events;
}

vkml_compiler *vkml_device_compiler(const vkml_device *device)
{
    return device->compiler;
}

vkml_gpu *vkml_device_gpu(vkml_device *device, vkml_error *err)
{
    if (!device->gpu) {
        vkml_emit(&device->events, VKML_EVENT_ACTIVITY, "looking for a device");
        device->gpu = vkml_gpu_choose(device->desc.name, &device->events, err);
        if (device->gpu) {
            vkml_emit(&device->events, VKML_EVENT_DEVICE, "%s", vkml_device_name(device));
        }
    }
    return device->gpu;
}

const vkml_gpu_info *vkml_device_info(vkml_device *device, vkml_error *err)
{
    const vkml_gpu *gpu = vkml_device_gpu(device, err);
    return gpu ? vkml_gpu_about(gpu) : NULL;
}

bool vkml_device_hold(vkml_device *device, vkml_gpu_mode mode, vkml_error *err)
{
    if (!device->holds) {
        device->mode = mode;
        if (!vkml_device_gpu(device, err) || !vkml_gpu_open(device->gpu, mode, err)) {
            return false;
        }
    }
    if (mode.ray_query && !device->mode.ray_query) {
        return vkml_fail(err, VKML_ERR_UNSUPPORTED, VKML_NOWHERE,
                         "ray queries are for the command line only");
    }
    if (mode.prints && !device->mode.prints) {
        vkml_emit(&device->events, VKML_EVENT_WARNING,
                  "what kernels print is dropped, since the device was opened without `prints`");
    }
    device->holds++;
    return true;
}

void vkml_device_release(vkml_device *device)
{
    device->holds--;
}

uint64_t vkml_device_driver_ns(const vkml_device *device)
{
    return device->gpu ? vkml_gpu_driver_ns(device->gpu) : 0;
}
