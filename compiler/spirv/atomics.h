/* What the checks of a running kernel need to know of its atomic operations. */
#ifndef VKML_COMPILER_SPIRV_ATOMICS_H
#define VKML_COMPILER_SPIRV_ATOMICS_H

#include "compiler/spirv/kernel.h"

bool vkml_kernel_has_atomics(const vkml_kernel *kernel);

/* The validation layer checks the bounds of a load from a buffer, but not of an atomic update. This
 * copy of the kernel, which belongs to the arena, has an unused load before each such update. */
const vkml_kernel *vkml_kernel_expose_atomics(const vkml_kernel *kernel, vkml_arena *arena,
                                              vkml_error *err);

#endif
