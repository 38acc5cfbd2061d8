/* Kernels, buffers and commands on a device: where jobs and test directives meet. The plan places
 * the barriers. Its host memory does not grow with the length of a loop. */
#ifndef VKML_RUNTIME_PLAN_PLAN_H
#define VKML_RUNTIME_PLAN_PLAN_H

#include "runtime/device/gpu.h"
#include "runtime/plan/commands.h"
#include "runtime/plan/device.h"

/* What outputs start with. Each is a NaN in every float type of 16 bits or more, at any offset,
 * that no arithmetic makes; and they differ in every byte. */
#define VKML_POISON UINT32_C(0x7FFA7FFA)
#define VKML_OTHER_POISON UINT32_C(0xFFF5FFF5)

typedef struct vkml_plan vkml_plan;

typedef enum {
    VKML_PLAN_SAFE,    /* robust buffer access guards the descriptors */
    VKML_PLAN_FAST,    /* nothing does: for timing */
    VKML_PLAN_CHECKED, /* dispatches are simulated too, and a finding is VKML_ERR_CHECK */
} vkml_plan_mode;

/* Holds everything against the device's features and limits (VKML_ERR_UNSUPPORTED), and only then
 * allocates. `desc` and the device must outlive the plan, and `desc` serves one plan at a time. The
 * mode holds only if nothing else is on the device: see vkml_device_hold. */
vkml_plan *vkml_plan_create(vkml_device *device, const vkml_plan_desc *desc, vkml_plan_mode mode,
                            vkml_error *err);
void vkml_plan_destroy(vkml_plan *plan);

/* Of the device that it is on. */
const vkml_gpu_info *vkml_plan_info(const vkml_plan *plan);

/* Gives every buffer its first contents. Needed before the first run. */
bool vkml_plan_reset(vkml_plan *plan, uint32_t poison, vkml_error *err);

/* Puts another of the host's buffers, of the same size, in the place of an external one. */
bool vkml_plan_replace(vkml_plan *plan, uint32_t buffer, vkml_gpu_buffer *external,
                       vkml_error *err);

/* Whether any command may write the buffer. */
bool vkml_plan_writes(const vkml_plan *plan, uint32_t buffer);

/* These come after all earlier commands, and take spans of any size and alignment. */
bool vkml_plan_write(vkml_plan *plan, vkml_span span, const void *bytes, vkml_error *err);
bool vkml_plan_read(vkml_plan *plan, vkml_span span, void *bytes, vkml_error *err);

/* For a run with no reset before it: a checked plan forgets its findings, and all that it knew of
 * buffers, which the host may have written or replaced. */
bool vkml_plan_restart_checks(vkml_plan *plan, vkml_error *err);

/* From the next reset on, a checked plan runs as a safe one does. */
void vkml_plan_stop_watching(vkml_plan *plan);

/* For each byte of a span that has just been read, zero if its value is defined. NULL if the run
 * was not checked. */
const uint8_t *vkml_plan_undefined(const vkml_plan *plan, vkml_span span);

/* Where such a byte came from, as "'tile[3]', which nothing wrote" and a line with its place; NULL
 * if it was never written. The text lasts until the next reset. */
const char *vkml_plan_cause(const vkml_plan *plan, uint8_t undefined);

/* A buffer that a dispatch can reach. */
typedef struct {
    uint32_t buffer;
    bool writes;
} vkml_reach;

typedef VKML_LIST(vkml_reach) vkml_reaches;

/* Called before and after each dispatch, with nothing under way; it may read buffers. */
typedef struct {
    bool (*observe)(void *context, const vkml_command *command, const vkml_reaches *reaches,
                    bool after, vkml_error *err);
    void *context;
} vkml_observer;

typedef struct {
    bool quiet; /* drops what kernels print */
    /* Does the work alone: it poisons no scratch, names no activity, looks at no indirect counts,
     * and does not wait for the end. */
    bool bare;
    vkml_observer observer;
} vkml_run_options;

/* Where a run has returned to its caller. */
typedef struct {
    bool ended;
    uint32_t index; /* of the stop */
    uint64_t pass;  /* of the loop around it */
} vkml_stop;

/* Starts a run, which each step takes to the next stop or to its end. At a stop the counters are
 * those of its pass, and the caller may read and write buffers. All earlier commands have ended;
 * but after a loop's first pass it is left to a read to wait for them. */
void vkml_plan_start(vkml_plan *plan, const vkml_run_options *options);
bool vkml_plan_step(vkml_plan *plan, vkml_stop *stop, vkml_error *err);

/* A whole run, less the stops and what only serves them. */
bool vkml_plan_run(vkml_plan *plan, const vkml_run_options *options, vkml_error *err);

/* What the driver tells of one of the plan's kernels, in its own words; often nothing. The list
 * belongs to the arena. */
bool vkml_plan_statistics(vkml_plan *plan, uint32_t kernel, vkml_arena *arena,
                          vkml_statistics *statistics, vkml_error *err);

/* Holds `desc` against the device and builds its pipelines, which fills the driver's cache on disk,
 * but allocates no buffer. */
bool vkml_plan_warm(vkml_device *device, const vkml_plan_desc *desc, vkml_plan_mode mode,
                    vkml_error *err);

#endif
