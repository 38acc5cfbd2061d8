/* Warns of the slips in a job that running it passes over, since a case evaluates only what it
 * needs. Each warning holds for every case, device and override. */
#ifndef VKML_RUNTIME_JOB_PROOFREAD_H
#define VKML_RUNTIME_JOB_PROOFREAD_H

#include "runtime/job/case.h"

/* For a case whose steps have been lowered. Fails only for a lack of memory. */
bool vkml_case_proofread(vkml_case *owner, vkml_error *err);

#endif
