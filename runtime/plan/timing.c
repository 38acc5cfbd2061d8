#include "runtime/plan/timing.h"

#include <assert.h>
#include <math.h>
#include <string.h>

#include "base/sort.h"
#include "base/tensor/random.h"
#include "runtime/plan/private/traffic.h"

enum {
    /* Twice the largest cache of any GPU, unless that is much of its memory. */
    SWEEP_BYTES = 256 << 20,
};

typedef struct {
    vkml_span span;
    vkml_gpu_range copy;
} original;

struct vkml_timer {
    vkml_arena arena; /* owns the timer */
    vkml_plan *plan;
    vkml_timed_steps steps;
    bool is_one_step;
    bool has_late_step; /* which the first passes leave out */
    double host_ns;
    VKML_LIST(original) originals;
    vkml_traffic traffic;
    vkml_gpu_range sweep;
};

static const vkml_run_options bare_run = {.quiet = true, .bare = true};

/* Only of the inputs that a step may write, since restoring is not free: on an H100 it made a
 * kernel of 21 us read 23, even with a sweep between. */
static bool keep_originals(vkml_timer *timer, vkml_error *err)
{
    vkml_plan *plan = timer->plan;
    for (uint32_t i = 0; i < plan->desc->buffers.count; i++) {
        original it = {vkml_span_whole(plan->desc, i), {0}};
        if (plan->desc->buffers.items[i].poisoned || !it.span.size_bytes ||
            !plan->buffers[i].written || plan->buffers[i].shared) {
            continue;
        }
        vkml_gpu_range from;
        it.copy.size_bytes = it.span.size_bytes;
        it.copy.buffer = vkml_gpu_buffer_create(plan->gpu, &timer->arena, it.copy.size_bytes, err);
        if (!it.copy.buffer || !vkml_plan_use_span(plan, it.span, false, &from, err) ||
            !vkml_stream_copy(plan->gpu, from, it.copy, err) ||
            !VKML_APPEND(&timer->arena, &timer->originals, it, err)) {
            return false;
        }
    }
    return true;
}

/* Puts back the inputs that may have changed, and brings their images up to date. */
static bool restore(vkml_timer *timer, vkml_error *err)
{
    vkml_plan *plan = timer->plan;
    bool ok = true;
    VKML_EACH(const original, it, &timer->originals) {
        vkml_gpu_range to;
        ok = ok && vkml_plan_use_span(plan, it->span, true, &to, err) &&
             vkml_stream_copy(plan->gpu, it->copy, to, err);
    }
    for (size_t i = 0; ok && i < plan->desc->images.count; i++) {
        ok = vkml_plan_use_image(plan, &plan->mirrors[i], err);
    }
    return ok;
}

static bool is_step(const vkml_command *command)
{
    return command->kind == VKML_COMMAND_DISPATCH && !vkml_dispatch_is_empty(&command->dispatch);
}

/* Leads to a step's index, plus one. A step has a command for each way in which it was bound. */
typedef struct {
    vkml_arena arena;
    vkml_map by_command, by_origin;
} step_index;

/* For a new command. Each of the first passes is a step, even where two have one origin. */
static bool find_step(vkml_timer *timer, step_index *index, const vkml_command *command,
                      bool repeated, size_t *number, vkml_error *err)
{
    const vkml_loc *at = &command->origin;
    const uintptr_t key[] = {command->dispatch.call, (uintptr_t)at->path, at->line, at->column};
    size_t *known =
        vkml_map_make(&index->arena, &index->by_origin, key, sizeof key, sizeof *known, err);
    if (!known) {
        return false;
    }
    if (!*known || !repeated) {
        vkml_timed_step step = {.command = command};
        if (!VKML_APPEND(&timer->arena, &timer->steps, step, err)) {
            return false;
        }
        *known = timer->steps.count;
        timer->has_late_step |= repeated;
    }
    *number = *known;
    return true;
}

