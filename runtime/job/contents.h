/* What a buffer starts with, in the device's layout. */
#ifndef VKML_RUNTIME_JOB_CONTENTS_H
#define VKML_RUNTIME_JOB_CONTENTS_H

#include "runtime/job/buffer.h"

/* Sets what the job itself spells out: `data`, `fill`, or the lack of any contents. */
bool vkml_contents_encode(const vkml_job_buffer *buffer, vkml_buffer_desc *desc, vkml_error *err);

/* Sets what may be large: `range`, `random` or `file`. Call it once the buffer is known to fit. */
bool vkml_contents_generate(const vkml_job_buffer *buffer, vkml_buffer_desc *desc, vkml_error *err);

/* Devices lack formats of three channels, and the fourth of an image that has none reads as one. */
void vkml_contents_set_alpha(const vkml_job_buffer *buffer, const vkml_data *contents);

/* Appends a line that differs wherever the values that vkml_contents_generate makes would. */
bool vkml_contents_append_recipe(const vkml_job_buffer *buffer, vkml_text *text, vkml_error *err);

#endif
