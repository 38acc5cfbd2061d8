/* What a gradient check is run on: a function, or a job. */
#ifndef VKML_RUNTIME_TOOLS_GRADCHECK_SUBJECT_H
#define VKML_RUNTIME_TOOLS_GRADCHECK_SUBJECT_H

#include "base/events.h"
#include "runtime/tools/gradcheck/slope.h"

enum {
    VKML_MAX_MODES = 2
};

/* A component of a function's argument, each of whose samples is another point; or a buffer of a
 * job, each of whose samples is another element. */
typedef struct {
    const char *name;
    vkml_dtype dtype;
    double range_width; /* over which the subject is taken to vary */
    uint64_t samples;
    vkml_dtype derivative_dtype;
} vkml_gradient_input;

typedef struct {
    const char *name;
    vkml_dtype dtype;
    double quantum; /* usual for its values; 0 to have that found from the readings */
} vkml_gradient_output;

/* One input at one sample. Copy 0 is the sample itself, and the others lie close by. */
typedef struct {
    uint32_t input, copy;
    uint64_t sample;
} vkml_probe;

/* A probe with its input moved to `x`. */
typedef struct {
    vkml_probe probe;
    double x;
} vkml_trial;

/* What the subject says of one output at a probe. */
typedef struct {
    vkml_reading reading;
    double derivatives[VKML_MAX_MODES];
    double paired_value; /* as the forward derivative gives it; else the reading's */
} vkml_claim;

/* Each call gives one result for each output, for each probe or trial in turn. */
typedef struct {
    vkml_loc at;
    const vkml_events *events;
    VKML_LIST(vkml_gradient_input) inputs;
    VKML_LIST(vkml_gradient_output) outputs;
    const char *modes[VKML_MAX_MODES]; /* the sources of derivatives, as "bwd_diff" */
    size_t mode_count;
    bool costly; /* each evaluation is a run of its own */

    void *context;
    double (*position)(void *context, vkml_probe probe);
    bool (*claim)(void *context, const vkml_probe *probes, size_t count, vkml_claim *claims,
                  vkml_error *err);
    bool (*evaluate)(void *context, const vkml_trial *trials, size_t count, vkml_reading *readings,
                     vkml_error *err);
    /* The probe's input by name, and the values of the inputs there. */
    void (*name)(void *context, vkml_probe probe, vkml_text *text);
    void (*describe)(void *context, vkml_probe probe, vkml_text *text);
} vkml_gradient_subject;

/* Checks every input at each of its samples. The summary belongs to the arena. */
bool vkml_gradient_audit(const vkml_gradient_subject *subject, vkml_arena *arena,
                         const char **summary, vkml_error *err);

/* A value of a copy: close to `value`, but far enough to be rounded differently all the way.
 * `bits` are random. */
double vkml_gradient_jitter(vkml_dtype dtype, double value, double range_width, uint64_t bits);

/* Random bits as a number from 0 up to 1. */
static inline double vkml_unit_interval(uint64_t bits)
{
    return (double)(bits >> 11) * 0x1p-53;
}

#endif
