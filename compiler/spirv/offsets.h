/* Giving ordinary data the offsets and strides that the SPIR-V states for it. Slang works those out
 * twice, for reflection and for the code, and the two differ: behind pointers above all. */
#ifndef VKML_COMPILER_SPIRV_OFFSETS_H
#define VKML_COMPILER_SPIRV_OFFSETS_H

#include "compiler/spirv/kernel.h"
#include "compiler/spirv/module.h"

typedef struct {
    vkml_arena *arena;
    const vkml_spirv_module *module;
    const char *path, *parameter; /* for errors */
    vkml_error *err;
    VKML_LIST(const vkml_type *) pointers; /* that have been visited */
} vkml_offsets;

/* These change the types under `block` or `buffer`, which the SPIR-V declares as `spirv`. */
bool vkml_offsets_of_block(vkml_offsets *offsets, vkml_type *block, const vkml_spirv_id *spirv);
bool vkml_offsets_of_buffer(vkml_offsets *offsets, vkml_type *buffer, const vkml_spirv_id *spirv);

#endif
