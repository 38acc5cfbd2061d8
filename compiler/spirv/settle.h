/* Holding a layout from reflection against the SPIR-V, which has the last word. */
#ifndef VKML_COMPILER_SPIRV_SETTLE_H
#define VKML_COMPILER_SPIRV_SETTLE_H

#include "compiler/spirv/layout.h"
#include "compiler/spirv/module.h"

/* Gives each slot its `live` flag and true place, each type under a live slot the offsets, strides
 * and formats that the module states, and the kernel its `push_bytes`. Refuses what cannot be made
 * to agree. */
bool vkml_spirv_settle(vkml_arena *arena, const vkml_spirv_module *module,
                       const vkml_claims *claims, vkml_kernel *kernel, vkml_error *err);

#endif