static bool count_pass(vkml_timer *timer, step_index *index, const vkml_command *command,
                       bool repeated, vkml_error *err)
{
    const uintptr_t key = (uintptr_t)command;
    size_t *number =
        vkml_map_make(&index->arena, &index->by_command, &key, sizeof key, sizeof *number, err);
    if (!number || (!*number && !find_step(timer, index, command, repeated, number, err))) {
        return false;
    }
    assert(timer->steps.items && *number <= timer->steps.count);
    timer->steps.items[*number - 1].passes++;
    return true;
}

static bool list_steps(vkml_timer *timer, vkml_error *err)
{
    const vkml_plan *plan = timer->plan;
    vkml_walk walk;
    vkml_walk_start(&walk, plan->desc, VKML_WALK_NO_UNTILS);
    step_index index = {0};
    uint64_t count = 0;
    bool ok = true, looped = false;
    for (vkml_command *it = NULL; ok && (ok = vkml_walk_next(&walk, &it, err)) && it;) {
        const vkml_walk_level *at = vkml_walk_place(&walk);
        count += it->kind != VKML_COMMAND_CALL || plan->calls[it->call.index].others.count;
        looped |= at->outermost != NULL;
        ok = !is_step(it) || count_pass(timer, &index, it, at->repeated, err);
    }
    timer->is_one_step = count == 1 && timer->steps.count == 1 && !looped;
    vkml_arena_release(&index.arena);
    return ok;
}

vkml_timer *vkml_timer_create(vkml_plan *plan, vkml_error *err)
{
    vkml_arena arena = {0};
    vkml_timer *timer = VKML_NEW(&arena, vkml_timer, 1, err);
    if (!timer) {
        return NULL;
    }
    *timer = (vkml_timer){
        .arena = arena, .plan = plan, .traffic = {.plan = plan, .arena = &timer->arena}};
    if (!list_steps(timer, err) || !keep_originals(timer, err)) {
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
        release_when_idle(timer->plan->gpu, timer->arena);
    }
}

const vkml_timed_steps *vkml_timer_steps(const vkml_timer *timer)
{
    return &timer->steps;
}

bool vkml_timer_is_one_step(const vkml_timer *timer)
{
    return timer->is_one_step;
}

