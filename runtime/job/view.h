/* Buffers and slices as steps name them: "w", "w[64:]", "p${i % 2}[i]". */
#ifndef VKML_RUNTIME_JOB_VIEW_H
#define VKML_RUNTIME_JOB_VIEW_H

#include "runtime/job/buffer.h"

/* Whether any buffer has this name. */
bool vkml_view_exists(const vkml_scope *scope, const char *name);

/* The error may have no place. */
bool vkml_view_find(const vkml_scope *scope, const char *text, vkml_view *view, vkml_error *err);

/* What an argument gives: a name, a slice, null or an inline buffer. */
bool vkml_view_read(const vkml_scope *scope, const vkml_json *json, vkml_view *view,
                    vkml_error *err);

/* For a step that works on the buffer that `text` names, which is in `json` or is its key. */
bool vkml_view_use(const vkml_scope *scope, const char *text, const vkml_json *json,
                   vkml_view *view, vkml_error *err);

/* Notes, during the survey, that a step copies between two buffers. */
bool vkml_view_liken(const vkml_scope *scope, const vkml_view *a, const vkml_view *b,
                     vkml_error *err);

/* Fails if it was sliced before its buffer had a shape. */
bool vkml_view_check_sliced(const vkml_view *view, const vkml_json *json, vkml_error *err);

/* Where it is on the device; nowhere for null, for an empty buffer, and during the survey. */
bool vkml_view_span(const vkml_view *view, const vkml_json *json, vkml_span *span, vkml_error *err);

/* The rest need a buffer that has its layout. */

/* The index of its first scalar in the buffer, and how many it has. */
uint64_t vkml_view_first(const vkml_view *view);
uint64_t vkml_view_scalars(const vkml_view *view);

/* Its shape as the job states it. */
const vkml_shape *vkml_view_shape(const vkml_view *view);

/* Its shape as a tensor of scalars, in which vectors and matrices add their axes. */
vkml_shape vkml_view_tensor_shape(const vkml_view *view);

/* Appends "w[3, 1].position[2]": the place in the whole buffer, even for a slice of it. */
void vkml_view_describe_scalar(const vkml_view *view, uint64_t scalar, vkml_text *text);

#endif
