/* Slang's reflection in vkml's terms. */
#ifndef VKML_COMPILER_SLANG_REFLECT_H
#define VKML_COMPILER_SLANG_REFLECT_H

#include "compiler/slang/session.h"

/* ---- Types, apart from any layout */

/* In Slang's spelling, with "float3" for "vector<float,3>". */
const char *vkml_slang_type_name(const vkml_session *session, sl_type *type, vkml_error *err);

/* Fills in the `dtype` and `enumerators` of a scalar or an enum, or the `dtype` of what a vector or
 * matrix holds. Any other type leaves VKML_DTYPE_NONE. */
bool vkml_slang_type_scalar(const vkml_session *session, sl_type *type, vkml_type *scalar,
                            vkml_error *err);

/* The dtype of bf16 or an 8-bit float, which Slang 2026.5 reflects as structs; else
 * VKML_DTYPE_NONE. */
vkml_dtype vkml_slang_narrow_float(const sl_api *api, sl_type *type);

/* The T of Ptr<T>, Atomic<T> and the like, or NULL. */
sl_type *vkml_slang_type_argument(const vkml_session *session, sl_type *type);

/* `type` may be NULL. */
bool vkml_slang_type_is(const vkml_session *session, sl_type *type, const char *name);

/* ---- The variables and structs at the top level of the modules, and in their namespaces */

typedef struct {
    sl_decl *decl;
    const char *name;
    sl_component *module;
    const char *scope; /* its namespace, as "a.b"; or NULL */
} vkml_global;

typedef VKML_LIST(vkml_global) vkml_globals;

/* Adds them to `globals`, in the session's arena. */
bool vkml_list_globals(const vkml_session *session, vkml_globals *globals, vkml_error *err);

/* What tells a global variable from others of its name: "namespace.name", or "module.name" for one
 * of an import, or else its name alone. */
const char *vkml_qualify_global(const vkml_session *session, sl_var *variable, vkml_error *err);

/* ---- The draft of a kernel's layout */

/* Fills in the kernel's `globals`, `parameters`, `types`, `bindless_set` and `subgroup_size`, and
 * lists their slots. Names may point into the session. */
bool vkml_reflect(vkml_session *session, sl_program *program, vkml_kernel *kernel,
                  vkml_resources *resources, vkml_error *err);

#endif
