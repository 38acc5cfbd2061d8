/* --check: finds the faults that a GPU normally hides. */
#ifndef VKML_RUNTIME_TOOLS_CHECK_H
#define VKML_RUNTIME_TOOLS_CHECK_H

#include "runtime/job/program.h"

/* In place of vkml_program_run, for a program whose mode is
 * VKML_PLAN_CHECKED. The case runs several times, and prints once. A finding is VKML_ERR_CHECK, and
 * keeps the references from being updated. */
bool vkml_check_program(vkml_program *program, vkml_error *err);

#endif
