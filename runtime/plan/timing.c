#include "runtime/plan/timing.h"

#include <math.h>
#include <string.h>

#include "base/sort.h"
#include "base/tensor/random.h"
#include "runtime/plan/private/chores.h"

enum {
    /* Twice the largest cache of any GPU, unless that is much of its memory. */
    SWEEP_BYTES = 256 << 20,
};

struct vkml_timer {
    vkml_arena arena; /* owns the timer */
    vkml_plan *plan;
    vkml_timed_steps steps;
    vkml_gpu_buffer **originals; /* by buffer; NULL for one that needs no restoring */
    vkml_chores chores;
    vkml_gpu_range sweep;
};

static bool keep_originals(vkml_timer *timer, vkml_error *err)
{
    vkml_plan *plan = timer->plan;
    timer->originals = VKML_NEW(&timer->arena, vkml_gpu_buffer *, plan->desc->buffers.count, err);
    bool ok = timer->originals;
    for (uint32_t i = 0; ok && i < plan->desc->buffers.count; i++) {
        vkml_span span = vkml_span_whole(plan->desc, i);
        if (plan->desc->buffers.items[i].poisoned || !span.size_bytes) {
            continue;
        }
        vkml_gpu_range from;
        vkml_gpu_range to = {
            vkml_gpu_buffer_create(plan->device, &timer->arena, span.size_bytes, err), 0,
            span.size_bytes};
        ok = to.buffer && vkml_plan_use_span(plan, span, false, &from, err) &&
             vkml_stream_copy(plan->device, from, to, err);
        timer->originals[i] = to.buffer;
        plan->buffers[i].written = false;
    }
    plan->pointers_used = false;
    return ok;
}

static bool find_change(vkml_timer *timer, uint32_t buffer, uint32_t *differs, vkml_error *err)
{
    vkml_plan *plan = timer->plan;
    vkml_chores *chores = &timer->chores;
    vkml_gpu_range now;
    *differs = 0;
    return vkml_chore_prepare(chores, VKML_CHORE_COMPARE, err) &&
           vkml_plan_use_span(plan, vkml_span_whole(plan->desc, buffer), false, &now, err) &&
           vkml_stream_fill(plan->device, chores->differs, differs, sizeof *differs, err) &&
           vkml_chore_record(chores, VKML_CHORE_COMPARE, now,
                             (vkml_gpu_range){timer->originals[buffer], 0, now.size_bytes}, err) &&
           vkml_stream_download(plan->device, chores->differs, differs, err);
}

/* Any input behind a pointer might be written, but few are, and restoring is not free: on an H100
 * it made a kernel of 21 us read 23, even with a sweep between. So a trial run finds out. */
static bool drop_unchanged(vkml_timer *timer, vkml_error *err)
{
    vkml_plan *plan = timer->plan;
    timer->chores.differs =
        (vkml_gpu_range){vkml_gpu_buffer_create(plan->device, &timer->arena, sizeof(uint32_t), err),
                         0, sizeof(uint32_t)};
    vkml_gpu_mute(plan->device, true);
    vkml_plan_announce(plan, "timing the whole sequence");
    bool ok = timer->chores.differs.buffer && vkml_plan_record_for_timing(plan, err);
    for (uint32_t i = 0; ok && i < plan->desc->buffers.count; i++) {
        const vkml_plan_buffer *buffer = &plan->buffers[i];
        uint32_t differs = 1;
        if (timer->originals[i] && buffer->addressed && !buffer->written &&
            vkml_span_whole(plan->desc, i).size_bytes % 16 == 0) {
            ok = find_change(timer, i, &differs, err);
        }
        timer->originals[i] = differs ? timer->originals[i] : NULL;
    }
    return vkml_plan_blame(plan, ok, err);
}

/* Puts back the inputs that may have changed, and brings their images up to date. */
static bool restore(vkml_timer *timer, vkml_error *err)
{
    vkml_plan *plan = timer->plan;
    bool ok = true;
    for (uint32_t i = 0; ok && i < plan->desc->buffers.count; i++) {
        vkml_plan_buffer *buffer = &plan->buffers[i];
        if (timer->originals[i] &&
            (buffer->written || (buffer->addressed && plan->pointers_used))) {
            vkml_gpu_range to;
            ok = vkml_plan_use_span(plan, vkml_span_whole(plan->desc, i), true, &to, err) &&
                 vkml_stream_copy(plan->device,
                                  (vkml_gpu_range){timer->originals[i], 0, to.size_bytes}, to, err);
            buffer->written = false;
        }
    }
    plan->pointers_used = false;
    for (size_t i = 0; ok && i < plan->desc->images.count; i++) {
        ok = vkml_plan_use_image(plan, &plan->mirrors[i], err);
    }
    return ok;
}

