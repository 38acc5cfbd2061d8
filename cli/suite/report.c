#include "cli/suite/report.h"

#include <string.h>

#include "cli/common/fields.h"
#include "cli/common/print.h"

static const struct {
    const char *status, *heading;
    vkml_style style;
} verdicts[] = {
    [VKML_PASSED] = {"pass", "pass", VKML_GREEN},
    [VKML_FAILED] = {"fail", "FAIL", VKML_RED},
    [VKML_SKIPPED] = {"skip", "skip", VKML_YELLOW},
};

void vkml_report_heading(const vkml_test *test)
{
    vkml_print_styled(stdout, verdicts[test->verdict].style, "%s", verdicts[test->verdict].heading);
    vkml_print("  %s", test->label);
}

void vkml_report_indented(FILE *stream, const char *text)
{
    while (*text) {
        size_t length = strcspn(text, "\n");
        int shown = (int)length - (length && text[length - 1] == '\r');
        vkml_print_styled(stream, VKML_PLAIN, "%s%.*s\n", shown ? "      " : "", shown, text);
        text += length + (text[length] == '\n');
    }
}

void vkml_report_device(const vkml_suite *suite)
{
    if (suite->device) {
        vkml_print_styled(stdout, VKML_DIM, "device: %s\n", suite->device);
    }
}

void vkml_report_counts(const vkml_suite *suite)
{
    const size_t *counts = suite->counts;
    vkml_print_styled(stdout, counts[VKML_FAILED] ? VKML_RED : VKML_GREEN,
                      "%zu passed, %zu failed, %zu skipped", counts[VKML_PASSED],
                      counts[VKML_FAILED], counts[VKML_SKIPPED]);
    vkml_print("\n");
}

const char *vkml_report_message(const vkml_test *test, char text[static VKML_ERROR_TEXT_BYTES])
{
    vkml_error err;
    vkml_test_error(test, &err);
    return vkml_error_format(&err, text);
}

static bool add_count(cJSON *object, const char *key, uint64_t count)
{
    return cJSON_AddNumberToObject(object, key, (double)count);
}

/* To the microsecond. */
static bool add_seconds(cJSON *object, const char *key, double seconds)
{
    return cJSON_AddNumberToObject(object, key, (double)(uint64_t)(seconds * 1e6) / 1e6);
}

static bool add_place(cJSON *object, const vkml_loc *at)
{
    if (!at->path || !*at->path) {
        return true;
    }
    cJSON *place = cJSON_AddObjectToObject(object, "at");
    return vkml_field_add_text(place, "file", at->path) &&
           (!at->key || vkml_field_add_text(place, "key", at->key)) &&
           (!at->line || add_count(place, "line", at->line)) &&
           (!at->column || add_count(place, "column", at->column));
}

static bool add_verdict(cJSON *object, const vkml_test *test)
{
    char text[VKML_ERROR_TEXT_BYTES];
    return vkml_field_add_text(object, "status", verdicts[test->verdict].status) &&
           add_seconds(object, "seconds", test->seconds) &&
           cJSON_AddStringToObject(object, "message", vkml_report_message(test, text)) &&
           add_place(object, &test->at) &&
           add_count(object, "code", (uint64_t)vkml_exit_code(test->status)) &&
           (!test->file->is_job || add_count(object, "checks", test->check_count)) &&
           (test->verdict != VKML_PASSED || !test->check_count || test->max_error < 0 ||
            cJSON_AddNumberToObject(object, "max_error", test->max_error)) &&
           vkml_field_add_text(object, "output", test->output) &&
           vkml_field_add_text(object, "diagnostics", test->diagnostics) &&
           add_count(object, "peak_bytes", test->peak_bytes);
}

static bool add_tests(cJSON *root, const vkml_suite *suite)
{
    bool listing = suite->options->list;
    cJSON *array = cJSON_AddArrayToObject(root, "tests");
    bool ok = array;
    VKML_EACH(const vkml_test, test, &suite->tests) {
        if (ok && (listing || test->verdict != VKML_PENDING)) {
            cJSON *item = vkml_field_add_item(array);
            ok = cJSON_AddStringToObject(item, "file", test->file->path) &&
                 cJSON_AddStringToObject(item, "case", test->name) &&
                 (!test->device || cJSON_AddStringToObject(item, "device", test->device)) &&
                 (listing || add_verdict(item, test));
        }
    }
    return ok;
}

static bool add_workers(cJSON *root, const vkml_suite *suite)
{
    cJSON *array = cJSON_AddArrayToObject(root, "workers");
    bool ok = array;
    VKML_EACH(const vkml_worker_record, record, &suite->workers) {
        cJSON *item = vkml_field_add_item(array);
        ok = ok && add_count(item, "tests", record->test_count) &&
             add_count(item, "peak_bytes", record->peak_bytes);
    }
    return ok;
}

static bool add_totals(cJSON *root, const vkml_suite *suite)
{
    double worker_seconds = 0;
    VKML_EACH(const vkml_test, test, &suite->tests) {
        worker_seconds += test->seconds;
    }
    return add_count(root, "passed", suite->counts[VKML_PASSED]) &&
           add_count(root, "failed", suite->counts[VKML_FAILED]) &&
           add_count(root, "skipped", suite->counts[VKML_SKIPPED]) &&
           (suite->device ? cJSON_AddStringToObject(root, "device", suite->device)
                          : cJSON_AddNullToObject(root, "device")) &&
           add_seconds(root, "seconds", (double)(vkml_now_ns() - suite->start_ns) / 1e9) &&
           add_seconds(root, "worker_seconds", worker_seconds) &&
           add_seconds(root, "slang_seconds", (double)suite->slang_ns / 1e9) &&
           add_seconds(root, "driver_seconds", (double)suite->driver_ns / 1e9) &&
           add_workers(root, suite);
}

void vkml_report_json(const vkml_suite *suite)
{
    cJSON *root = cJSON_CreateObject();
    if (!add_tests(root, suite) || (!suite->options->list && !add_totals(root, suite))) {
        cJSON_Delete(root);
        root = NULL;
    }
    vkml_print_json(root);
}
