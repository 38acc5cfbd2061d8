/* The method of a gradient check, which knows nothing of devices, functions or jobs. Each of those
 * last two presents itself as a subject. */
#ifndef VKML_RUNTIME_TOOLS_GRADCHECK_METHOD_H
#define VKML_RUNTIME_TOOLS_GRADCHECK_METHOD_H

#include "base/events.h"
#include "runtime/tools/gradcheck/slope.h"

enum {
    VKML_MAX_MODES = 2,
    VKML_MAX_SUSPECTS = 4
};

/* What random directions showed of an array; zero if it needed none. */
typedef struct {
    uint64_t suspects[VKML_MAX_SUSPECTS]; /* the elements that are likeliest to be wrong */
    size_t suspect_count;
    uint64_t directions;
    /* The least error in any one other element that would have shown, as a share of the gradient's
     * root mean square; but for `unresolved` of them, where that is over 1. */
    double resolution;
    uint64_t unresolved;
} vkml_screening;

/* A component of a function's argument, each of whose samples is another point; or a buffer of a
 * job, each of whose samples is another element. */
typedef struct {
    const char *name;
    vkml_dtype dtype;
    double range_width; /* over which the subject is taken to vary */
    uint64_t samples;
    vkml_dtype derivative_dtype;
    vkml_screening screening; /* its suspects are the last of the samples */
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
} vkml_perturbation;

/* What the subject says of one output at a probe. */
typedef struct {
    vkml_reading reading;
    double derivatives[VKML_MAX_MODES];
    double paired_value; /* as the forward derivative gives it; else the reading's */
} vkml_analytic;

/* Each call gives one result for each output, for each probe or perturbation in turn. */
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
    bool (*differentiate)(void *context, const vkml_probe *probes, size_t count,
                          vkml_analytic *analytics, vkml_error *err);
    bool (*evaluate)(void *context, const vkml_perturbation *perturbations, size_t count,
                     vkml_reading *readings, vkml_error *err);
    /* The probe's input by name, and the values of the inputs there. */
    void (*name)(void *context, vkml_probe probe, vkml_text *text);
    void (*describe)(void *context, vkml_probe probe, vkml_text *text);
} vkml_gradient_subject;

/* Checks every input at each of its samples. The summary belongs to the arena. */
bool vkml_gradient_check(const vkml_gradient_subject *subject, vkml_arena *arena,
                         const char **summary, vkml_error *err);

/* A value of a copy: close to `value`, but far enough to be rounded differently all the way.
 * `bits` are random. */
double vkml_gradient_jitter(vkml_dtype dtype, double value, double range_width, uint64_t bits);

/* Random bits as a number from 0 up to 1. */
static inline double vkml_unit_interval(uint64_t bits)
{
    return (double)(bits >> 11) * 0x1p-53;
}

/* Each mode is held against the differences, by its index. These two comparisons follow. */
enum {
    VKML_COMPARE_MODES = VKML_MAX_MODES,
    VKML_COMPARE_VALUES,
    VKML_COMPARISON_COUNT
};

typedef enum {
    VKML_SAMPLE_USABLE,
    VKML_SAMPLE_ROUGH,   /* at a kink, or lost in noise */
    VKML_SAMPLE_OUTSIDE, /* of the domain */
    VKML_SAMPLE_KIND_COUNT,
} vkml_sample_kind;

/* Of one output at one probe. */
typedef struct {
    vkml_sample_kind kind;
    vkml_analytic analytic;
    vkml_slope slope;
    double allowance; /* around the slope */
    double gaps[VKML_COMPARISON_COUNT];
    unsigned made, failed; /* a bit for each comparison */
} vkml_judgement;

typedef struct {
    const vkml_gradient_subject *subject;
    /* For each output, the sum and the count of the quanta of its values so far. */
    double *quanta, *quantum_counts;
} vkml_gradient_judge;

/* Gives one judgement for each output, for each probe in turn. */
bool vkml_judge_probes(const vkml_gradient_judge *judge, const vkml_probe *probes, size_t count,
                       vkml_judgement *judgements, vkml_error *err);

/* An input with too many elements to take one by one, and its gradient. */
typedef struct {
    const vkml_gradient_input *input;
    const vkml_gradient_output *output;
    const double *values, *gradient;
    uint64_t count;

    void *context;
    /* The change in the output where `count` elements from `first` on have the values `moved`. */
    bool (*evaluate)(void *context, uint64_t first, uint64_t count, const double *moved,
                     vkml_reading *change, vkml_error *err);
} vkml_gradient_array;

/* Holds all of the gradient against differences along up to `directions` random directions, and
 * follows a disagreement to its element. It gives no verdict: the suspects are for sampling. */
bool vkml_gradient_screen(const vkml_gradient_array *array, uint64_t directions, uint64_t seed,
                          vkml_screening *screening, vkml_error *err);

/* The share of a derivative in this type by which a right one may be off. */
double vkml_gradient_leeway(vkml_dtype dtype);

/* Of the finite values. */
double vkml_root_mean_square(const double *values, uint64_t count);

#endif
