/* Measures probes, and judges what the subject claims of each. */
#ifndef VKML_RUNTIME_TOOLS_GRADCHECK_JUDGE_H
#define VKML_RUNTIME_TOOLS_GRADCHECK_JUDGE_H

#include "runtime/tools/gradcheck/subject.h"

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
    vkml_claim claim;
    vkml_slope slope;
    double allowance; /* around the slope */
    double gaps[VKML_COMPARISON_COUNT];
    unsigned made, failed; /* a bit for each comparison */
} vkml_judgement;

typedef struct {
    const vkml_gradient_subject *subject;
    /* For each output, the sum and the count of the quanta of its values so far. */
    double *quanta, *quantum_counts;
} vkml_judge;

/* Gives one judgement for each output, for each probe in turn. */
bool vkml_judge_probes(const vkml_judge *judge, const vkml_probe *probes, size_t count,
                       vkml_judgement *judgements, vkml_error *err);

#endif
