/* From Slang's reflection to a draft of the kernel's layout. */
#ifndef VKML_COMPILER_SLANG_REFLECT_H
#define VKML_COMPILER_SLANG_REFLECT_H

#include "compiler/slang/session.h"
#include "compiler/spirv/draft.h"

/* Fills in the kernel's `globals`, `parameters`, `types`, `bindless_set` and `subgroup_size`, and
 * lists their slots. Names may point into the session. */
bool vkml_reflect(vkml_session *session, sl_program *program, vkml_kernel *kernel,
                  vkml_resources *resources, vkml_error *err);

#endif
