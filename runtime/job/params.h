/* Gives a case's own params their values: from the matrix, the overrides and the tuning. */
#ifndef VKML_RUNTIME_JOB_PARAMS_H
#define VKML_RUNTIME_JOB_PARAMS_H

#include "runtime/job/case.h"

/* Sets up the scope of a case that has its context and options. */
bool vkml_case_enter(vkml_case *owner, const vkml_job *job, vkml_error *err);

#endif
