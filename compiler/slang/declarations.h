/* What reflection does not give of a declaration, read from the source text. */
#ifndef VKML_COMPILER_SLANG_DECLARATIONS_H
#define VKML_COMPILER_SLANG_DECLARATIONS_H

#include "base/file.h"

typedef struct {
    vkml_bytes bound; /* what follows the colon; empty without one */
    vkml_bytes value; /* what follows the equals sign, likewise */
} vkml_declaration;

/* Finds "extern struct NAME : BOUND = VALUE". */
bool vkml_find_extern_struct(const char *text, const char *name, vkml_declaration *found);

/* Finds "NAME : BOUND = VALUE" among the generic parameters of `function`. */
bool vkml_find_generic_parameter(const char *text, const char *function, const char *name,
                                 vkml_declaration *found);

/* Whether the text has GLSL's "layout(local_size_x = ...)", for any axis. */
bool vkml_declares_local_size(const char *text);

/* Whether it has "[shader(...)]" or "[numthreads(...)]". */
bool vkml_declares_entry_point(const char *text);

/* Whether it has HLSL's "register(...)". */
bool vkml_declares_register(const char *text);

#endif
