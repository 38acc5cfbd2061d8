/* Binds a buffer as a texture or a texel buffer, whose format comes from both sides. */
#ifndef VKML_RUNTIME_JOB_TEXTURE_H
#define VKML_RUNTIME_JOB_TEXTURE_H

#include "runtime/job/view.h"
#include "runtime/plan/cursor.h"

bool vkml_bind_texture(const vkml_scope *scope, const vkml_cursor *cursor, const vkml_view *view,
                       const vkml_json *json, vkml_error *err);

#endif
