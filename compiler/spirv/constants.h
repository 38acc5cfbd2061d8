/* The values of a module's constants. */
#ifndef VKML_COMPILER_SPIRV_CONSTANTS_H
#define VKML_COMPILER_SPIRV_CONSTANTS_H

#include "compiler/spirv/layout.h"
#include "compiler/spirv/module.h"

/* Works out an integer or boolean constant from the ids before it, which sizes of groups and of
 * arrays need. False, with a value of 0, for anything else. */
bool vkml_spirv_evaluate(const vkml_spirv_module *module, const vkml_spirv_id *id, uint64_t *value);

/* Writes values into the module's own words, as the defaults of its specialization constants. The
 * index is out of date afterwards. */
void vkml_spirv_specialize(const vkml_spirv_module *module, const vkml_constants *constants);

#endif
