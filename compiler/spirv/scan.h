/* What a module asks of a device. */
#ifndef VKML_COMPILER_SPIRV_SCAN_H
#define VKML_COMPILER_SPIRV_SCAN_H

#include "compiler/spirv/kernel.h"
#include "compiler/spirv/module.h"

/* Fills in the kernel's `spirv_entry` and its members from `group_size` to `prints`, but for
 * `push_bytes`. Strings point into the module's words. */
bool vkml_spirv_scan(vkml_arena *arena, const vkml_spirv_module *module, vkml_kernel *kernel,
                     vkml_error *err);

/* The part of that which fills in `features`, `coopmats` and `coopmat_types`. */
bool vkml_spirv_scan_features(vkml_arena *arena, const vkml_spirv_module *module,
                              vkml_kernel *kernel, vkml_error *err);

#endif
