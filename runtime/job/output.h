/* The files that a case writes: its `save` files, and its references under --update. */
#ifndef VKML_RUNTIME_JOB_OUTPUT_H
#define VKML_RUNTIME_JOB_OUTPUT_H

#include "runtime/job/case.h"

/* Reads the job's `save`, in the survey and again once the buffers are settled. */
bool vkml_output_read_saves(vkml_case *owner, vkml_error *err);

/* Whether the file can hold the tensor, whose data is not yet needed. */
bool vkml_output_check(const vkml_output *output, vkml_error *err);

/* Takes the buffer's present values, to be written if the whole run succeeds. */
bool vkml_output_stage_update(const vkml_output *output, vkml_error *err);

bool vkml_output_write_saves(vkml_case *owner, vkml_error *err);
bool vkml_output_write_updates(vkml_case *owner, vkml_error *err);

#endif
