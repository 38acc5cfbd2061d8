/* Holds a view on the device against what is expected of it, a piece at a time. */
#ifndef VKML_RUNTIME_JOB_COMPARE_H
#define VKML_RUNTIME_JOB_COMPARE_H

#include "runtime/job/expectation.h"

/* Fails with VKML_ERR_CHECK and the mismatch report. */
bool vkml_compare(const vkml_expectation *expectation, vkml_error *err);

#endif
