/* From the command line of `vkml test` to its list of tests. */
#ifndef VKML_CLI_SUITE_COLLECT_H
#define VKML_CLI_SUITE_COLLECT_H

#include "cli/suite/suite.h"

/* Adds the tests under the operands that --filter, --case and --shard leave, each with its excuse
 * from --expected-failures. Finding none is an error; a shard that gets none is not. */
bool vkml_suite_collect(vkml_suite *suite, vkml_error *err);

#endif
