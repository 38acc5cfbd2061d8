/* The file system as Slang gets to see it. Every look goes through a vkml_sources, which is how the
 * cache knows what a kernel depends on. */
#ifndef VKML_COMPILER_SLANG_FILES_H
#define VKML_COMPILER_SLANG_FILES_H

#include "compiler/slang/api.h"
#include "compiler/sources.h"

typedef struct {
    sl_files object;
    const sl_api *api;
    vkml_sources *sources;
    const char *library; /* a search path that answers to "vkml/NAME" only, with its own NAME */
    vkml_error error;    /* why a file could not be read, which Slang has no way to hear */
} vkml_slang_files;

void vkml_slang_files_init(vkml_slang_files *files, const sl_api *api, vkml_sources *sources,
                           const char *library);

/* A copy for Slang to hold, or NULL. */
sl_blob *vkml_slang_blob(const sl_api *api, vkml_bytes bytes);

#endif
