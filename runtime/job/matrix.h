/* The cases of a job: the combinations of its matrix, less what overrides pin. */
#ifndef VKML_RUNTIME_JOB_MATRIX_H
#define VKML_RUNTIME_JOB_MATRIX_H

#include "runtime/job/reader.h"

/* The value that the overrides give a name, the last winning; or NULL. */
const char *vkml_settings_find(const vkml_settings *settings, const char *name);

/* The value that an axis which is not overridden has in case `index`. */
const vkml_json *vkml_matrix_value(const vkml_job *job, const vkml_settings *overrides,
                                   size_t index, const vkml_param *axis);

/* Adds each axis, with its value in case `index` as it was written. */
bool vkml_matrix_point(const vkml_job *job, const vkml_settings *overrides, size_t index,
                       vkml_arena *arena, vkml_settings *point, vkml_error *err);

#endif
