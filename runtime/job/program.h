/* The inside of the public vkml_job and vkml_program, for what only the tools need: a job that runs
 * alone, as one of its cases, with its reference, its expectations and its files. */
#ifndef VKML_RUNTIME_JOB_PROGRAM_H
#define VKML_RUNTIME_JOB_PROGRAM_H

#include "runtime/job/judge/judge.h"

struct vkml_program {
    vkml_program_options options;
    vkml_bound bound;
    vkml_judge judge; /* whose `plan` is NULL until the program is loaded */

    /* The host's side of a call, whose lists may run ahead of what is bound. */
    vkml_arena arena;
    vkml_host_call call;
    VKML_LIST(vkml_gpu_buffer *) bound_buffers; /* what each of the call's was when it was bound */
    bool is_bound, buffers_changed, params_changed;
};

/* Compiles the kernels, and allocates nothing on the device. The job, the device and all that the
 * options point to must outlive the program, which vkml_program_destroy ends. */
vkml_program *vkml_program_bind(vkml_device *device, const vkml_job *job,
                                const vkml_program_options *options, vkml_error *err);

/* Holds the program against the device, and makes its plan and its buffers' contents, unless it has
 * them. The plan is the program's. */
vkml_plan *vkml_program_load(vkml_program *program, vkml_error *err);

/* Runs from the initial buffers, checks every expectation (VKML_ERR_CHECK), then writes files. */
bool vkml_program_run(vkml_program *program, vkml_error *err);

/* Brings a host's program up to date with the changes to its buffers and params. It may wait. */
bool vkml_program_update(vkml_program *program, vkml_error *err);

#endif
