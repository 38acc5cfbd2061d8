/* Reads the expectations of a job or of a check step. */
#ifndef VKML_RUNTIME_JOB_EXPECT_H
#define VKML_RUNTIME_JOB_EXPECT_H

#include "runtime/job/case.h"

/* Makes `command` the one that judges every member of `object`, and reports all that fail. */
bool vkml_lower_expectations(const vkml_scope *scope, const vkml_json *object,
                             vkml_command *command, vkml_error *err);

#endif
