#ifndef VKML_COMPILER_SLANG_FUNCTION_H
#define VKML_COMPILER_SLANG_FUNCTION_H

#include "compiler/signature.h"
#include "compiler/slang/session.h"

/* Reflects the function that the session's request names, into `arena`. */
bool vkml_function_reflect(vkml_session *session, vkml_arena *arena, vkml_signature *signature,
                           vkml_error *err);

#endif
