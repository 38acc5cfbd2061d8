#include "cli/suite/suite.h"

#include <string.h>

#include "cli/common/fields.h"
#include "cli/common/print.h"
#include "cli/suite/private.h"
#include "runtime/device/profile.h"

/* Most texts are empty, and take no memory. */
static bool keep(vkml_suite *suite, const char *text, const char **kept, vkml_error *err)
{
    *kept = *text ? vkml_arena_copy(suite->arena, text, strlen(text), err) : "";
    return *kept;
}

vkml_suite_file *vkml_suite_add_file(vkml_suite *suite, const char *path, bool is_job,
                                     vkml_error *err)
{
    vkml_suite_file *file = VKML_NEW(suite->arena, vkml_suite_file, 1, err);
    if (file) {
        *file = (vkml_suite_file){path, is_job};
    }
    return file;
}

bool vkml_suite_add_test(vkml_suite *suite, vkml_suite_file *file, const char *name, size_t index,
                         vkml_error *err)
{
    vkml_test test = {.file = file, .index = index, .message = "", .output = "", .diagnostics = ""};
    test.label = *name ? vkml_format(suite->arena, err, "%s [%s]", file->path, name) : file->path;
    return test.label && keep(suite, name, &test.name, err) &&
           VKML_APPEND(suite->arena, &suite->tests, test, err);
}

static bool keep_error(vkml_suite *suite, vkml_test *test, const vkml_error *cause, vkml_error *err)
{
    test->status = cause->status;
    test->at = (vkml_loc){.line = cause->line, .column = cause->column};
    return keep(suite, cause->path, &test->at.path, err) &&
           keep(suite, cause->key, &test->at.key, err) &&
           keep(suite, cause->message, &test->message, err);
}

void vkml_test_error(const vkml_test *test, vkml_error *err)
{
    vkml_error_set(err, test->status, test->at, "%s", test->message);
}

bool vkml_suite_add_broken(vkml_suite *suite, vkml_suite_file *file, const vkml_error *cause,
                           vkml_error *err)
{
    return vkml_suite_add_test(suite, file, "", 0, err) &&
           keep_error(suite, &suite->tests.items[suite->tests.count - 1], cause, err);
}

/* Profile by profile, so that a worker seldom changes its device. */
bool vkml_suite_spread(vkml_suite *suite, vkml_error *err)
{
    if (strcmp(vkml_options_device(suite->options), VKML_ALL_PROFILES) != 0) {
        return true;
    }
    const vkml_tests tests = suite->tests;
    suite->tests = (vkml_tests){0};
    suite->device = VKML_ALL_PROFILES;
    VKML_EACH(vkml_test, test, &suite->foreign) {
        test->device = vkml_profile_name(0);
    }
    for (size_t i = 0; vkml_profile_name(i); i++) {
        VKML_EACH(const vkml_test, test, &tests) {
            vkml_test copy = *test;
            if (test->status == VKML_OK) {
                copy.device = vkml_profile_name(i);
                copy.label = vkml_format(suite->arena, err, "%s on %s", test->label, copy.device);
            }
            bool wanted = copy.device || i == 0;
            if (!copy.label || (wanted && !VKML_APPEND(suite->arena, &suite->tests, copy, err))) {
                return false;
            }
        }
    }
    return true;
}

/* Holds a verdict against the file of expected failures. */
static bool apply_expected_failure(vkml_suite *suite, vkml_test *test, vkml_error *err)
{
    vkml_error cause;
    char text[VKML_ERROR_TEXT_BYTES];
    if (test->verdict == VKML_FAILED) {
        vkml_test_error(test, &cause);
        vkml_error_set(&cause, VKML_ERR_UNSUPPORTED, VKML_NOWHERE, "expected failure: %s%s%s",
                       test->expected_failure, *test->expected_failure ? "\n" : "",
                       vkml_error_format(&cause, text));
        test->verdict = VKML_SKIPPED;
    } else if (test->verdict == VKML_PASSED) {
        vkml_error_set(&cause, VKML_ERR_CHECK, VKML_NOWHERE, "unexpected pass: take it out of %s",
                       suite->options->expected_failures);
        test->verdict = VKML_FAILED;
    } else {
        return true;
    }
    return keep_error(suite, test, &cause, err);
}

static bool judge(vkml_suite *suite, vkml_test *test, vkml_error *err)
{
    if (test->status != VKML_OK) {
        test->verdict = test->status == VKML_ERR_UNSUPPORTED ? VKML_SKIPPED : VKML_FAILED;
    } else if (test->file->is_job && !test->check_count) {
        test->verdict = suite->as_run ? VKML_PASSED : VKML_SKIPPED;
        test->message = "the job ran, but checks nothing: it has no 'expect'";
    } else {
        test->verdict = VKML_PASSED;
    }
    if (test->expected_failure && !apply_expected_failure(suite, test, err)) {
        return false;
    }
    suite->counts[VKML_PENDING]--;
    suite->counts[test->verdict]++;
    return true;
}

