#include "runtime/tools/bench.h"

#include <math.h>

#include "runtime/plan/timing.h"

/* A GPU sets its clocks by the share of the time that it has lately been busy, and it idles while a
 * case is compiled and checked. With a share of a fifth an H100 sinks to a quarter of its speed. So
 * a device warms up for as long as it has idled, up to the time that it takes from a standstill. */
#define LONGEST_WARM_UP_SECONDS 0.5
#define LONGEST_SOFTWARE_WARM_UP_SECONDS 0.1

/* Past these sizes a copy's rate no longer changes, so one measurement serves them all. */
#define LARGEST_COPY_BYTES (UINT64_C(2) << 30)
#define LARGEST_SOFTWARE_COPY_BYTES (UINT64_C(128) << 20)

enum {
    COPY_SAMPLES = 21
};

struct vkml_copy_rate {
    uint64_t traffic_bytes;
    double bytes_per_second;
};

typedef struct {
    vkml_device *device;
    const vkml_bench_options *options;
    vkml_bench_memo *memo;
    vkml_arena *arena;
    bool software;
    const vkml_plan_desc *desc;
    vkml_plan *plan;
    vkml_timer *timer;
} bench;

static bool take_whole(void *context, uint32_t samples, double *elapsed_ns, vkml_error *err)
{
    const bench *b = context;
    vkml_timing_options options = {.samples = samples, .flush_cache = b->options->flush_cache};
    return vkml_timer_sample_whole(b->timer, &options, elapsed_ns, err);
}

static bool take_steps(void *context, uint32_t samples, double *elapsed_ns, vkml_error *err)
{
    const bench *b = context;
    vkml_timing_options options = {.samples = samples, .flush_cache = b->options->flush_cache};
    return vkml_timer_sample_steps(b->timer, &options, elapsed_ns, err);
}

static bool measure(bench *b, vkml_sampler sampler, vkml_timing *timings, vkml_error *err)
{
    double idle_seconds = (double)(vkml_now_ns() - b->memo->last_busy_ns) * 1e-9;
    sampler.context = b;
    sampler.warm_up_seconds = fmin(idle_seconds, b->software ? LONGEST_SOFTWARE_WARM_UP_SECONDS
                                                             : LONGEST_WARM_UP_SECONDS);
    sampler.budget_seconds = b->options->budget_seconds;
    bool ok = vkml_sampler_measure(&sampler, timings, err);
    b->memo->last_busy_ns = vkml_now_ns();
    return ok;
}

static bool list_steps(bench *b, vkml_bench_result *result, vkml_error *err)
{
    VKML_EACH(const vkml_timed_step, timed, vkml_timer_steps(b->timer)) {
        vkml_bench_step *step = VKML_PUSH(b->arena, &result->steps, err);
        if (!step) {
            return false;
        }
        const vkml_dispatch *dispatch = &timed->command->dispatch;
        *step = (vkml_bench_step){
            .name = vkml_format(b->arena, err, "%s", timed->command->name),
            .passes = timed->passes,
            .measurement = {.flops = dispatch->flops, .bytes = dispatch->bytes},
            .shared_bytes = b->desc->kernels.items[dispatch->kernel]->shared_bytes,
        };
        if (!step->name ||
            !vkml_plan_statistics(b->plan, dispatch->kernel, b->arena, &step->statistics, err)) {
            return false;
        }
        result->total.flops += dispatch->flops * (double)timed->passes;
        result->total.bytes += dispatch->bytes * (double)timed->passes;
    }
    return true;
}

static bool time_steps(bench *b, vkml_bench_result *result, vkml_error *err)
{
    size_t count = result->steps.count;
    vkml_timing *timings = vkml_timer_is_one_step(b->timer) ? &result->total.timing : NULL;
    if (!timings && count) {
        timings = VKML_NEW(b->arena, vkml_timing, count, err);
        if (!timings ||
            !measure(b, (vkml_sampler){.take = take_steps, .series = count}, timings, err)) {
            return false;
        }
    }
    for (size_t i = 0; i < count; i++) {
        result->steps.items[i].measurement.timing = timings[i];
    }
    return true;
}

