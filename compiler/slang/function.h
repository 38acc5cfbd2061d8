/* A plain function's signature, from which harness.c writes an entry point that calls it. */
#ifndef VKML_COMPILER_SLANG_FUNCTION_H
#define VKML_COMPILER_SLANG_FUNCTION_H

#include "compiler/slang/session.h"

typedef enum {
    VKML_PASS_MAPPED,   /* plain data: a buffer has a value for each call */
    VKML_PASS_UNIFORM,  /* a resource or a pointer, or an array of them: one for all calls */
    VKML_PASS_IN_BLOCK, /* a struct with those in it: likewise, in a constant buffer */
    VKML_PASS_NOTHING,  /* an empty struct */
} vkml_passing;

typedef struct {
    const char *name, *differential_name; /* no two are alike */
    const char *type;                     /* in Slang's spelling */
    bool in, out, differentiable;
    vkml_passing passing, differential_passing;
} vkml_parameter;

typedef struct {
    const char *callee; /* whole, with its generic arguments: "net.Layer<half>.apply<4>" */
    const char *member; /* the last part of that, if the first parameter is `this`; else NULL */
    bool returns;       /* the last parameter is the result */
    VKML_LIST(vkml_parameter) parameters;
    vkml_strings specializable; /* the names in a request's `specialize` that are the function's */
} vkml_signature;

/* For the function that the session's request names. With `unset`, a generic parameter that has no
 * value is listed there and gets its example. All belongs to the session's arena. */
bool vkml_function_reflect(vkml_session *session, vkml_signature *signature,
                           vkml_parameter_infos *unset, vkml_error *err);

#endif
