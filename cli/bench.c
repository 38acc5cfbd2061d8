/* `vkml bench`: checks and times each case of a job, one at a time, in one worker. */
#include "cli/commands.h"
#include "cli/common/print.h"
#include "cli/timing/table.h"
#include "cli/timing/timing.h"

enum {
    /* A slowdown must show each time, since another program may have had the device for a moment.
     */
    TRIES_AGAINST_BASELINE = 3
};

static bool bench_case(vkml_series *series, vkml_pool *pool, const vkml_baseline *baseline,
                       size_t index, vkml_error *err)
{
    vkml_outcome outcome;
    for (int tries = 0; tries < TRIES_AGAINST_BASELINE; tries++) {
        vkml_print_progress("timing case %zu of %zu", index - series->first + 1,
                            series->end - series->first);
        vkml_pool_run(pool, vkml_timing_bench_case, vkml_timing_request(index, NULL, 0), &outcome);
        if (!vkml_series_note_device(series, &outcome, err)) {
            return false;
        }
        if (outcome.error.status ||
            vkml_baseline_check(baseline, series, index, outcome.result, &outcome.error)) {
            break;
        }
        if (outcome.error.status != VKML_ERR_CHECK) {
            *err = outcome.error;
            return false;
        }
    }
    cJSON *result = cJSON_CreateObject();
    bool ok = ((vkml_field_add_all(result, outcome.result) &&
                vkml_baseline_describe(baseline, index, result)) ||
               vkml_fail_memory(err)) &&
              vkml_series_add_case(series, index, &outcome.error, result, err);
    cJSON_Delete(result);
    return ok;
}

static bool bench_cases(vkml_series *series, vkml_error *err)
{
    vkml_baseline baseline;
    vkml_pool_desc desc = {.options = series->options, .shared = series->job};
    vkml_pool *pool =
        vkml_baseline_load(series, &baseline, err) ? vkml_pool_create(&desc, err) : NULL;
    bool ok = pool != NULL;
    for (size_t i = series->first; ok && i < series->end; i++) {
        ok = bench_case(series, pool, &baseline, i, err);
    }
    vkml_pool_destroy(pool);
    return ok;
}

/* `whole` is the case, on the row that stands for all of it. */
static void add_row(vkml_table *table, const char *case_name, const char *step_name,
                    const cJSON *measurement, const cJSON *whole)
{
    double passes = vkml_field_number(measurement, "passes");
    const cJSON *baseline = vkml_field_get(whole, "baseline");
    vkml_text tuning = {.arena = table->arena};
    vkml_values_append(&tuning, vkml_field_get(whole, "tuning"));

    vkml_table_start_row(table);
    vkml_table_add_words(table, "case", "%s", case_name);
    vkml_table_add_words(table, "step", "%s", step_name);
    vkml_table_add_figure(table, "passes", "%.0f", passes > 1 ? passes : 0);
    vkml_table_add_measurement(table, measurement);
    vkml_table_add_figure(table, "change", "%+.1f%%", 100 * vkml_field_number(baseline, "change"));
    vkml_table_add_words(table, "verdict", "%s", vkml_field_text(baseline, "verdict"));
    vkml_table_add_words(table, "tuned", "%s", tuning.length ? tuning.data : "");
}

static void add_rows(vkml_table *table, const cJSON *item)
{
    const char *name = vkml_field_text(item, "case");
    const cJSON *total = vkml_field_get(item, "total"), *steps = vkml_field_get(item, "steps");
    bool is_one_row =
        cJSON_GetArraySize(steps) == 1 &&
        vkml_field_number(steps->child, "seconds") == vkml_field_number(total, "seconds");
    VKML_FIELD_EACH(step, steps) {
        add_row(table, name, vkml_field_text(step, "name"), step, is_one_row ? item : NULL);
        name = "";
    }
    if (total && !is_one_row) {
        add_row(table, name, "(total)", total, item);
    }
    if (vkml_field_get(item, "host")) {
        add_row(table, "", "(host)", vkml_field_get(item, "host"), NULL);
    }
}

static bool print_table(const vkml_series *series, vkml_error *err)
{
    vkml_table table = {.arena = series->arena};
    VKML_FIELD_EACH(item, vkml_field_get(series->report, "cases")) {
        add_rows(&table, item);
    }
    if (table.row_count) {
        vkml_print("%s\n", series->path);
    }
    return vkml_table_print(&table, err);
}

static void warn_if_unchecked(const vkml_series *series)
{
    VKML_FIELD_EACH(item, vkml_field_get(series->report, "cases")) {
        if (cJSON_IsFalse(vkml_field_get(item, "checked"))) {
            vkml_print_styled(stderr, VKML_YELLOW,
                              "%s: warning: timed but not checked, for lack of an expectation\n",
                              series->path);
            return;
        }
    }
}

int vkml_bench_main(const vkml_options *options, vkml_arena *arena)
{
    vkml_error err;
    vkml_series series;
    if (!vkml_series_open(options, arena, &series, &err) || !bench_cases(&series, &err) ||
        !(options->json || print_table(&series, &err))) {
        return vkml_print_error(&err);
    }
    int code = vkml_series_finish(&series);
    warn_if_unchecked(&series);
    if (options->plot && !vkml_plot_write(series.report, options->plot, arena, &err)) {
        return vkml_exit_merge(code, vkml_print_error(&err));
    }
    return code;
}
