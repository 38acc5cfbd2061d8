/* `vkml tune`: many workers compile the variants of all the cases. They are then ended, and one
 * worker checks and times each variant with the device to itself. */
#include <string.h>

#include "cli/commands.h"
#include "cli/common/fields.h"
#include "cli/common/print.h"
#include "cli/timing/timing.h"
#include "runtime/tools/bench.h"

/* For one variant, where --timeout is not given. */
#define COMPILE_TIMEOUT_SECONDS 300
#define RUN_TIMEOUT_SECONDS 60

/* Each of two medians is known to about half a percent. */
#define LEAST_GAIN 0.01

typedef struct {
    vkml_series series;
    vkml_ranking *rankings;             /* for each case from the series' first on */
    VKML_LIST(vkml_variant *) variants; /* of all the cases */
} tuner;

static vkml_pool *start_pool(const tuner *t, size_t size, double timeout_seconds, vkml_error *err)
{
    /* Captured, since each variant would repeat the same warnings and prints. */
    vkml_pool_desc desc = {.options = t->series.options,
                           .shared = t->series.job,
                           .size = size,
                           .timeout_seconds = timeout_seconds,
                           .capture = true};
    return vkml_pool_create(&desc, err);
}

static vkml_ranking *ranking_of(const tuner *t, size_t index)
{
    return &t->rankings[index - t->series.first];
}

static const char *keep_text(tuner *t, const cJSON *result, const char *key, vkml_error *err)
{
    return vkml_format(t->series.arena, err, "%s", vkml_field_text(result, key));
}

static bool list_variants(tuner *t, vkml_pool *pool, size_t index, vkml_error *err)
{
    vkml_arena *arena = t->series.arena;
    vkml_ranking *ranking = ranking_of(t, index);
    vkml_outcome outcome;
    vkml_pool_run(pool, vkml_timing_list_variants, vkml_timing_request(index, NULL, 0), &outcome);
    ranking->verdict = outcome.error;
    ranking->tuning_path = keep_text(t, outcome.result, "file", err);
    ranking->tuning.device = keep_text(t, outcome.result, "device", err);
    bool ok = ranking->tuning_path && ranking->tuning.device &&
              vkml_field_settings(outcome.result, "point", arena, &ranking->tuning.point, err) &&
              vkml_field_settings(outcome.result, "call", arena, &ranking->tuning.call, err) &&
              vkml_series_note_device(&t->series, &outcome, err);
    VKML_FIELD_EACH(item,
                    outcome.error.status ? NULL : vkml_field_get(outcome.result, "variants")) {
        vkml_variant variant = {.case_index = index, .fingerprint = ""};
        ok = ok && vkml_field_settings(item, "values", arena, &variant.values, err) &&
             VKML_APPEND(arena, &ranking->variants, variant, err);
    }
    VKML_EACH(vkml_variant, variant, &ranking->variants) {
        ok = ok && VKML_APPEND(arena, &t->variants, variant, err);
    }
    return ok;
}

/* The case's verdict holds the latest reason, until `conclude` decides it. */
static bool drop(tuner *t, vkml_variant *variant, const vkml_error *reason, vkml_error *err)
{
    char text[VKML_ERROR_TEXT_BYTES];
    ranking_of(t, variant->case_index)->verdict = *reason;
    variant->status = reason->status;
    variant->reason = vkml_format(t->series.arena, err, "%s", vkml_error_format(reason, text));
    return variant->reason != NULL;
}

static bool compile_variants(tuner *t, vkml_pool *pool, vkml_error *err)
{
    bool ok = true;
    for (size_t i = 0; ok && i < t->variants.count; i++) {
        const vkml_variant *variant = t->variants.items[i];
        ok =
            vkml_pool_submit(pool, vkml_timing_prepare_variant,
                             vkml_timing_request(variant->case_index, &variant->values, 0), i, err);
    }
    vkml_outcome outcome;
    for (size_t done = 0; ok && done < t->variants.count; done++) {
        vkml_print_progress("compiling: %zu of %zu variants", done, t->variants.count);
        if (!vkml_pool_next(pool, &outcome)) {
            break;
        }
        vkml_variant *variant = t->variants.items[outcome.tag];
        variant->fingerprint = keep_text(t, outcome.result, "fingerprint", err);
        ok = variant->fingerprint && vkml_series_note_device(&t->series, &outcome, err) &&
             (!outcome.error.status || drop(t, variant, &outcome.error, err));
    }
    return ok;
}

static bool prepare(tuner *t, vkml_error *err)
{
    vkml_pool *pool = start_pool(t, t->series.options->workers, COMPILE_TIMEOUT_SECONDS, err);
    bool ok = pool != NULL;
    for (size_t i = t->series.first; ok && i < t->series.end; i++) {
        ok = list_variants(t, pool, i, err);
    }
    ok = ok && compile_variants(t, pool, err);
    vkml_pool_destroy(pool);
    return ok;
}

static const vkml_variant *find_twin(const vkml_ranking *ranking, const vkml_variant *variant)
{
    for (const vkml_variant *other = ranking->variants.items; other < variant; other++) {
        if (other->measurement && *other->fingerprint &&
            strcmp(other->fingerprint, variant->fingerprint) == 0) {
            return other;
        }
    }
    return NULL;
}

static void run_variant(vkml_pool *pool, const vkml_variant *variant, double rival_seconds,
                        vkml_outcome *outcome)
{
    vkml_pool_run(pool, vkml_timing_time_variant,
                  vkml_timing_request(variant->case_index, &variant->values, rival_seconds),
                  outcome);
}

