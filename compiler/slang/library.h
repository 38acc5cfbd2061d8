/* Finding and loading Slang, and showing it the files. */
#ifndef VKML_COMPILER_SLANG_LIBRARY_H
#define VKML_COMPILER_SLANG_LIBRARY_H

#include "compiler/frontend.h"
#include "compiler/slang/api.h"

/* The file system as Slang gets to see it. Every look goes through a vkml_sources, which is how the
 * cache knows what a kernel depends on. */
typedef struct vkml_slang_files {
    sl_files object;
    const sl_api *api;
    vkml_sources *sources;
    const char *library; /* a search path that answers to "vkml/NAME" only, with its own NAME */
    vkml_error error;    /* why a file could not be read, which Slang has no way to hear */
} vkml_slang_files;

void vkml_slang_files_init(vkml_slang_files *files, const sl_api *api, vkml_sources *sources,
                           const char *library);

/* A file's contents for Slang to hold, or NULL. A zero byte must follow them. */
sl_blob *vkml_slang_files_blob(const vkml_slang_files *files, vkml_bytes contents);

/* The path of the glslang that lies beside Slang's library. Does not load it. */
const char *vkml_slang_find_glslang(vkml_arena *arena, vkml_error *err);

typedef struct vkml_slang {
    sl_api api;
    bool generates_in_parallel; /* for programs that are linked, while nothing else is done */
    bool has_glsl;
    sl_global *global;
} vkml_slang;

/* The slot's Slang, with its functions loaded, which is quick. Refuses a release that is too old.
 */
vkml_slang *vkml_slang_load(vkml_slang_slot *slot, vkml_error *err);

/* Makes the global session of a loaded Slang, which is slow, unless it has one that serves. One
 * that is replaced lasts as long as the sessions that were made of it. */
bool vkml_slang_start(vkml_slang *slang, bool with_glsl, vkml_error *err);

/* Drops a reference to any of Slang's objects. Accepts NULL. */
void vkml_slang_release(void *object);

#endif
