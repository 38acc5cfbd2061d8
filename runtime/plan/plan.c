#include "runtime/plan/plan.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "runtime/plan/private/state.h"

enum {
    EVICTED_BYTES = 256 << 10 /* less is not worth a call to the system */
};

void vkml_plan_announce(vkml_plan *plan, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(plan->activity, sizeof plan->activity, format, args);
    va_end(args);
    vkml_emit(plan->events, VKML_EVENT_ACTIVITY, "%s", plan->activity);
}

bool vkml_plan_blame(const vkml_plan *plan, bool ok, vkml_error *err)
{
    if (!ok && (err->status == VKML_ERR_ENVIRONMENT || err->status == VKML_ERR_MEMORY) &&
        !strstr(err->message, plan->activity)) {
        vkml_error_append(err, " while %s", plan->activity);
    }
    return ok;
}

static bool build_pipelines(vkml_plan *plan, vkml_error *err)
{
    vkml_gpu_mode mode = {.robust = plan->mode != VKML_PLAN_FAST,
                          .statistics = plan->mode == VKML_PLAN_FAST};
    for (size_t i = 0; i < plan->desc->kernels.count; i++) {
        vkml_gpu_mode_add(&mode, plan->desc->kernels.items[i]);
    }
    /* The layer that serves printf would be timed with the kernel. */
    mode.prints &= plan->mode != VKML_PLAN_FAST;
    plan->holds_device = vkml_device_hold(plan->device, mode, err);
    bool ok = plan->holds_device;
    if (ok && plan->mode == VKML_PLAN_CHECKED) {
        ok = (plan->monitor = vkml_monitor_create(plan->gpu, &plan->arena, err));
        plan->gpu = ok ? vkml_monitor_gpu(plan->monitor) : plan->gpu;
    }
    size_t count = plan->desc->kernels.count;
    vkml_pipeline_request *requests =
        ok ? VKML_NEW(&plan->arena, vkml_pipeline_request, count, err) : NULL;
    for (size_t i = 0; requests && i < count; i++) {
        requests[i].kernel = plan->desc->kernels.items[i];
        requests[i].unbounded_count = plan->kernels[i].unbounded_count;
    }
    ok = requests && vkml_pipelines_create(plan->gpu, &plan->arena, requests, count, err);
    for (size_t i = 0; ok && i < count; i++) {
        plan->kernels[i].pipeline = requests[i].pipeline;
    }
    return ok;
}

/* A plan that has been validated and has its pipelines, but no buffers. */
static vkml_plan *prepare(vkml_device *device, const vkml_plan_desc *desc, vkml_plan_mode mode,
                          vkml_error *err)
{
    vkml_arena arena = {0};
    vkml_gpu *gpu = vkml_device_gpu(device, err);
    vkml_plan *plan = gpu ? VKML_NEW(&arena, vkml_plan, 1, err) : NULL;
    if (!plan) {
        return NULL;
    }
    *plan = (vkml_plan){.arena = arena,
                        .device = device,
                        .events = vkml_device_events(device),
                        .gpu = gpu,
                        .desc = desc,
                        .mode = mode,
                        .poison = VKML_POISON};
    plan->kernels = VKML_NEW(&plan->arena, vkml_plan_kernel, desc->kernels.count, err);
    plan->buffers = VKML_NEW(&plan->arena, vkml_plan_buffer, desc->buffers.count, err);
    plan->mirrors = VKML_NEW(&plan->arena, vkml_mirror, desc->images.count, err);
    if (!plan->kernels || !plan->buffers || !plan->mirrors || !vkml_plan_validate(plan, err) ||
        !build_pipelines(plan, err)) {
        vkml_plan_destroy(plan);
        return NULL;
    }
    return plan;
}

vkml_plan *vkml_plan_create(vkml_device *device, const vkml_plan_desc *desc, vkml_plan_mode mode,
                            vkml_error *err)
{
    vkml_compiler_trim(vkml_device_compiler(device));
    vkml_plan *plan = prepare(device, desc, mode, err);
    if (plan && !vkml_plan_allocate(plan, err)) {
        vkml_plan_destroy(plan);
        return NULL;
    }
    return plan;
}

void vkml_plan_destroy(vkml_plan *plan)
{
    if (!plan) {
        return;
    }
    /* Only a run that failed leaves work behind, and its error has been told. */
    if (plan->holds_device) {
        vkml_stream_finish(plan->gpu, &(vkml_error){0});
        vkml_device_release(plan->device);
    }
    vkml_arena_release(&plan->scratch);
    vkml_arena arena = plan->arena;
    vkml_arena_release(&arena);
}

