/* How many samples a measurement needs, and what they say. This knows nothing of devices. */
#ifndef VKML_RUNTIME_TOOLS_BENCH_SAMPLING_H
#define VKML_RUNTIME_TOOLS_BENCH_SAMPLING_H

#include "base/error.h"

typedef struct {
    double seconds;                   /* the median */
    double low_seconds, high_seconds; /* the quartiles */
    uint32_t samples;
    bool abandoned; /* it was clearly slower than the rival, and so has few samples */
} vkml_timing;

typedef struct {
    /* Series i of sample s goes to `elapsed_ns[s * series + i]`. */
    bool (*take)(void *context, uint32_t samples, double *elapsed_ns, vkml_error *err);
    void *context;
    size_t series; /* at least 1 */
    double warm_up_seconds;
    double budget_seconds; /* by the host's clock; three samples are taken even past it */
    double rival_seconds;  /* a time for the first series to beat; or 0 */
} vkml_sampler;

/* Samples until each series' median is known to within about half a percent, or the budget is
 * spent. `timings` gets one result for each series. */
bool vkml_sampler_measure(const vkml_sampler *sampler, vkml_timing *timings, vkml_error *err);

/* Whether `a` takes longer than `b` beyond the noise: its lower quartile is above the upper one of
 * `b` by more than `margin`, a fraction. */
bool vkml_timing_exceeds(const vkml_timing *a, const vkml_timing *b, double margin);

#endif
