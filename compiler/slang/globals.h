/* The variables and structs at the top level of a session's modules, and in their namespaces. */
#ifndef VKML_COMPILER_SLANG_GLOBALS_H
#define VKML_COMPILER_SLANG_GLOBALS_H

#include "compiler/slang/session.h"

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

#endif
