/* Times a plan with the device's own clock. Stops and printf are left out. */
#ifndef VKML_RUNTIME_PLAN_TIMING_H
#define VKML_RUNTIME_PLAN_TIMING_H

#include "runtime/plan/plan.h"

/* A dispatch that is timed by itself. One inside a loop is timed on the first pass that runs it. */
typedef struct {
    const vkml_command *command; /* of that pass */
    uint64_t passes;             /* that run it */
} vkml_timed_step;

typedef VKML_LIST(vkml_timed_step) vkml_timed_steps;

typedef struct vkml_timer vkml_timer;

/* Keeps a copy, on the device, of the present contents of every input that is overwritten: so
 * call vkml_plan_reset just before. Each sample starts from those contents. The
 * plan must outlive the timer. Sampling is VKML_ERR_UNSUPPORTED on a device without timestamps. */
vkml_timer *vkml_timer_create(vkml_plan *plan, vkml_error *err);
void vkml_timer_destroy(vkml_timer *timer);

/* In the order in which they first run. The list lasts as long as the timer. */
const vkml_timed_steps *vkml_timer_steps(const vkml_timer *timer);

/* Whether the whole sequence is one dispatch, and nothing else. */
bool vkml_timer_is_one_step(const vkml_timer *timer);

/* The least time that the host took to record the whole sequence, in the samples so far. */
double vkml_timer_host_ns(const vkml_timer *timer);

/* The samples of one call are recorded together, with no wait for the host between them. */
typedef struct {
    uint32_t samples;
    /* Before each measured stretch, fills the device's caches with clean lines of other memory. A
     * software device is left as it is. */
    bool flush_cache;
} vkml_timing_options;

/* The whole sequence, every pass of every loop included. `elapsed_ns` gets one value a sample. */
bool vkml_timer_sample_whole(vkml_timer *timer, const vkml_timing_options *options,
                             double *elapsed_ns, vkml_error *err);

/* Each step with nothing beside it: step i of sample s is `elapsed_ns[s * step_count + i]`. */
bool vkml_timer_sample_steps(vkml_timer *timer, const vkml_timing_options *options,
                             double *elapsed_ns, vkml_error *err);

/* The rate of the device's fastest way to copy, as the median of the samples. `traffic_bytes` and
 * the rate both count what is read and what is written. After a failure the rate is 0. */
bool vkml_timer_copy_rate(vkml_timer *timer, const vkml_timing_options *options,
                          uint64_t traffic_bytes, double *bytes_per_second, vkml_error *err);

#endif
