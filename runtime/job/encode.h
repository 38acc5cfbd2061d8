/* Turns JSON values into a kernel's arguments, or a buffer's bytes. The reflected type decides how
 * each value is read. */
#ifndef VKML_RUNTIME_JOB_ENCODE_H
#define VKML_RUNTIME_JOB_ENCODE_H

#include "runtime/job/view.h"
#include "runtime/plan/cursor.h"

typedef struct {
    const vkml_scope *scope; /* whose arena gets the bytes */
    bool skip_pointers;      /* for a reference, in which they are not compared */
    vkml_error *err;
} vkml_encoder;

/* Binds every parameter of the kernel, from the step's `args` or by name. */
bool vkml_encode_arguments(const vkml_scope *scope, const vkml_kernel *kernel,
                           vkml_arguments *arguments, vkml_error *err);

/* Any value at a cursor. */
bool vkml_encode_value(const vkml_encoder *encoder, const vkml_cursor *cursor,
                       const vkml_json *json);

/* Fails, with the place of `json`, if the type cannot hold the value. */
bool vkml_store_number(vkml_dtype dtype, vkml_number value, void *address, const vkml_json *json,
                       vkml_error *err);

#endif
