/* The functions of GLSL.std.450, for one thread at a time and in double precision. The interpreter
 * rounds their results, and runs the commonest functions itself, over whole subgroups. */
#ifndef VKML_RUNTIME_SIMULATOR_MATHS_H
#define VKML_RUNTIME_SIMULATOR_MATHS_H

#include "runtime/simulator/interpreter.h"

/* `results[0]` comes with its dtype and count, and so does `results[1]` for Modf and Frexp. Returns
 * NULL, or what the specification leaves undefined here, as "the inverse of a singular matrix". */
typedef const char *vkml_sim_function(const vkml_sim_value *arguments, vkml_sim_value *results);

/* NULL if there is none. */
vkml_sim_function *vkml_sim_maths_find(uint32_t instruction);

#endif
