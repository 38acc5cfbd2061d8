/* --check: finds the faults that a GPU normally hides. */
#ifndef VKML_RUNTIME_TOOLS_CHECK_H
#define VKML_RUNTIME_TOOLS_CHECK_H

#include "runtime/job/job.h"

/* In place of vkml_case_run, for a case that was made with these options, whose mode is
 * VKML_PLAN_CHECKED. The case runs several times, and prints once. A finding is VKML_ERR_CHECK, and
 * keeps the references from being updated. */
bool vkml_check_case(vkml_case *job_case, const vkml_case_options *options, vkml_error *err);

#endif
