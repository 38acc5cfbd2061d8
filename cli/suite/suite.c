#include "cli/suite/suite.h"

#include <string.h>

#include "cli/fields.h"
#include "cli/print.h"
#include "cli/suite/tasks.h"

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
        *file = (vkml_suite_file){path, is_job, {.arena = suite->arena}};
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

/* Holds a verdict against the file of expected failures. */
static bool apply_excuse(vkml_suite *suite, vkml_test *test, vkml_error *err)
{
    vkml_error cause;
    char text[VKML_ERROR_TEXT_BYTES];
    if (test->verdict == VKML_FAILED) {
        vkml_test_error(test, &cause);
        vkml_error_set(&cause, VKML_ERR_UNSUPPORTED, VKML_NOWHERE, "expected failure: %s%s%s",
                       test->excuse, *test->excuse ? "\n" : "", vkml_error_format(&cause, text));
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
    if (test->excuse && !apply_excuse(suite, test, err)) {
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
    return vkml_task_read_result(outcome->result, test, err) &&
           keep(suite, vkml_field_text(outcome->result, "summary"), &test->message, err) &&
           keep(suite, outcome->output, &test->output, err) &&
           keep(suite, outcome->diagnostics, &test->diagnostics, err) &&
           (outcome->error.status == VKML_OK || keep_error(suite, test, &outcome->error, err)) &&
           note_usage(suite, outcome, err) && judge(suite, test, err);
}

/* Cases that may write the same files take turns, each knowing what the earlier ones wrote. */
static bool waits_for_previous(const vkml_suite *suite, size_t index)
{
    const vkml_test *tests = suite->tests.items;
    return (suite->as_run || suite->options->update) && index && index < suite->tests.count &&
           tests[index].file == tests[index - 1].file;
}

static bool must_stop(const vkml_suite *suite)
{
    return suite->options->fail_fast && suite->counts[VKML_FAILED];
}

static bool start_tests(vkml_suite *suite, vkml_error *err)
{
    for (size_t i = 0; i < suite->tests.count && !must_stop(suite); i++) {
        vkml_test *test = &suite->tests.items[i];
        bool ok = test->status != VKML_OK
                      ? judge(suite, test, err)
                      : waits_for_previous(suite, i) || vkml_task_submit(suite, i, err);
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
    if (!suite->as_run && !suite->options->quiet && oldest < total) {
        vkml_print_progress("%zu of %zu, %zu failed: %s", total - suite->counts[VKML_PENDING],
                            total, suite->counts[VKML_FAILED], suite->tests.items[oldest].label);
    }
}

bool vkml_suite_run(vkml_suite *suite, vkml_error *err)
{
    suite->counts[VKML_PENDING] = suite->tests.count;
    bool ok = start_tests(suite, err);
    size_t reported = 0;
    while (ok && !must_stop(suite)) {
        reported = report_tests(suite, reported, false);
        show_progress(suite, reported);
        vkml_outcome outcome;
        if (!vkml_pool_next(suite->pool, &outcome)) {
            break;
        }
        if (vkml_task_is_behind(outcome.result)) {
            ok = vkml_task_catch_up(suite, outcome.tag, err);
            continue;
        }
        size_t following = outcome.tag + 1;
        ok = record(suite, &outcome, err) &&
             (!waits_for_previous(suite, following) || vkml_task_submit(suite, following, err));
    }
    vkml_pool_cancel(suite->pool);
    if (ok) {
        report_tests(suite, reported, true);
    }
    return ok;
}