double vkml_timer_host_ns(const vkml_timer *timer)
{
    return timer->host_ns;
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
    vkml_gpu *device = timer->plan->gpu;
    *it = (session){.timer = timer,
                    .flushes = options->flush_cache && !vkml_gpu_about(device)->software};
    uint64_t sweep_bytes = vkml_min(SWEEP_BYTES, vkml_gpu_about(device)->limits.memory_bytes / 16);
    if (it->flushes && !timer->sweep.buffer &&
        (!vkml_traffic_prepare(&timer->traffic, VKML_TRAFFIC_SWEEP, err) ||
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
    return (!it->flushes || vkml_traffic_record(&timer->traffic, VKML_TRAFFIC_SWEEP, timer->sweep,
                                                timer->sweep, err)) &&
           vkml_stopwatch_start(it->stopwatch, err);
}

static bool end(session *it, bool ok, double *elapsed_ns, vkml_error *err)
{
    ok = ok && vkml_stopwatch_read(it->stopwatch, elapsed_ns, err);
    release_when_idle(it->timer->plan->gpu, it->arena);
    return vkml_plan_blame(it->timer->plan, ok, err);
}

static bool run_whole(vkml_timer *timer, vkml_error *err)
{
    vkml_plan *plan = timer->plan;
    uint64_t start_ns = vkml_now_ns() - vkml_gpu_driver_ns(plan->gpu);
    bool ok = vkml_plan_run(plan, &bare_run, err);
    double host_ns = (double)(vkml_now_ns() - vkml_gpu_driver_ns(plan->gpu) - start_ns);
    timer->host_ns = timer->host_ns > 0 ? fmin(timer->host_ns, host_ns) : host_ns;
    return ok;
}

bool vkml_timer_sample_whole(vkml_timer *timer, const vkml_timing_options *options,
                             double *elapsed_ns, vkml_error *err)
{
    session it;
    bool ok = begin(&it, timer, options, 1, "the whole sequence", err);
    for (uint32_t i = 0; ok && i < options->samples; i++) {
        ok = restore(timer, err) && start(&it, err) && run_whole(timer, err) &&
             vkml_stopwatch_stop(it.stopwatch, err);
    }
    return end(&it, ok, elapsed_ns, err);
}

static bool time_step(session *it, vkml_command *command, vkml_error *err)
{
    return start(it, err) && vkml_plan_record(it->timer->plan, command, false, err) &&
           vkml_stopwatch_stop(it->stopwatch, err);
}

/* A late step needs the data that the passes before it leave, so those run too, untimed. */
static bool time_steps(session *it, vkml_error *err)
{
    const vkml_timer *timer = it->timer;
    vkml_plan *plan = timer->plan;
    vkml_walk walk;
    vkml_walk_start(&walk, plan->desc,
                    timer->has_late_step ? VKML_WALK_NO_UNTILS : VKML_WALK_FIRST_PASSES);
    bool ok = true;
    for (size_t done = 0; ok && done < timer->steps.count;) {
        vkml_command *command = NULL;
        if (!vkml_walk_next(&walk, &command, err)) {
            return false;
        }
        assert(command);
        bool is_due = command == timer->steps.items[done].command && is_step(command);
        done += is_due;
        ok = is_due ? time_step(it, command, err) : vkml_plan_record(plan, command, false, err);
    }
    return ok;
}

bool vkml_timer_sample_steps(vkml_timer *timer, const vkml_timing_options *options,
                             double *elapsed_ns, vkml_error *err)
{
    session it;
    bool ok = begin(&it, timer, options, timer->steps.count, "each step", err);
    for (uint32_t i = 0; ok && i < options->samples; i++) {
        ok = restore(timer, err) && time_steps(&it, err);
    }
    return end(&it, ok, elapsed_ns, err);
}

static bool time_copy(vkml_timer *timer, const vkml_timing_options *options,
                      vkml_traffic_kind which, const vkml_gpu_range ends[static 2],
                      double *elapsed_ns, vkml_error *err)
{
    session it;
    bool ok = begin(&it, timer, options, 1, "a copy", err);
    for (uint32_t i = 0; ok && i < options->samples; i++) {
        ok = start(&it, err) &&
             vkml_traffic_record(&timer->traffic, which, ends[0], ends[1], err) &&
             vkml_stopwatch_stop(it.stopwatch, err);
    }
    return end(&it, ok, elapsed_ns, err);
}

bool vkml_timer_copy_rate(vkml_timer *timer, const vkml_timing_options *options,
                          uint64_t traffic_bytes, double *bytes_per_second, vkml_error *err)
{
    /* Past a gibibyte the rate no longer changes. */
    vkml_gpu *device = timer->plan->gpu;
    uint64_t most_bytes = vkml_min(1 << 30, vkml_gpu_about(device)->limits.memory_bytes / 16);
    uint64_t size_bytes = vkml_round_up(vkml_max(vkml_min(traffic_bytes / 2, most_bytes), 1), 16);
    vkml_arena arena = {0};
    vkml_gpu_range ends[2];
    double *elapsed_ns = VKML_NEW(&arena, double, options->samples, err);
    bool ok = elapsed_ns && create_filled(device, &arena, size_bytes, &ends[0], err) &&
              create_filled(device, &arena, size_bytes, &ends[1], err);
    double best = 0;
    /* No kernel on a software device beats its memcpy. */
    vkml_traffic_kind first =
        vkml_gpu_about(device)->software ? VKML_TRAFFIC_TRANSFER_COPY : VKML_TRAFFIC_NARROW_COPY;
    for (vkml_traffic_kind which = first;
         ok && options->samples && which <= VKML_TRAFFIC_TRANSFER_COPY; which++) {
        ok = vkml_traffic_prepare(&timer->traffic, which, err) &&
             time_copy(timer, options, which, ends, elapsed_ns, err);
        vkml_sort_doubles(elapsed_ns, options->samples);
        double median_ns = fmax(elapsed_ns[options->samples / 2], 1);
        best = fmax(best, 2e9 * (double)size_bytes / median_ns);
    }
    *bytes_per_second = ok ? best : 0;
    release_when_idle(device, arena);
    return ok;
}
