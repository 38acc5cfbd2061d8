/* Binds the parameters that take a buffer or a sampler: pointers, buffers and textures. */
#ifndef VKML_RUNTIME_JOB_RESOURCE_H
#define VKML_RUNTIME_JOB_RESOURCE_H

#include "runtime/job/view.h"
#include "runtime/plan/cursor.h"

/* From its argument. */
bool vkml_bind_resource(const vkml_scope *scope, const vkml_cursor *cursor, const vkml_json *json,
                        vkml_error *err);

/* To a buffer that has been found; `json` is the place for errors. */
bool vkml_bind_view(const vkml_scope *scope, const vkml_cursor *cursor, const vkml_view *view,
                    const vkml_json *json, vkml_error *err);

#endif
