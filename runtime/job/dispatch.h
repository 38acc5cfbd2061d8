/* Lowers a dispatch step: compiles its kernel, binds its arguments and counts its groups. */
#ifndef VKML_RUNTIME_JOB_DISPATCH_H
#define VKML_RUNTIME_JOB_DISPATCH_H

#include "runtime/job/case.h"

typedef struct vkml_job_kernel {
    const vkml_kernel *kernel;
    uint32_t index;   /* in the plan's kernels */
    const char *name; /* for a step that has none */
} vkml_job_kernel;

/* For the scope's step. Each distinct request is compiled once. */
const vkml_job_kernel *vkml_job_kernel_find(const vkml_scope *scope, vkml_error *err);

/* Completes `command` from the scope's step. */
bool vkml_lower_dispatch(const vkml_scope *scope, vkml_command *command, vkml_error *err);

#endif
