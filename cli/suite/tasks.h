/* The tasks that a suite gives its workers: both ends of each request and result. */
#ifndef VKML_CLI_SUITE_TASKS_H
#define VKML_CLI_SUITE_TASKS_H

#include "cli/suite/suite.h"

/* Has a worker read a job, which it then keeps for the cases, and name those. */
bool vkml_task_list_cases(vkml_suite *suite, const vkml_suite_file *file, vkml_strings *names,
                          vkml_error *err);

/* Queues a test, with its index as the tag. */
bool vkml_task_submit(vkml_suite *suite, size_t index, vkml_error *err);

/* Takes the count of checks and the files written from a result, which may be NULL. */
bool vkml_task_read_result(const cJSON *result, vkml_test *test, vkml_error *err);

/* A worker remembers what a job's cases have written, so that it need not be told for each. One
 * that missed some leaves its test undone, to be queued again with the whole list. */
bool vkml_task_is_behind(const cJSON *result);
bool vkml_task_catch_up(vkml_suite *suite, size_t index, vkml_error *err);

#endif
