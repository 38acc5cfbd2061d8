/* One request's session with Slang. All that it makes lasts as long as the sources' arena. */
#ifndef VKML_COMPILER_SLANG_SESSION_H
#define VKML_COMPILER_SLANG_SESSION_H

#include "compiler/slang/library.h"

typedef VKML_LIST(sl_component *) vkml_components;

typedef struct {
    const sl_api *api;
    sl_global *global;
    vkml_rwlock *shared_lock; /* Slang's, if other threads may generate code beside this one */
    vkml_slang_files *files;
    const vkml_request *request;
    vkml_sources *sources;
    vkml_arena *arena;

    sl_session *handle;
    sl_component *module;       /* the request's file */
    vkml_components references; /* the modules that `-r` names */
    bool skip_validation;

    sl_blob *said;        /* for each call's diagnostics, which vkml_session_check takes */
    vkml_text log;        /* the diagnostics of the calls that succeeded since the module loaded */
    const char *warnings; /* those from loading it */
} vkml_session;

/* Starts Slang if need be, applies the request's options, and loads its file. */
bool vkml_session_open(vkml_session *session, vkml_unit *unit, vkml_error *err);

/* Follows each call that was given `&session->said`: its diagnostics are logged if it `succeeded`,
 * else they become the error. */
bool vkml_session_check(vkml_session *session, bool succeeded, vkml_error *err);

/* The same for a call that makes an object, which the session then owns. `object` is the address
 * that the call was given. */
bool vkml_session_take(vkml_session *session, sl_result result, const void *object,
                       vkml_error *err);

/* Loads a module from source, or from a .slang-module's bytes. */
sl_component *vkml_session_load(vkml_session *session, const char *name, const char *path,
                                vkml_bytes contents, vkml_error *err);

/* The type that `name` spells in the request's module. */
sl_type *vkml_session_find_type(vkml_session *session, const char *name, vkml_error *err);

/* The request's file, as the place of an error. */
static inline vkml_loc vkml_session_loc(const vkml_session *session)
{
    return (vkml_loc){.path = session->request->path};
}

#endif
