/* What a worker keeps from one piece of work to the next: the compiler and the device. */
#ifndef VKML_RUNTIME_PLAN_CONTEXT_H
#define VKML_RUNTIME_PLAN_CONTEXT_H

#include "compiler/compiler.h"
#include "runtime/device/info.h"

typedef struct {
    const char *device; /* an index or part of a name; NULL for VKML_DEVICE, else the best */
    bool no_cache;
    vkml_events events;
} vkml_context_options;

/* Not thread-safe. Neither Slang nor Vulkan is loaded until it is needed. */
typedef struct vkml_context vkml_context;

vkml_context *vkml_context_create(const vkml_context_options *options, vkml_error *err);
void vkml_context_destroy(vkml_context *context);

const vkml_events *vkml_context_events(const vkml_context *context);
vkml_compiler *vkml_context_compiler(const vkml_context *context);

/* Chooses the device on the first call. The result lasts as long as the context. */
const vkml_gpu_info *vkml_context_device_info(vkml_context *context, vkml_error *err);

/* The time spent so far inside Vulkan's loader and driver, waits for the device included. */
uint64_t vkml_context_driver_ns(const vkml_context *context);

#endif
