#include "runtime/tools/bench_sampling.h"

#include <math.h>

#include "base/arena.h"
#include "base/events.h"
#include "base/sort.h"

enum {
    FEWEST_SAMPLES = 3,
    FEWEST_STABLE_SAMPLES = 10,
    MOST_SAMPLES = 4096,
    MOST_VALUES = 1 << 20, /* over all series */
    LARGEST_BATCH = 64
};

/* Long enough that the device does not idle between samples, and short beside any budget. */
#define BATCH_SECONDS 0.02

/* A median may look settled for a moment while clocks still drift. */
#define LEAST_SHARE_OF_BUDGET 0.1

#define STABLE_WIDTH 0.01

/* Noise only adds time, so the quickest sample is the one held against a rival. A single sample
 * counts only if it is too long for a hiccup to explain. */
#define HOPELESS_RATIO 1.25
#define LONGEST_HICCUP_SECONDS 0.1

typedef struct {
    const vkml_sampler *sampler;
    double *elapsed_ns; /* as the sampler writes them */
    double *sorted;     /* one series, in seconds */
    uint32_t count, capacity, batch;
} sampling;

static double seconds_since(uint64_t start_ns)
{
    return (double)(vkml_now_ns() - start_ns) * 1e-9;
}

static bool take_batch(sampling *s, vkml_error *err)
{
    const vkml_sampler *sampler = s->sampler;
    uint32_t batch = (uint32_t)vkml_min(s->batch, s->capacity - s->count);
    uint64_t start_ns = vkml_now_ns();
    if (!sampler->take(sampler->context, batch, s->elapsed_ns + s->count * sampler->series, err)) {
        return false;
    }
    s->count += batch;
    double fitting = BATCH_SECONDS * batch / fmax(seconds_since(start_ns), 1e-9);
    s->batch = (uint32_t)fmax(1, fmin(fitting, fmin(4 * batch, LARGEST_BATCH)));
    return true;
}

static bool warm_up(sampling *s, vkml_error *err)
{
    for (uint64_t start_ns = vkml_now_ns();
         seconds_since(start_ns) < s->sampler->warm_up_seconds;) {
        if (!take_batch(s, err)) {
            return false;
        }
        s->count = 0;
    }
    return true;
}

static void sort_series(sampling *s, size_t series)
{
    for (size_t i = 0; i < s->count; i++) {
        s->sorted[i] = s->elapsed_ns[i * s->sampler->series + series] * 1e-9;
    }
    vkml_sort_doubles(s->sorted, s->count);
}

static double quantile(const sampling *s, double share)
{
    double position = fmin(fmax(share, 0), 1) * (s->count - 1);
    double below = s->sorted[(size_t)floor(position)], above = s->sorted[(size_t)ceil(position)];
    return below + (above - below) * (position - floor(position));
}

/* Whatever the distribution, these two quantiles hold its median 95 times in 100. */
static bool is_stable(const sampling *s)
{
    double reach = 0.98 / sqrt(s->count);
    return s->count >= FEWEST_STABLE_SAMPLES &&
           quantile(s, 0.5 + reach) - quantile(s, 0.5 - reach) <= STABLE_WIDTH * quantile(s, 0.5);
}

static bool is_hopeless(const sampling *s)
{
    double excess = s->sorted[0] - HOPELESS_RATIO * s->sampler->rival_seconds;
    double doubt =
        s->count < FEWEST_SAMPLES ? LONGEST_HICCUP_SECONDS + s->sampler->rival_seconds : 0;
    return s->sampler->rival_seconds > 0 && excess > doubt;
}

/* Returns whether every series is stable. */
static bool summarize(sampling *s, vkml_timing *timings)
{
    bool stable = true;
    for (size_t i = 0; i < s->sampler->series; i++) {
        sort_series(s, i);
        timings[i] = (vkml_timing){.seconds = quantile(s, 0.5),
                                   .low_seconds = quantile(s, 0.25),
                                   .high_seconds = quantile(s, 0.75),
                                   .samples = s->count,
                                   .abandoned = i == 0 && is_hopeless(s)};
        stable = stable && is_stable(s);
    }
    return stable;
}

static bool sample(sampling *s, vkml_timing *timings, vkml_error *err)
{
    uint64_t start_ns = vkml_now_ns();
    while (take_batch(s, err)) {
        double spent = seconds_since(start_ns) / s->sampler->budget_seconds;
        bool stable = summarize(s, timings);
        if (timings[0].abandoned || s->count == s->capacity ||
            (stable && spent >= LEAST_SHARE_OF_BUDGET) ||
            (s->count >= FEWEST_SAMPLES && spent >= 1)) {
            return true;
        }
    }
    return false;
}

bool vkml_sampler_measure(const vkml_sampler *sampler, vkml_timing *timings, vkml_error *err)
{
    vkml_arena arena = {0};
    sampling s = {.sampler = sampler, .batch = 1};
    s.capacity =
        (uint32_t)vkml_min(MOST_SAMPLES, FEWEST_STABLE_SAMPLES + MOST_VALUES / sampler->series);
    s.elapsed_ns = VKML_NEW(&arena, double, s.capacity * sampler->series, err);
    s.sorted = VKML_NEW(&arena, double, s.capacity, err);
    bool ok = s.elapsed_ns && s.sorted && warm_up(&s, err) && sample(&s, timings, err);
    vkml_arena_release(&arena);
    return ok;
}

bool vkml_timing_exceeds(const vkml_timing *a, const vkml_timing *b, double margin)
{
    return a->low_seconds > b->high_seconds * (1 + margin);
}
