/* Slang's types in vkml's terms, apart from any layout. */
#ifndef VKML_COMPILER_SLANG_TYPES_H
#define VKML_COMPILER_SLANG_TYPES_H

#include "compiler/slang/session.h"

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

#endif