static bool time_variant(tuner *t, vkml_pool *pool, vkml_variant *variant, vkml_error *err)
{
    vkml_ranking *ranking = ranking_of(t, variant->case_index);
    double best_seconds = vkml_variant_seconds(ranking->best);
    vkml_outcome outcome;
    run_variant(pool, variant, best_seconds, &outcome);
    if (outcome.error.status) {
        return drop(t, variant, &outcome.error, err);
    }
    variant->measurement =
        vkml_field_keep(t->series.arena, cJSON_Duplicate(outcome.result, true), err);
    if (!ranking->best || vkml_variant_seconds(variant) < best_seconds) {
        ranking->best = variant;
    }
    return variant->measurement != NULL;
}

static vkml_timing timing_of(const cJSON *measurement)
{
    return (vkml_timing){.low_seconds = vkml_field_number(measurement, "low_seconds"),
                         .high_seconds = vkml_field_number(measurement, "high_seconds")};
}

/* The least of many noisy times flatters its variant, and a device's speed drifts. So the best must
 * beat the default twice: as they were ranked, and in a second timing of just those two. */
static bool beats_default(vkml_pool *pool, const vkml_variant *best, const vkml_variant *first)
{
    vkml_timing fast = timing_of(best->measurement), slow = timing_of(first->measurement);
    if (!vkml_timing_exceeds(&slow, &fast, LEAST_GAIN)) {
        return false;
    }
    vkml_outcome outcome;
    run_variant(pool, best, 0, &outcome);
    if (outcome.error.status) {
        return false;
    }
    fast = timing_of(outcome.result);
    run_variant(pool, first, vkml_field_number(outcome.result, "seconds"), &outcome);
    slow = timing_of(outcome.result);
    return outcome.error.status || vkml_timing_exceeds(&slow, &fast, LEAST_GAIN);
}

/* A mistake in the job, or a feature that the device lacks, stops every variant in the same words.
 */
static bool is_fault_of_case(const vkml_ranking *ranking)
{
    const vkml_variant *first = ranking->variants.items;
    VKML_EACH(const vkml_variant, variant, &ranking->variants) {
        if (!variant->reason || strcmp(variant->reason, first->reason) != 0) {
            return false;
        }
    }
    return !first || first->status == VKML_ERR_INPUT ||
           (first->status == VKML_ERR_UNSUPPORTED && ranking->variants.count > 1);
}

static bool is_beyond_device(const vkml_ranking *ranking)
{
    VKML_EACH(const vkml_variant, variant, &ranking->variants) {
        if (variant->status != VKML_ERR_UNSUPPORTED) {
            return false;
        }
    }
    return true;
}

static void conclude(const tuner *t, vkml_ranking *ranking)
{
    if (ranking->best) {
        ranking->verdict = (vkml_error){0};
        ranking->tuning.choice = ranking->best->values;
        ranking->tuning.seconds = vkml_variant_seconds(ranking->best);
        ranking->tuning.serves_calls = true;
        vkml_tuning_store(ranking->tuning_path, &ranking->tuning, &ranking->verdict);
    } else if (is_fault_of_case(ranking)) {
        ranking->variants.count = 0;
    } else {
        vkml_status status = is_beyond_device(ranking) ? VKML_ERR_UNSUPPORTED : VKML_ERR_CHECK;
        vkml_error_set(&ranking->verdict, status, (vkml_loc){.path = t->series.path},
                       "no variant is left to choose: each one was dropped");
    }
}

static bool tune_case(tuner *t, vkml_pool *pool, size_t index, vkml_error *err)
{
    vkml_ranking *ranking = ranking_of(t, index);
    VKML_EACH(vkml_variant, variant, &ranking->variants) {
        vkml_print_progress("timing: variant %td of %zu", variant - ranking->variants.items + 1,
                            ranking->variants.count);
        variant->twin = find_twin(ranking, variant);
        if (!variant->reason && !variant->twin && !time_variant(t, pool, variant, err)) {
            return false;
        }
    }
    const vkml_variant *first = ranking->variants.items;
    ranking->within_noise = ranking->best && ranking->best != first && first->measurement &&
                            !beats_default(pool, ranking->best, first);
    ranking->best = ranking->within_noise ? first : ranking->best;
    conclude(t, ranking);
    return vkml_ranking_report(ranking, &t->series, index, err);
}

static bool tune(tuner *t, vkml_error *err)
{
    vkml_series *series = &t->series;
    if (!series->job->tunables.count) {
        return vkml_json_fail(err, series->job->root,
                              "the job has nothing to tune; list the values to choose "
                              "among, as in \"tune\": {\"tile\": [8, 16, 32]}");
    }
    t->rankings = VKML_NEW(series->arena, vkml_ranking, series->end - series->first, err);
    vkml_pool *pool =
        t->rankings && prepare(t, err) ? start_pool(t, 1, RUN_TIMEOUT_SECONDS, err) : NULL;
    bool ok = pool != NULL;
    for (size_t i = series->first; ok && i < series->end; i++) {
        ok = tune_case(t, pool, i, err);
    }
    vkml_pool_destroy(pool);
    return ok;
}

static void name_tuning_file(const tuner *t)
{
    const vkml_series *series = &t->series;
    for (size_t i = series->first; i < series->end; i++) {
        const vkml_ranking *ranking = ranking_of(t, i);
        if (!ranking->verdict.status && !series->options->json && !series->options->quiet) {
            vkml_print("stored in %s\n", ranking->tuning_path);
            return;
        }
    }
}

int vkml_tune_main(const vkml_options *options, vkml_arena *arena)
{
    vkml_error err;
    tuner t = {0};
    if (!vkml_series_open(options, arena, &t.series, &err) || !tune(&t, &err)) {
        return vkml_print_error(&err);
    }
    name_tuning_file(&t);
    return vkml_series_finish(&t.series);
}
