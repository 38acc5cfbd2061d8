#include "runtime/plan/context.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/plan/private/state.h"

struct vkml_context {
    vkml_arena arena; /* owns the context */
    vkml_context_options options;
    vkml_compiler *compiler;
    vkml_gpu *device;
};

vkml_context *vkml_context_create(const vkml_context_options *options, vkml_error *err)
{
    vkml_arena arena = {0};
    vkml_context *context = VKML_NEW(&arena, vkml_context, 1, err);
    if (!context) {
        return NULL;
    }
    *context = (vkml_context){.arena = arena, .options = *options};
    const char *choice = options->device ? options->device : getenv("VKML_DEVICE");
    bool chosen = choice && choice[0];
    context->options.device =
        chosen ? vkml_arena_copy(&context->arena, choice, strlen(choice), err) : NULL;
    if (!chosen || context->options.device) {
        context->compiler = vkml_compiler_create(!options->no_cache, &context->options.events, err);
    }
    if (!context->compiler) {
        vkml_context_destroy(context);
        return NULL;
    }
    return context;
}

void vkml_context_destroy(vkml_context *context)
{
    if (!context) {
        return;
    }
    vkml_gpu_destroy(context->device);
    vkml_compiler_destroy(context->compiler);
    vkml_arena arena = context->arena;
    vkml_arena_release(&arena);
}

const vkml_events *vkml_context_events(const vkml_context *context)
{
    return &context->options.events;
}

vkml_compiler *vkml_context_compiler(const vkml_context *context)
{
    return context->compiler;
}

vkml_gpu *vkml_context_device(vkml_context *context, vkml_error *err)
{
    const vkml_events *events = &context->options.events;
    if (!context->device) {
        vkml_emit(events, VKML_EVENT_ACTIVITY, "looking for a device");
        context->device = vkml_gpu_choose(context->options.device, events, err);
        if (context->device) {
            vkml_emit(events, VKML_EVENT_DEVICE, "%s", vkml_gpu_about(context->device)->name);
        }
    }
    return context->device;
}

const vkml_gpu_info *vkml_context_device_info(vkml_context *context, vkml_error *err)
{
    const vkml_gpu *device = vkml_context_device(context, err);
    return device ? vkml_gpu_about(device) : NULL;
}

uint64_t vkml_context_driver_ns(const vkml_context *context)
{
    return context->device ? vkml_gpu_driver_ns(context->device) : 0;
}
