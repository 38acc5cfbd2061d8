/* The tasks that a suite gives its workers: both ends of each request and result. */
#ifndef VKML_CLI_SUITE_TASKS_H
#define VKML_CLI_SUITE_TASKS_H

#include "cli/suite/suite.h"

/* Has a worker read a job, which it then keeps for the cases, and name those. */
bool vkml_task_list_cases(vkml_suite *suite, const vkml_suite_file *file, vkml_strings *names,
                          vkml_error *err);

/* Queues a test, with its index as the tag. It is `in_turn` if no earlier test can still write a
 * file by the time it starts. */
bool vkml_task_submit(vkml_suite *suite, size_t index, bool in_turn, vkml_error *err);

/* Whether a test that was not in turn needed a data file, and so was left undone. */
bool vkml_task_was_ahead(const cJSON *result);

#endif
