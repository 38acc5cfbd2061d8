/* `vkml test`. Without -v its standard output is the same on every run, whatever -j is. */
#include <errno.h>
#include <string.h>

#include "base/number.h"
#include "cli/commands.h"
#include "cli/common/print.h"
#include "cli/suite/report.h"
#include "cli/suite/suite.h"

/* Long enough for a large autodiff kernel under --check on a slow machine. */
#define DEFAULT_TIMEOUT_SECONDS 300.0

/* Prints a space, and `word` as a shell reads it back. */
static void print_word(const char *prefix, const char *word)
{
    static const char safe[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
                               "_-+=.,:/@%";
    const char *quote = *word && !word[strspn(word, safe)] ? "" : "'";
    vkml_print(" %s%s", prefix, quote);
    for (const unsigned char *at = (const unsigned char *)word; *at; at++) {
        if (*at == '\'') {
            vkml_print("'\\''");
        } else if (*at < ' ' || *at == 0x7F) {
            vkml_print("'$'\\x%02x''", *at);
        } else {
            vkml_print("%c", *at);
        }
    }
    vkml_print("%s", quote);
}

static void print_rerun(const vkml_options *options, const vkml_test *test)
{
    vkml_print_styled(stdout, VKML_BOLD, "rerun:");
    print_word("", program_invocation_name);
    print_word(test->file->path[0] == '-' ? "test ./" : "test ", test->file->path);
    if (*test->name) {
        print_word("--case ", test->name);
    }
    if (options->device) {
        print_word("--device ", options->device);
    }
    if (options->timeout_seconds > 0) {
        print_word("--timeout ",
                   vkml_number_format(vkml_number_from_double(options->timeout_seconds)).text);
    }
    if (test->expected_failure) {
        print_word("--expected-failures ", options->expected_failures);
    }
    vkml_print("%s%s\n", options->check ? " --check" : "", options->no_cache ? " --no-cache" : "");
}

static void print_line(const vkml_options *options, const vkml_test *test)
{
    char message[VKML_ERROR_TEXT_BYTES];
    vkml_report_heading(test);
    if (options->verbose) {
        vkml_print_styled(stdout, VKML_DIM, "  (%.2f s)", test->seconds);
    }
    vkml_print("\n");
    vkml_report_message(test, message);
    if (!options->verbose) {
        message[strcspn(message, "\n")] = '\0';
    }
    vkml_report_indented(stdout, message);
    if (options->verbose) {
        vkml_report_indented(stdout, test->output);
    }
}

/* Each case of a file draws its kernels' warnings, which need showing only once. */
static bool repeats_diagnostics(const vkml_suite *suite, const vkml_test *test)
{
    return test > suite->tests.items && test[-1].file == test->file &&
           strcmp(test[-1].diagnostics, test->diagnostics) == 0;
}

static void report_test(const vkml_suite *suite, const vkml_test *test)
{
    const vkml_options *options = suite->options;
    bool listed = !options->json && !options->quiet;
    if (listed) {
        print_line(options, test);
    }
    if (*test->diagnostics && !repeats_diagnostics(suite, test)) {
        if (!listed) {
            vkml_print_styled(stderr, VKML_PLAIN, "in %s:\n", test->label);
        }
        vkml_report_indented(stderr, test->diagnostics);
    }
}

static void print_failure(const vkml_options *options, const vkml_test *test)
{
    char message[VKML_ERROR_TEXT_BYTES];
    vkml_print("\n");
    vkml_report_heading(test);
    vkml_print("\n%s\n", vkml_report_message(test, message));
    if (*test->output) {
        vkml_print("it printed:\n");
        vkml_report_indented(stdout, test->output);
    }
    print_rerun(options, test);
}

static void print_summary(const vkml_suite *suite)
{
    VKML_EACH(const vkml_test, test, &suite->tests) {
        if (test->verdict == VKML_FAILED) {
            print_failure(suite->options, test);
        }
    }
    if (suite->counts[VKML_FAILED] || !suite->options->quiet) {
        vkml_print("\n");
        vkml_report_device(suite);
    }
    if (suite->counts[VKML_PENDING]) {
        vkml_print("stopped early: %zu not run\n", suite->counts[VKML_PENDING]);
    }
    vkml_report_counts(suite);
}

static void print_list(const vkml_suite *suite)
{
    VKML_EACH(const vkml_test, test, &suite->tests) {
        vkml_print("%s\n", test->label);
        if (test->status != VKML_OK) {
            vkml_error err;
            vkml_test_error(test, &err);
            vkml_print_error(&err);
        }
    }
}

static int test_round(vkml_suite *suite)
{
    const vkml_options *options = suite->options;
    suite->report = report_test;
    vkml_error err;
    if (!vkml_suite_collect(suite, &err) || (!options->list && !vkml_suite_run(suite, &err))) {
        return vkml_print_error(&err);
    }
    int code = suite->counts[VKML_FAILED] ? VKML_EXIT_CHECK : VKML_EXIT_OK;
    if (options->junit && !options->list && !vkml_report_junit(suite, options->junit, &err)) {
        code = vkml_print_error(&err);
    }
    if (options->json) {
        vkml_report_json(suite);
    } else if (options->list) {
        print_list(suite);
    } else {
        print_summary(suite);
    }
    return code;
}

int vkml_test_main(const vkml_options *options, vkml_arena *arena)
{
    (void)arena; /* each round has its own */
    vkml_pool_desc desc = {
        .options = options,
        .size = options->workers,
        .timeout_seconds = DEFAULT_TIMEOUT_SECONDS,
        .capture = true,
    };
    return vkml_run_rounds(&desc, test_round, &options->operands);
}
