/* A kernel's printf, with the formats of Vulkan's debug printf. */
#ifndef VKML_RUNTIME_SIMULATOR_PRINTF_H
#define VKML_RUNTIME_SIMULATOR_PRINTF_H

#include "runtime/simulator/interpreter.h"

/* Appends what the format gives. If it has a conversion that Vulkan lacks, or more of them than
 * there are arguments, appends nothing and is false. */
bool vkml_sim_printf(vkml_text *text, const char *format, const vkml_sim_value *arguments,
                     size_t count);

#endif
