/* Holds timings against an earlier report. */
#include <string.h>

#include "cli/common/print.h"
#include "cli/timing/table.h"
#include "cli/timing/timing.h"

/* Two runs of one program differ by more than the samples of either run do. */
#define DEFAULT_THRESHOLD_PERCENT 5.0

static const vkml_json *member(const vkml_json *object, const char *key, vkml_json_kind kind)
{
    const vkml_json *value = vkml_json_get(object, key);
    return value && value->kind == kind ? value : NULL;
}

static bool read_seconds(const vkml_json *total, const char *key, double *seconds, vkml_error *err)
{
    const vkml_json *value = member(total, key, VKML_JSON_NUMBER);
    *seconds = value ? value->number.real : 0;
    return *seconds > 0 || vkml_json_fail(err, total, "'%s' must be a number above 0", key);
}

/* The baseline's cases are most likely in the job's order, so the search starts at `*next`. */
static const vkml_json *find_total(const vkml_json *cases, const char *name, size_t *next)
{
    for (size_t tried = 0; tried < cases->count; tried++) {
        const vkml_json *item = &cases->items[(*next)++ % cases->count];
        const vkml_json *its_name = member(item, "case", VKML_JSON_STRING);
        if (its_name && strcmp(its_name->string, name) == 0) {
            const vkml_json *total = vkml_json_get(item, "total");
            return vkml_json_get(total, "seconds") ? total : NULL;
        }
    }
    return NULL;
}

static bool read_timings(const vkml_series *series, const vkml_json *cases, vkml_timing *timings,
                         vkml_error *err)
{
    bool found = false;
    for (size_t i = series->first, next = 0; i < series->end; i++) {
        const vkml_json *total = find_total(cases, series->names.items[i], &next);
        if (total && !(read_seconds(total, "seconds", &timings[i].seconds, err) &&
                       read_seconds(total, "low_seconds", &timings[i].low_seconds, err) &&
                       read_seconds(total, "high_seconds", &timings[i].high_seconds, err))) {
            return false;
        }
        found = found || total;
    }
    return found ||
           vkml_json_fail(err, cases, "the baseline has a time for none of the cases of %s",
                          series->path);
}

static bool has_same_params(const vkml_json *params, const cJSON *current)
{
    VKML_JSON_EACH(param, params) {
        if (param->kind != VKML_JSON_STRING ||
            strcmp(param->string, vkml_field_text(current, param->key)) != 0) {
            return false;
        }
    }
    return !params || params->count == (size_t)cJSON_GetArraySize(current);
}

bool vkml_baseline_load(const vkml_series *series, vkml_baseline *baseline, vkml_error *err)
{
    const vkml_options *options = series->options;
    *baseline = (vkml_baseline){
        .timings = VKML_NEW(series->arena, vkml_timing, series->names.count, err),
        .margin = (options->threshold > 0 ? options->threshold : DEFAULT_THRESHOLD_PERCENT) / 100,
    };
    if (!baseline->timings || !options->baseline) {
        return baseline->timings != NULL;
    }
    const vkml_json *root = vkml_json_load(series->arena, options->baseline, err);
    if (!root) {
        return false;
    }
    const vkml_json *version = member(root, "version", VKML_JSON_NUMBER);
    const vkml_json *cases = member(root, "cases", VKML_JSON_ARRAY);
    baseline->device = member(root, "device", VKML_JSON_STRING);
    if (version && version->number.real != VKML_REPORT_VERSION) {
        return vkml_json_fail(err, version,
                              "this baseline has version %s, and this vkml reads version %d",
                              vkml_number_format(version->number).text, VKML_REPORT_VERSION);
    }
    if (!version || !cases || !baseline->device) {
        return vkml_json_fail(err, root, "not a baseline: make one with 'vkml bench --json'");
    }
    if (!has_same_params(member(root, "params", VKML_JSON_OBJECT),
                         vkml_field_get(series->report, "params"))) {
        vkml_print_styled(stderr, VKML_YELLOW,
                          "%s: warning: the baseline was made with other -p values\n",
                          options->baseline);
    }
    return read_timings(series, cases, baseline->timings, err);
}

static vkml_timing total_of(const cJSON *result)
{
    const cJSON *total = vkml_field_get(result, "total");
    return (vkml_timing){.seconds = vkml_field_number(total, "seconds"),
                         .low_seconds = vkml_field_number(total, "low_seconds"),
                         .high_seconds = vkml_field_number(total, "high_seconds")};
}

bool vkml_baseline_check(const vkml_baseline *baseline, const vkml_series *series, size_t index,
                         const cJSON *result, vkml_error *err)
{
    const char *device = vkml_field_text(series->report, "device");
    if (baseline->device && strcmp(baseline->device->string, device) != 0) {
        return vkml_json_fail(err, baseline->device, "the baseline is from '%s', and this is '%s'",
                              baseline->device->string, device);
    }
    const vkml_timing *old = &baseline->timings[index];
    vkml_timing now = total_of(result);
    return old->seconds == 0 || !vkml_timing_exceeds(&now, old, baseline->margin) ||
           vkml_fail(err, VKML_ERR_CHECK, VKML_NOWHERE,
                     "%.0f%% slower than the baseline: %s against %s",
                     100 * (now.seconds / old->seconds - 1), vkml_seconds_format(now.seconds).text,
                     vkml_seconds_format(old->seconds).text);
}

bool vkml_baseline_describe(const vkml_baseline *baseline, size_t index, cJSON *result)
{
    const vkml_timing *old = &baseline->timings[index];
    vkml_timing now = total_of(result);
    if (!baseline->device || now.seconds == 0) {
        return true;
    }
    cJSON *described = cJSON_AddObjectToObject(result, "baseline");
    if (old->seconds == 0) {
        return vkml_field_add_text(described, "verdict", "new");
    }
    const char *verdict = vkml_timing_exceeds(&now, old, baseline->margin)   ? "slower"
                          : vkml_timing_exceeds(old, &now, baseline->margin) ? "faster"
                                                                             : "same";
    return vkml_field_add_text(described, "verdict", verdict) &&
           vkml_field_add_figure(described, "seconds", old->seconds) &&
           vkml_field_add_figure(described, "change", now.seconds / old->seconds - 1);
}
