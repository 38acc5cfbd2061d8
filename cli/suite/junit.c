/* The JUnit XML that CI systems read: a testsuite for each file, and a testcase for each case. */
#include <string.h>

#include "cli/suite/report.h"

static void append_attribute(vkml_text *xml, const char *name, const char *value)
{
    vkml_text_printf(xml, " %s=\"", name);
    vkml_text_append_xml(xml, value, true);
    vkml_text_printf(xml, "\"");
}

/* With a `summary`, as its message attribute. Nothing at all if there is no text. */
static void append_element(vkml_text *xml, const char *name, const char *summary, const char *text)
{
    if (!*text) {
        return;
    }
    vkml_text_printf(xml, "      <%s", name);
    if (summary) {
        append_attribute(xml, "message", summary);
    }
    vkml_text_printf(xml, ">");
    vkml_text_append_xml(xml, text, false);
    vkml_text_printf(xml, "</%s>\n", name);
}

static void append_test(vkml_text *xml, const vkml_test *test)
{
    const char *path = test->file->path;
    vkml_text_printf(xml, "    <testcase");
    append_attribute(xml, "classname", path);
    append_attribute(xml, "name", test->label + (vkml_path_name(path) - path));
    append_attribute(xml, "file", path);
    vkml_text_printf(xml, " time=\"%.3f\">\n", test->seconds);
    if (test->verdict != VKML_PASSED) {
        char message[VKML_ERROR_TEXT_BYTES], summary[512];
        vkml_report_message(test, message);
        snprintf(summary, sizeof summary, "%.*s", (int)strcspn(message, "\n"), message);
        append_element(xml, test->verdict == VKML_FAILED ? "failure" : "skipped", summary,
                       *message ? message : "no reason was given");
    }
    append_element(xml, "system-out", NULL, test->output);
    append_element(xml, "system-err", NULL, test->diagnostics);
    vkml_text_printf(xml, "    </testcase>\n");
}

/* Ends a start tag with the totals of the tests from `first` up to `end`. */
static void append_totals(vkml_text *xml, const vkml_suite *suite, size_t first, size_t end)
{
    size_t counts[VKML_VERDICT_COUNT] = {0};
    double seconds = 0;
    for (size_t i = first; i < end; i++) {
        counts[suite->tests.items[i].verdict]++;
        seconds += suite->tests.items[i].seconds;
    }
    vkml_text_printf(
        xml, " tests=\"%zu\" failures=\"%zu\" errors=\"0\" skipped=\"%zu\" time=\"%.3f\">\n",
        end - first - counts[VKML_PENDING], counts[VKML_FAILED], counts[VKML_SKIPPED], seconds);
}

/* Appends the tests of the file of test `first`, and returns the index after them. */
static size_t append_file(vkml_text *xml, const vkml_suite *suite, size_t first)
{
    const vkml_test *tests = suite->tests.items;
    size_t end = first;
    while (end < suite->tests.count && tests[end].file == tests[first].file) {
        end++;
    }
    vkml_text_printf(xml, "  <testsuite");
    append_attribute(xml, "name", tests[first].file->path);
    append_totals(xml, suite, first, end);
    for (size_t i = first; i < end; i++) {
        if (tests[i].verdict != VKML_PENDING) {
            append_test(xml, &tests[i]);
        }
    }
    vkml_text_printf(xml, "  </testsuite>\n");
    return end;
}

bool vkml_report_junit(const vkml_suite *suite, const char *path, vkml_error *err)
{
    vkml_text xml = {.arena = suite->arena};
    vkml_text_printf(&xml, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"vkml\"");
    append_totals(&xml, suite, 0, suite->tests.count);
    for (size_t next = 0; next < suite->tests.count;) {
        next = append_file(&xml, suite, next);
    }
    vkml_text_printf(&xml, "</testsuites>\n");
    return vkml_text_finish(&xml, err) &&
           vkml_file_write(path, &(vkml_bytes){xml.data, xml.length}, 1, err);
}
