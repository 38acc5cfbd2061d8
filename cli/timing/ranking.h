/* The variants of one case under `vkml tune`, and how they compare. */
#ifndef VKML_CLI_TIMING_RANKING_H
#define VKML_CLI_TIMING_RANKING_H

#include "cli/timing/series.h"

typedef struct vkml_variant vkml_variant;
struct vkml_variant {
    size_t case_index;
    vkml_settings values;
    const char *fingerprint;  /* "" if it has none */
    const vkml_variant *twin; /* an earlier variant that does the same work, and stands for it */
    const char *reason;       /* why it was dropped; or NULL */
    vkml_status status;       /* of that reason */
    const cJSON *measurement; /* once it is timed */
};

typedef struct {
    vkml_error verdict;
    vkml_tuning_key key;
    VKML_LIST(vkml_variant) variants;
    const vkml_variant *best; /* so far; in the end, the choice */
    bool within_noise;        /* another timed faster than the default, but not beyond the noise */
} vkml_ranking;

/* 0 for a variant that is NULL or not timed. */
double vkml_variant_seconds(const vkml_variant *variant);

/* Adds the case to the series' report with its variants, fastest first; and prints them, unless
 * that is left to --json. */
bool vkml_ranking_report(const vkml_ranking *ranking, vkml_series *series, size_t index,
                         vkml_error *err);

#endif
