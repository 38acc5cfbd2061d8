/* Running a suite once or, under --watch, again after each change. */
#ifndef VKML_CLI_SUITE_ROUNDS_H
#define VKML_CLI_SUITE_ROUNDS_H

#include "cli/suite/suite.h"

/* Fills, runs and reports an empty suite, and returns the exit code. */
typedef int vkml_round(vkml_suite *suite);

/* Returns the exit code. `roots` are the paths under which a new file may be a new test.
 * Under --watch it ends only by a signal or an error. */
int vkml_run_rounds(const vkml_pool_desc *desc, vkml_round *round, const vkml_strings *roots);

#endif