static const char *keep_text(vkml_arena *arena, const char *text, bool *ok, vkml_error *err)
{
    const char *copy = text ? vkml_arena_copy(arena, text, strlen(text), err) : NULL;
    *ok &= copy || !text;
    return copy;
}

static bool is_step(const vkml_command *command)
{
    return command->kind == VKML_COMMAND_DISPATCH && !vkml_dispatch_is_empty(&command->dispatch);
}

static bool list_step(void *context, const vkml_command *command, uint64_t passes, vkml_error *err)
{
    vkml_timer *timer = context;
    if (!is_step(command)) {
        return true;
    }
    bool ok = true;
    vkml_timed_step step = {.name = keep_text(&timer->arena, command->name, &ok, err),
                            .origin = command->origin,
                            .kernel = command->dispatch.kernel,
                            .flops = command->dispatch.flops,
                            .bytes = command->dispatch.bytes,
                            .passes = passes};
    step.origin.key = keep_text(&timer->arena, step.origin.key, &ok, err);
    return ok && VKML_APPEND(&timer->arena, &timer->steps, step, err);
}

vkml_timer *vkml_timer_create(vkml_plan *plan, vkml_error *err)
{
    vkml_arena arena = {0};
    vkml_timer *timer = VKML_NEW(&arena, vkml_timer, 1, err);
    if (!timer) {
        return NULL;
    }
    *timer = (vkml_timer){
        .arena = arena, .plan = plan, .chores = {.plan = plan, .arena = &timer->arena}};
    if (!vkml_plan_visit(plan, (vkml_visitor){list_step, timer, .skip_host = true}, err) ||
        !keep_originals(timer, err) || !drop_unchanged(timer, err)) {
        vkml_timer_destroy(timer);
        return NULL;
    }
    return timer;
}

/* Frees what commands may still use, after a failure whose error has been told. */
static void release_when_idle(vkml_gpu *device, vkml_arena arena)
{
    vkml_stream_finish(device, &(vkml_error){0});
    vkml_arena_release(&arena);
}

void vkml_timer_destroy(vkml_timer *timer)
{
    if (timer) {
        release_when_idle(timer->plan->device, timer->arena);
    }
}

const vkml_timed_steps *vkml_timer_steps(const vkml_timer *timer)
{
    return &timer->steps;
}

/* Not zeros, which a GPU may compress, and which take less power to move. */
static bool create_filled(vkml_gpu *device, vkml_arena *arena, uint64_t size_bytes,
                          vkml_gpu_range *range, vkml_error *err)
{
    uint64_t noise[512];
    for (size_t i = 0; i < VKML_COUNT(noise); i++) {
        noise[i] = vkml_random_bits(0, i);
    }
    *range =
        (vkml_gpu_range){vkml_gpu_buffer_create(device, arena, size_bytes, err), 0, size_bytes};
    return range->buffer && vkml_stream_fill(device, *range, noise, sizeof noise, err);
}

/* One call's measurements. */
typedef struct {
    vkml_timer *timer;
    vkml_arena arena;
    vkml_stopwatch *stopwatch;
    bool flushes;
} session;

static bool begin(session *it, vkml_timer *timer, const vkml_timing_options *options,
                  uint64_t stretches_per_sample, const char *subject, vkml_error *err)
{
    vkml_gpu *device = timer->plan->device;
    *it = (session){.timer = timer,
                    .flushes = options->flush_cache && !vkml_gpu_about(device)->software};
    uint64_t sweep_bytes = vkml_min(SWEEP_BYTES, vkml_gpu_about(device)->limits.memory_bytes / 16);
    if (it->flushes && !timer->sweep.buffer &&
        (!vkml_chore_prepare(&timer->chores, VKML_CHORE_SWEEP, err) ||
         !create_filled(device, &timer->arena, sweep_bytes, &timer->sweep, err))) {
        return false;
    }
    uint64_t stretches = stretches_per_sample * options->samples;
    if (stretches > UINT32_MAX / 2) {
        return vkml_fail(err, VKML_ERR_MEMORY, VKML_NOWHERE, "too many samples to time at once");
    }
    vkml_gpu_mute(device, true);
    vkml_plan_announce(timer->plan, "timing %s", subject);
    it->stopwatch = vkml_stopwatch_create(device, &it->arena, (uint32_t)stretches, err);
    return it->stopwatch;
}

