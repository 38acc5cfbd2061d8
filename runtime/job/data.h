/* The values that a job gives for a whole buffer or reference: `data` and `fill`. */
#ifndef VKML_RUNTIME_JOB_DATA_H
#define VKML_RUNTIME_JOB_DATA_H

#include "runtime/job/encode.h"

/* The shape of nested lists, in elements of `layout`; or with NULL in scalars. */
bool vkml_data_shape(const vkml_json *data, const vkml_layout *layout, vkml_shape *shape,
                     vkml_error *err);

/* For data that vkml_data_shape has found to hold `scalars` scalars. */
bool vkml_encode_data(const vkml_encoder *encoder, const vkml_layout *layout, const vkml_json *data,
                      uint64_t scalars, vkml_data *bytes);

/* One element, from a number for all of its scalars or from a value of its type. */
bool vkml_encode_fill(const vkml_encoder *encoder, const vkml_layout *layout, const vkml_json *fill,
                      vkml_data *bytes);

#endif
