/* Checks a case of a job, and then times it with the device's clock. */
#ifndef VKML_RUNTIME_TOOLS_BENCH_H
#define VKML_RUNTIME_TOOLS_BENCH_H

#include "runtime/job/program.h"
#include "runtime/tools/bench_sampling.h"

/* What one measurement leaves for the next on the same device. Start with zero and the two
 * arenas, which may be one. */
typedef struct {
    vkml_arena *arena;
    vkml_kept_values kept;
    uint64_t last_busy_ns;
    VKML_LIST(struct vkml_copy_rate) copy_rates;
} vkml_bench_memo;

typedef struct {
    double budget_seconds; /* for each measurement */
    bool flush_cache;
    bool total_only;      /* the steps get no timing, and nothing gets a copy rate */
    double rival_seconds; /* a total that is clearly slower than this is abandoned; or 0 */
} vkml_bench_options;

typedef struct {
    vkml_timing timing;
    double flops, bytes;          /* as the job states them; or 0 */
    double copy_bytes_per_second; /* of a plain copy that moves as many bytes; or 0 */
} vkml_measurement;

typedef struct {
    const char *name;
    uint64_t passes;
    vkml_measurement measurement; /* of one pass */
    uint64_t shared_bytes;
    vkml_statistics statistics;
} vkml_bench_step;

typedef struct {
    bool checked;                /* false if the case has no expectation */
    vkml_settings stored_choice; /* of `vkml tune`, if the case used one */
    vkml_measurement total;
    double host_seconds; /* that it takes to record the whole sequence */
    VKML_LIST(vkml_bench_step) steps;
} vkml_bench_result;

/* A case that fails its check (VKML_ERR_CHECK) is not timed. The result belongs to the arena. */
bool vkml_bench_case(vkml_device *device, const vkml_job *job, const vkml_program_options *which,
                     const vkml_bench_options *options, vkml_bench_memo *memo, vkml_arena *arena,
                     vkml_bench_result *result, vkml_error *err);

#endif
