/* Finding and loading Slang. */
#ifndef VKML_COMPILER_SLANG_LIBRARY_H
#define VKML_COMPILER_SLANG_LIBRARY_H

#include "compiler/frontend.h"
#include "compiler/slang/files.h"

/* The library's path, in VKML_SLANG_DIR or else in the program's home. Does not load it. */
const char *vkml_slang_find(vkml_arena *arena, vkml_error *err);

/* A global session, which is for one thread at a time. Several may work side by side. */
typedef struct vkml_slang {
    bool has_glsl;
    sl_api api;
    sl_global *global;
    vkml_slang_files files;
} vkml_slang;

/* The toolchain's Slang, with its functions loaded, which is quick. Refuses a release that is too
 * old. */
vkml_slang *vkml_slang_load(vkml_toolchain *toolchain, vkml_error *err);

/* Makes the global session of a loaded Slang, which is slow, unless it has one that serves.  */
bool vkml_slang_start(vkml_slang *slang, bool with_glsl, vkml_error *err);

/* Drops a reference to any of Slang's objects. Accepts NULL. */
void vkml_slang_release(void *object);

#endif