static bool start(session *it, vkml_error *err)
{
    vkml_timer *timer = it->timer;
    return (!it->flushes ||
            vkml_chore_record(&timer->chores, VKML_CHORE_SWEEP, timer->sweep, timer->sweep, err)) &&
           vkml_stopwatch_start(it->stopwatch, err);
}

static bool end(session *it, bool ok, double *elapsed_ns, vkml_error *err)
{
    ok = ok && vkml_stopwatch_read(it->stopwatch, elapsed_ns, err);
    release_when_idle(it->timer->plan->device, it->arena);
    return vkml_plan_blame(it->timer->plan, ok, err);
}

bool vkml_timer_sample_whole(vkml_timer *timer, const vkml_timing_options *options,
                             double *elapsed_ns, vkml_error *err)
{
    session it;
    bool ok = begin(&it, timer, options, 1, "the whole sequence", err);
    for (uint32_t i = 0; ok && i < options->samples; i++) {
        ok = restore(timer, err) && start(&it, err) &&
             vkml_plan_record_for_timing(timer->plan, err) &&
             vkml_stopwatch_stop(it.stopwatch, err);
    }
    return end(&it, ok, elapsed_ns, err);
}

static bool time_step(void *context, const vkml_command *command, uint64_t passes, vkml_error *err)
{
    (void)passes;
    session *it = context;
    vkml_plan *plan = it->timer->plan;
    if (!is_step(command)) {
        return vkml_plan_is_untimed(plan, command) || vkml_plan_record(plan, command, err);
    }
    return start(it, err) && vkml_plan_record(plan, command, err) &&
           vkml_stopwatch_stop(it->stopwatch, err);
}

bool vkml_timer_sample_steps(vkml_timer *timer, const vkml_timing_options *options,
                             double *elapsed_ns, vkml_error *err)
{
    session it;
    bool ok = begin(&it, timer, options, timer->steps.count, "each step", err);
    for (uint32_t i = 0; ok && i < options->samples; i++) {
        ok = restore(timer, err) &&
             vkml_plan_visit(timer->plan, (vkml_visitor){time_step, &it, .skip_host = true}, err);
    }
    return end(&it, ok, elapsed_ns, err);
}

static bool time_copy(vkml_timer *timer, const vkml_timing_options *options, vkml_chore which,
                      const vkml_gpu_range ends[static 2], double *elapsed_ns, vkml_error *err)
{
    session it;
    bool ok = begin(&it, timer, options, 1, "a copy", err);
    for (uint32_t i = 0; ok && i < options->samples; i++) {
        ok = start(&it, err) && vkml_chore_record(&timer->chores, which, ends[0], ends[1], err) &&
             vkml_stopwatch_stop(it.stopwatch, err);
    }
    return end(&it, ok, elapsed_ns, err);
}

bool vkml_timer_copy_rate(vkml_timer *timer, const vkml_timing_options *options,
                          uint64_t traffic_bytes, double *bytes_per_second, vkml_error *err)
{
    /* Past a gibibyte the rate no longer changes. */
    vkml_gpu *device = timer->plan->device;
    uint64_t most_bytes = vkml_min(1 << 30, vkml_gpu_about(device)->limits.memory_bytes / 16);
    uint64_t size_bytes = vkml_round_up(vkml_max(vkml_min(traffic_bytes / 2, most_bytes), 1), 16);
    vkml_arena arena = {0};
    vkml_gpu_range ends[2];
    double *elapsed_ns = VKML_NEW(&arena, double, options->samples, err);
    bool ok = elapsed_ns && create_filled(device, &arena, size_bytes, &ends[0], err) &&
              create_filled(device, &arena, size_bytes, &ends[1], err);
    double best = 0;
    /* No kernel on a software device beats its memcpy. */
    vkml_chore first =
        vkml_gpu_about(device)->software ? VKML_CHORE_TRANSFER_COPY : VKML_CHORE_NARROW_COPY;
    for (vkml_chore which = first; ok && options->samples && which <= VKML_CHORE_TRANSFER_COPY;
         which++) {
        ok = vkml_chore_prepare(&timer->chores, which, err) &&
             time_copy(timer, options, which, ends, elapsed_ns, err);
        vkml_sort_doubles(elapsed_ns, options->samples);
        double median_ns = fmax(elapsed_ns[options->samples / 2], 1);
        best = fmax(best, 2e9 * (double)size_bytes / median_ns);
    }
    *bytes_per_second = ok ? best : 0;
    release_when_idle(device, arena);
    return ok;
}
