/* SPIRV-Tools, loaded when first needed: from the program's home, else the system's. */
#ifndef VKML_COMPILER_SPIRV_TOOLS_H
#define VKML_COMPILER_SPIRV_TOOLS_H

#include "compiler/spirv/kernel.h"

#define VKML_SPIRV_TOOLS_IN_HOME "vulkan/lib/libSPIRV-Tools-shared.so"

typedef struct vkml_spirv_tools vkml_spirv_tools;

/* The result belongs to the arena. */
const vkml_spirv_tools *vkml_spirv_tools_load(vkml_arena *arena, vkml_error *err);

/* As "2026.4". */
const char *vkml_spirv_tools_version(const vkml_spirv_tools *tools);

/* Whether it is older than the Slang releases that vkml takes, and so rejects valid modules. */
bool vkml_spirv_tools_outdated(const vkml_spirv_tools *tools);

/* For Vulkan 1.3, with or without its optional scalar layouts. An invalid module is
 * VKML_ERR_COMPILE. */
bool vkml_spirv_validate(const vkml_spirv_tools *tools, const vkml_kernel *kernel,
                         bool scalar_layout, vkml_error *err);

const char *vkml_spirv_disassemble(const vkml_spirv_tools *tools, const vkml_kernel *kernel,
                                   vkml_arena *arena, vkml_error *err);

#endif