static bool note_usage(vkml_suite *suite, const vkml_outcome *outcome, vkml_error *err)
{
    vkml_worker_record *record = NULL;
    VKML_EACH(vkml_worker_record, known, &suite->workers) {
        record = known->worker == outcome->worker ? known : record;
    }
    record = record ? record : VKML_PUSH(suite->arena, &suite->workers, err);
    if (!record) {
        return false;
    }
    record->worker = outcome->worker;
    record->test_count++;
    record->peak_bytes = vkml_max(record->peak_bytes, outcome->usage.peak_bytes);
    suite->slang_ns += outcome->usage.slang_ns;
    suite->driver_ns += outcome->usage.driver_ns;
    return suite->device || !outcome->device || keep(suite, outcome->device, &suite->device, err);
}

static bool record(vkml_suite *suite, const vkml_outcome *outcome, vkml_error *err)
{
    vkml_test *test = &suite->tests.items[outcome->tag];
    test->seconds = outcome->seconds;
    test->peak_bytes = outcome->usage.peak_bytes;
    test->check_count = (size_t)vkml_field_number(outcome->result, "checks");
    const cJSON *error = vkml_field_get(outcome->result, "max_error");
    test->max_error = error ? error->valuedouble : -1;
    return keep(suite, vkml_field_text(outcome->result, "summary"), &test->message, err) &&
           keep(suite, outcome->output, &test->output, err) &&
           keep(suite, outcome->diagnostics, &test->diagnostics, err) &&
           (outcome->error.status == VKML_OK || keep_error(suite, test, &outcome->error, err)) &&
           note_usage(suite, outcome, err) && judge(suite, test, err);
}

/* The directives of one file may share a golden, which no store knows of. */
static bool follows_directive(const vkml_suite *suite, const vkml_test *test)
{
    return suite->options->update && !test->file->is_job && test > suite->tests.items &&
           test[-1].file == test->file;
}

static bool must_stop(const vkml_suite *suite)
{
    return suite->options->fail_fast && suite->counts[VKML_FAILED] && !suite->goldens_only;
}

static bool start_tests(vkml_suite *suite, vkml_error *err)
{
    bool in_turn = !suite->options->update || suite->as_run || suite->options->workers == 1;
    for (size_t i = 0; i < suite->tests.count && !must_stop(suite); i++) {
        vkml_test *test = &suite->tests.items[i];
        test->waits = !in_turn && follows_directive(suite, test);
        bool ok = test->status != VKML_OK ? judge(suite, test, err)
                                          : test->waits || vkml_task_submit(suite, i, in_turn, err);
        if (!ok) {
            return false;
        }
    }
    return true;
}

/* Reports from test `next` on, and returns the first that is left. */
static size_t report_tests(const vkml_suite *suite, size_t next, bool past_pending)
{
    for (; next < suite->tests.count; next++) {
        const vkml_test *test = &suite->tests.items[next];
        if (test->verdict != VKML_PENDING) {
            suite->report(suite, test);
        } else if (!past_pending) {
            break;
        }
    }
    return next;
}

static void show_progress(const vkml_suite *suite, size_t oldest)
{
    size_t total = suite->tests.count;
    if (!suite->as_run && !suite->goldens_only && !suite->options->quiet && oldest < total) {
        vkml_print_progress("%zu of %zu, %zu failed: %s", total - suite->counts[VKML_PENDING],
                            total, suite->counts[VKML_FAILED], suite->tests.items[oldest].label);
    }
}

/* Starts the oldest test without a verdict, if it has waited for that. */
static bool give_turn(vkml_suite *suite, size_t oldest, vkml_error *err)
{
    if (oldest == suite->tests.count || !suite->tests.items[oldest].waits) {
        return true;
    }
    suite->tests.items[oldest].waits = false;
    return vkml_task_submit(suite, oldest, true, err);
}

static bool run_tests(vkml_suite *suite, vkml_error *err)
{
    suite->counts[VKML_PENDING] = suite->tests.count;
    bool ok = start_tests(suite, err);
    size_t reported = 0;
    while (ok && !must_stop(suite)) {
        reported = report_tests(suite, reported, false);
        show_progress(suite, reported);
        vkml_outcome outcome;
        ok = give_turn(suite, reported, err);
        if (!ok || !vkml_pool_next(suite->pool, &outcome)) {
            break;
        }
        if (vkml_task_was_ahead(outcome.result)) {
            suite->tests.items[outcome.tag].waits = true;
        } else {
            ok = record(suite, &outcome, err);
        }
    }
    vkml_pool_cancel(suite->pool);
    if (ok) {
        report_tests(suite, reported, true);
    }
    return ok;
}

static void report_nothing(const vkml_suite *suite, const vkml_test *test)
{
    (void)suite;
    (void)test;
}

static void print_notice(void *options, const vkml_event *event)
{
    if (!((const vkml_options *)options)->quiet) {
        vkml_print_styled(stderr, VKML_PLAIN, "%s\n", event->text);
    }
}

bool vkml_suite_run(vkml_suite *suite, vkml_error *err)
{
    vkml_suite others = *suite;
    others.tests = suite->foreign;
    others.goldens_only = true;
    others.report = report_nothing;
    bool ok = run_tests(&others, err) && run_tests(suite, err);
    vkml_events notices = {print_notice, (void *)suite->options};
    return vkml_store_flush(suite->store, &notices, suite->arena, &suite->written, err) && ok;
}
