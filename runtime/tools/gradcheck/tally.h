/* What an audit has found, and its verdict in words. */
#ifndef VKML_RUNTIME_TOOLS_GRADCHECK_TALLY_H
#define VKML_RUNTIME_TOOLS_GRADCHECK_TALLY_H

#include "runtime/tools/gradcheck/judge.h"

/* Resolutions are counted in steps of a quarter of a power of two, from 1 down. */
enum {
    VKML_RESOLUTION_STEPS = 64
};

typedef struct {
    uint64_t kinds[VKML_SAMPLE_KIND_COUNT];
    uint64_t *usable; /* for each output */
    uint64_t resolutions[VKML_RESOLUTION_STEPS];
    unsigned nonzero; /* a bit for each mode that has given anything but zero */

    /* The first fault that its neighbours confirmed, if `wrong_samples` is not 0. */
    uint64_t wrong_samples;
    vkml_probe probe;
    size_t output;
    vkml_judgement fault;
} vkml_tally;

void vkml_tally_add(vkml_tally *tally, size_t output, const vkml_judgement *judgement);

/* From one tally for each input. Warns of what passed but was checked only coarsely. */
bool vkml_tally_verdict(const vkml_gradient_subject *subject, const vkml_tally *tallies,
                        vkml_arena *arena, const char **summary, vkml_error *err);

#endif
