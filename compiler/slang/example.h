#ifndef VKML_COMPILER_SLANG_EXAMPLE_H
#define VKML_COMPILER_SLANG_EXAMPLE_H

#include "compiler/slang/knobs.h"

/* A setting that suits the knob's declaration: a small number, an enum's first case, or the first
 * type that has the interfaces. "" if there is none to be found. */
const char *vkml_knob_example(vkml_session *session, const vkml_knob *knob, vkml_error *err);

#endif
