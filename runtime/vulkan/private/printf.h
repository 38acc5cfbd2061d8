/* The formats of printf that the validation layer refuses. They travel through it in disguise, and
 * what it then prints is put right. */
#ifndef VKML_RUNTIME_VULKAN_PRIVATE_PRINTF_H
#define VKML_RUNTIME_VULKAN_PRIVATE_PRINTF_H

#include "compiler/spirv/kernel.h"

/* A copy of the kernel, which belongs to the arena, with its formats in disguise. */
const vkml_kernel *vkml_printf_disguise(const vkml_kernel *kernel, vkml_arena *arena,
                                        vkml_error *err);

/* Appends what the kernel's own format would have given in place of `printed`. */
void vkml_printf_restore(vkml_text *text, const char *printed);

#endif
