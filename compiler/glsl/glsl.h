/* What the files of the GLSL front end share. */
#ifndef VKML_COMPILER_GLSL_GLSL_H
#define VKML_COMPILER_GLSL_GLSL_H

#include "compiler/frontend.h"

/* The unit's source as one text, with the request's macros defined and each include in its place.
 * `*has_version` tells whether it has GLSL's #version. */
const char *vkml_glsl_expand(vkml_unit *unit, bool *has_version, vkml_error *err);

#endif
