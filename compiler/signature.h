/* A function's parameters and result, scalar by scalar, as plain data. */
#ifndef VKML_COMPILER_SIGNATURE_H
#define VKML_COMPILER_SIGNATURE_H

#include "compiler/compiler.h"

#define VKML_MAX_SIGNATURE_SCALARS 1024

typedef struct {
    const char *path; /* from its parameter: ".origin[0]", or "" */
    const char *type; /* in Slang's spelling */
    vkml_dtype dtype;
    bool differentiable; /* the parameter's differential has it too, by the same path */
} vkml_component;

typedef struct {
    const char *name, *type;
    bool in, out;
    bool differentiable;
    VKML_LIST(vkml_component) components;
} vkml_parameter;

typedef struct {
    const char *callee; /* with its generic arguments: "softplus<half>" */
    VKML_LIST(vkml_parameter) parameters;
    bool returns;             /* the last parameter is the result */
    vkml_settings specialize; /* those of the request's that are not the function's own */
} vkml_signature;

/* For the function `request->entry`, which may be in a namespace or a static member, and may
 * have its parameter types after it to choose an overload. A parameter
 * that is not made of scalars is VKML_ERR_INPUT. Always loads Slang. The signature belongs to the
 * arena. */
bool vkml_compiler_signature(vkml_compiler *compiler, const vkml_request *request,
                             vkml_arena *arena, vkml_signature *signature, vkml_error *err);

#endif
