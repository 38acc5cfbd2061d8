/* The cases of one file, as `vkml run` and `vkml gradcheck` show them. */
#include <string.h>

#include "cli/common/print.h"
#include "cli/suite/private.h"
#include "cli/suite/report.h"
#include "cli/suite/suite.h"

static bool list_cases(vkml_suite *suite, const vkml_suite_file *file, vkml_strings *names,
                       vkml_error *err)
{
    if (vkml_path_has_extension(file->path, ".slang")) {
        return vkml_fail(err, VKML_ERR_INPUT, (vkml_loc){.path = file->path},
                         "this is a kernel, not a job: 'vkml init' makes a job for it, and "
                         "'vkml test' runs its test directives");
    }
    return vkml_task_list_cases(suite, file, names, err);
}

static bool add_cases(vkml_suite *suite, vkml_error *err)
{
    const char *path = suite->options->operands.items[0];
    vkml_emit(&suite->files, VKML_EVENT_FILE_READ, "%s", path);
    bool is_job = suite->options->operands.count == 1;
    vkml_suite_file *file = vkml_suite_add_file(suite, path, is_job, err);
    if (!file || !is_job) {
        return file && vkml_suite_add_test(suite, file, suite->options->operands.items[1], 0, err);
    }
    vkml_strings names = {0};
    size_t first = 0, end = 0;
    if (!list_cases(suite, file, &names, err) ||
        !vkml_options_pick_cases(suite->options, &names, &first, &end, err)) {
        return vkml_suite_add_broken(suite, file, err, err);
    }
    for (size_t i = first; i < end; i++) {
        if (!vkml_suite_add_test(suite, file, names.items[i], i, err)) {
            return false;
        }
    }
    return true;
}

/* Whether a test ended in an error, and not in a result. */
static bool broke(const vkml_test *test)
{
    return test->verdict == VKML_FAILED && test->status != VKML_ERR_CHECK;
}

/* A kernel that does not compile breaks each case of a matrix in the same way. */
static bool repeats_error(const vkml_suite *suite, const vkml_test *test)
{
    return test > suite->tests.items && broke(test - 1) && test[-1].at.line == test->at.line &&
           test[-1].at.column == test->at.column && strcmp(test[-1].message, test->message) == 0;
}

static void report_error(const vkml_suite *suite, const vkml_test *test)
{
    bool repeated = repeats_error(suite, test);
    if ((*test->name || test->device) && !suite->options->json) {
        vkml_report_heading(test);
        vkml_print("%s\n", repeated ? "  (the same error)" : "");
    }
    if (!repeated) {
        vkml_error err;
        vkml_test_error(test, &err);
        vkml_print_error(&err);
    }
}

static void report_result(const vkml_test *test)
{
    vkml_report_heading(test);
    if (test->verdict == VKML_PASSED && test->check_count) {
        vkml_print_styled(stdout, VKML_DIM, "  (%zu check%s, %.2f s)", test->check_count,
                          test->check_count == 1 ? "" : "s", test->seconds);
    }
    vkml_print("\n");
    char message[VKML_ERROR_TEXT_BYTES];
    if (*vkml_report_message(test, message)) {
        vkml_print("%s\n", message);
    }
}

static void report_case(const vkml_suite *suite, const vkml_test *test)
{
    const vkml_options *options = suite->options;
    vkml_print_styled(stderr, VKML_PLAIN, "%s", test->diagnostics);
    if (broke(test)) {
        report_error(suite, test);
    } else if (!options->json && (!options->quiet || test->verdict != VKML_PASSED)) {
        report_result(test);
    }
}

int vkml_run_single_file(vkml_suite *suite)
{
    suite->as_run = true;
    suite->report = report_case;
    vkml_error err;
    if (!add_cases(suite, &err) || !vkml_suite_spread(suite, &err) ||
        !vkml_suite_run(suite, &err)) {
        return vkml_print_error(&err);
    }
    if (suite->options->json) {
        vkml_report_json(suite);
    } else if (!suite->options->quiet) {
        vkml_report_device(suite);
        if (suite->tests.count > 1) {
            vkml_report_counts(suite);
        }
    }
    int code = VKML_EXIT_SKIP;
    VKML_EACH(const vkml_test, test, &suite->tests) {
        code = vkml_exit_merge(code, vkml_exit_code(test->status));
    }
    return code;
}
