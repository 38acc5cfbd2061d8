/* Whether the memory behind a kernel's pointers could be moved without the kernel noticing. */
#ifndef VKML_COMPILER_SPIRV_ADDRESSES_H
#define VKML_COMPILER_SPIRV_ADDRESSES_H

#include "compiler/spirv/kernel.h"

/* `*relocatable` holds only if all that the kernel does with a pointer is to offset it, cast it to
 * another, follow it and compare it with null: none is kept in a buffer, or to be had as a number.
 */
bool vkml_kernel_is_relocatable(const vkml_kernel *kernel, bool *relocatable, vkml_error *err);

#endif