const vkml_gpu_info *vkml_plan_info(const vkml_plan *plan)
{
    return vkml_gpu_about(plan->gpu);
}

bool vkml_plan_restart_checks(vkml_plan *plan, vkml_error *err)
{
    bool watches = plan->monitor && !plan->unwatched;
    bool ok = !plan->monitor || vkml_monitor_restart(plan->monitor, watches, err);
    for (size_t i = 0; ok && watches && i < plan->desc->buffers.count; i++) {
        ok = vkml_monitor_add_buffer(plan->monitor, plan->buffers[i].gpu,
                                     plan->desc->buffers.items[i].name, err);
    }
    return ok;
}

bool vkml_plan_reset(vkml_plan *plan, uint32_t poison, vkml_error *err)
{
    vkml_plan_announce(plan, "filling the buffers");
    plan->poison = poison;
    bool ok = vkml_plan_restart_checks(plan, err);
    for (uint32_t i = 0; ok && i < plan->desc->buffers.count; i++) {
        const vkml_plan_buffer_desc *it = &plan->desc->buffers.items[i];
        if (plan->buffers[i].shared || plan->buffers[i].is_alias || it->external) {
            continue;
        }
        ok = vkml_plan_reset_buffer(plan, i, err);
        /* Weights need not be in memory twice; but a second reset is seldom the last. */
        if (plan->desc->store && !plan->was_reset && it->contents.size_bytes >= EVICTED_BYTES) {
            vkml_store_evict(plan->desc->store);
        }
    }
    plan->was_reset = true;
    return vkml_plan_blame(plan, ok, err);
}

bool vkml_plan_replace(vkml_plan *plan, uint32_t buffer, vkml_gpu_buffer *external, vkml_error *err)
{
    plan->buffers[buffer].gpu = external;
    bool ok = true;
    for (uint32_t i = 0; ok && plan->buffers[buffer].escapes && i < plan->desc->buffers.count;
         i++) {
        ok = !plan->desc->buffers.items[i].contents.relocations.count ||
             vkml_plan_reset_buffer(plan, i, err);
    }
    return ok;
}

bool vkml_plan_writes(const vkml_plan *plan, uint32_t buffer)
{
    return plan->buffers[buffer].written;
}

bool vkml_plan_write(vkml_plan *plan, vkml_span span, const void *bytes, vkml_error *err)
{
    vkml_gpu_range range;
    plan->run.flag_is_fetched = false;
    return vkml_span_is_null(span) ||
           vkml_plan_blame(plan,
                           vkml_plan_use_span(plan, span, true, &range, err) &&
                               vkml_stream_upload(plan->gpu, range, bytes, err),
                           err);
}

bool vkml_plan_read(vkml_plan *plan, vkml_span span, void *bytes, vkml_error *err)
{
    vkml_gpu_range range;
    return vkml_span_is_null(span) ||
           vkml_plan_blame(plan,
                           vkml_plan_use_span(plan, span, false, &range, err) &&
                               vkml_stream_download(plan->gpu, range, bytes, err),
                           err);
}

void vkml_plan_stop_watching(vkml_plan *plan)
{
    plan->unwatched = true;
}

const uint8_t *vkml_plan_undefined(const vkml_plan *plan, vkml_span span)
{
    if (!plan->monitor || vkml_span_is_null(span)) {
        return NULL;
    }
    vkml_gpu_range range = {plan->buffers[span.buffer].gpu, span.offset_bytes, span.size_bytes};
    return vkml_monitor_undefined(plan->monitor, range);
}

const char *vkml_plan_cause(const vkml_plan *plan, uint8_t undefined)
{
    return vkml_monitor_cause(plan->monitor, undefined);
}

bool vkml_plan_statistics(vkml_plan *plan, uint32_t kernel, vkml_arena *arena,
                          vkml_statistics *statistics, vkml_error *err)
{
    return vkml_pipeline_statistics(plan->kernels[kernel].pipeline, arena, statistics, err);
}

bool vkml_plan_warm(vkml_device *device, const vkml_plan_desc *desc, vkml_plan_mode mode,
                    vkml_error *err)
{
    vkml_plan *plan = prepare(device, desc, mode, err);
    bool ok = plan;
    vkml_plan_destroy(plan);
    return ok;
}
