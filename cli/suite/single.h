/* The cases of one file, in order, with their prints and progress shown as they come. */
#ifndef VKML_CLI_SUITE_SINGLE_H
#define VKML_CLI_SUITE_SINGLE_H

#include "cli/suite/suite.h"

/* A vkml_round for the command's operands: a job, or a Slang file and a function in it. */
int vkml_run_single_file(vkml_suite *suite);

#endif