static bool find_copy_rate(bench *b, vkml_measurement *measurement, vkml_error *err)
{
    if (!(measurement->bytes >= 1)) {
        return true;
    }
    uint64_t largest_bytes = b->software ? LARGEST_SOFTWARE_COPY_BYTES : LARGEST_COPY_BYTES;
    struct vkml_copy_rate rate = {(uint64_t)fmin(measurement->bytes, (double)largest_bytes), 0};
    VKML_EACH(const struct vkml_copy_rate, known, &b->memo->copy_rates) {
        if (known->traffic_bytes == rate.traffic_bytes) {
            measurement->copy_bytes_per_second = known->bytes_per_second;
            return true;
        }
    }
    vkml_timing_options options = {.samples = COPY_SAMPLES, .flush_cache = b->options->flush_cache};
    if (!vkml_timer_copy_rate(b->timer, &options, rate.traffic_bytes, &rate.bytes_per_second,
                              err)) {
        if (err->status != VKML_ERR_MEMORY) {
            return false;
        }
        vkml_emit(vkml_device_events(b->device), VKML_EVENT_WARNING,
                  "the copy rate is not measured: %s", err->message);
    }
    measurement->copy_bytes_per_second = rate.bytes_per_second;
    return VKML_APPEND(b->memo->arena, &b->memo->copy_rates, rate, err);
}

static bool time_plan(bench *b, vkml_bench_result *result, vkml_error *err)
{
    vkml_sampler whole = {
        .take = take_whole, .series = 1, .rival_seconds = b->options->rival_seconds};
    bool ok = list_steps(b, result, err) && measure(b, whole, &result->total.timing, err);
    result->host_seconds = vkml_timer_host_ns(b->timer) * 1e-9;
    if (!ok || b->options->total_only) {
        return ok;
    }
    ok = time_steps(b, result, err) && find_copy_rate(b, &result->total, err);
    VKML_EACH(vkml_bench_step, step, &result->steps) {
        ok = ok && find_copy_rate(b, &step->measurement, err);
    }
    return ok;
}

static bool copy_settings(const vkml_settings *from, vkml_arena *arena, vkml_settings *to,
                          vkml_error *err)
{
    VKML_EACH(const vkml_setting, setting, from) {
        vkml_setting copy = {vkml_format(arena, err, "%s", setting->name),
                             vkml_format(arena, err, "%s", setting->value)};
        if (!copy.name || !copy.value || !VKML_APPEND(arena, to, copy, err)) {
            return false;
        }
    }
    return true;
}

bool vkml_bench_case(vkml_device *device, const vkml_job *job, const vkml_program_options *which,
                     const vkml_bench_options *options, vkml_bench_memo *memo, vkml_arena *arena,
                     vkml_bench_result *result, vkml_error *err)
{
    vkml_program_options keeping = *which;
    keeping.kept = &memo->kept;
    vkml_program *program = vkml_program_bind(device, job, &keeping, err);
    const vkml_gpu_info *info = program ? vkml_device_info(device, err) : NULL;
    if (!info) {
        vkml_program_destroy(program);
        return false;
    }
    *result = (vkml_bench_result){.checked = program->bound.check_count > 0};
    bench b = {.device = device,
               .options = options,
               .memo = memo,
               .arena = arena,
               .software = info->software};
    if (copy_settings(&program->bound.stored_choice, arena, &result->stored_choice, err) &&
        vkml_program_run(program, err)) {
        b.plan = vkml_program_load(program, err);
        b.desc = &program->bound.desc;
    }
    if (b.plan && vkml_plan_reset(b.plan, VKML_POISON, err)) {
        b.timer = vkml_timer_create(b.plan, err);
    }
    bool ok = b.timer && time_plan(&b, result, err);
    vkml_timer_destroy(b.timer);
    vkml_program_destroy(program);
    return ok;
}
