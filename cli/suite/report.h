/* The results of a suite for people, for scripts and for CI systems. */
#ifndef VKML_CLI_SUITE_REPORT_H
#define VKML_CLI_SUITE_REPORT_H

#include <stdio.h>

#include "cli/suite/suite.h"

/* Starts a test's line with its verdict and label. */
void vkml_report_heading(const vkml_test *test);

/* Prints each line of `text`, set in under a heading. */
void vkml_report_indented(FILE *stream, const char *text);

/* Names the device, if one was opened. */
void vkml_report_device(const vkml_suite *suite);

/* "N passed, N failed, N skipped" */
void vkml_report_counts(const vkml_suite *suite);

/* "path:line:column: message", or "" for a plain pass. Returns `text`. */
const char *vkml_report_message(const vkml_test *test, char text[static VKML_ERROR_TEXT_BYTES]);

/* One object, which holds the tests that have a verdict; or under --list, all of them. */
void vkml_report_json(const vkml_suite *suite);

bool vkml_report_junit(const vkml_suite *suite, const char *path, vkml_error *err);

#endif
