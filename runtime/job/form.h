/* The keys that each part of a job may have, and the kinds of their values. These checks run as a
 * job is read, so they also reach the steps that a case passes over. */
#ifndef VKML_RUNTIME_JOB_FORM_H
#define VKML_RUNTIME_JOB_FORM_H

#include "runtime/job/reader.h"

/* Everything at the top level, but not inside `steps`. */
bool vkml_form_check_job(const vkml_json *root, vkml_error *err);

/* Finds the kind and subject of `step->json`, which may be the root, and checks its keys. */
bool vkml_form_check_step(vkml_step *step, vkml_error *err);

bool vkml_form_check_buffer(const vkml_json *buffer, vkml_error *err);

/* Whether this would pass for a buffer, if that were what its parameter wanted. */
bool vkml_form_resembles_buffer(const vkml_json *value);

#endif
