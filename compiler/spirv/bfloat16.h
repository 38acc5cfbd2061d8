/* Lets a device without bfloat16 run the kernels that only store it. */
#ifndef VKML_COMPILER_SPIRV_BFLOAT16_H
#define VKML_COMPILER_SPIRV_BFLOAT16_H

#include "base/arena.h"

/* Where a module only moves bfloat16 values and casts their bits, makes their type a 16-bit
 * integer, and drops its capability and extension. Works in place, and lowers `count`. Any other
 * module stays as it is, as does one that already has both kinds of 16-bit integer. */
bool vkml_spirv_lower_bfloat16(vkml_arena *arena, uint32_t *words, size_t *count, vkml_error *err);

#endif
