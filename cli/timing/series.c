/* The job that is timed, its cases, and their report. */
#include <string.h>

#include "cli/common/fields.h"
#include "cli/common/print.h"
#include "cli/timing/timing.h"
#include "runtime/device/profile.h"

bool vkml_series_open(const vkml_options *options, vkml_arena *arena, vkml_series *series,
                      vkml_error *err)
{
    *series = (vkml_series){.options = options,
                            .arena = arena,
                            .path = options->operands.items[0],
                            .code = VKML_EXIT_SKIP};
    if (vkml_profile_is_meant(vkml_options_device(options))) {
        return vkml_fail(err, VKML_ERR_INPUT, VKML_NOWHERE,
                         "'%s' is simulated, and its times say nothing of a GPU's: choose a real "
                         "device with --device",
                         vkml_options_device(options));
    }
    series->job =
        vkml_job_read(arena, (vkml_job_source){.path = series->path, .runs_alone = true}, err);
    if (!series->job ||
        !vkml_job_list_cases(series->job, &options->params, arena, &series->names, err) ||
        !vkml_options_pick_cases(options, &series->names, &series->first, &series->end, err)) {
        return false;
    }
    /* A key "job" would make `vkml test` take a saved baseline for one. */
    cJSON *report = series->report = vkml_field_keep(arena, cJSON_CreateObject(), err);
    return report && ((cJSON_AddNumberToObject(report, "version", VKML_REPORT_VERSION) &&
                       cJSON_AddStringToObject(report, "file", series->path) &&
                       cJSON_AddStringToObject(report, "device", "") &&
                       vkml_field_add_settings(report, "params", &options->params) &&
                       cJSON_AddArrayToObject(report, "cases")) ||
                      vkml_fail_memory(err));
}

bool vkml_series_note_device(vkml_series *series, const vkml_outcome *outcome, vkml_error *err)
{
    return !outcome->device ||
           cJSON_SetValuestring(vkml_field_get(series->report, "device"), outcome->device) ||
           vkml_fail_memory(err);
}

/* A kernel that does not compile, or a missing device, fails each case in the same words. */
static void print_failure(const vkml_series *series, const char *name, bool skipped,
                          const char *message)
{
    const cJSON *first = vkml_field_get(series->report, "cases")->child;
    bool repeated = first && strcmp(vkml_field_text(first->prev, "message"), message) == 0;
    vkml_print_styled(stderr, skipped ? VKML_YELLOW : VKML_RED, skipped ? "skip" : "FAIL");
    vkml_print_styled(stderr, VKML_PLAIN, "  %s%s%s%s%s%s\n", series->path, *name ? " [" : "", name,
                      *name ? "]" : "", repeated ? "  (likewise)" : "\n", repeated ? "" : message);
}

bool vkml_series_add_case(vkml_series *series, size_t index, const vkml_error *verdict,
                          const cJSON *details, vkml_error *err)
{
    const char *name = series->names.items[index];
    const char *status = "pass";
    char message[VKML_ERROR_TEXT_BYTES] = "";
    if (verdict->status) {
        bool skipped = verdict->status == VKML_ERR_UNSUPPORTED;
        status = skipped ? "skip" : "fail";
        print_failure(series, name, skipped, vkml_error_format(verdict, message));
    }
    series->code = vkml_exit_merge(series->code, vkml_exit_code(verdict->status));
    cJSON *item = vkml_field_add_item(vkml_field_get(series->report, "cases"));
    return (cJSON_AddStringToObject(item, "case", name) &&
            cJSON_AddStringToObject(item, "status", status) &&
            vkml_field_add_text(item, "message", message) && vkml_field_add_all(item, details)) ||
           vkml_fail_memory(err);
}

int vkml_series_finish(const vkml_series *series)
{
    const char *device = vkml_field_text(series->report, "device");
    if (series->options->json) {
        vkml_print_json(cJSON_Duplicate(series->report, true));
    } else if (*device && !series->options->quiet) {
        vkml_print_styled(stdout, VKML_DIM, "device: %s\n", device);
    }
    return series->code;
}
