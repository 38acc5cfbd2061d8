/* What the compiler asks of a language, and what it lends to one. A front end may run on any
 * thread: all that it touches is in its unit. */
#ifndef VKML_COMPILER_FRONTEND_H
#define VKML_COMPILER_FRONTEND_H

#include "compiler/compiler.h"
#include "compiler/sources.h"
#include "compiler/spirv/draft.h"
#include "compiler/spirv/tools.h"

/* The libraries as one thread at a time uses them, each loaded when first needed. Zero is one that
 * has loaded none, and releasing its arena ends it. */
typedef struct {
    vkml_arena arena;
    struct vkml_slang *slang;
    const vkml_spirv_tools *tools;
} vkml_toolchain;

/* One request while it is being compiled. All that is made for it belongs to `sources.arena`. */
typedef struct {
    const vkml_request *request;
    vkml_toolchain *toolchain;
    vkml_sources sources;
    vkml_bytes text;      /* of the request's file; a zero byte follows it */
    bool skip_validation; /* a front end's own flags may set it */
} vkml_unit;

typedef struct {
    bool (*accepts)(const vkml_unit *unit);
    /* Refuses settings in `specialize` that name nothing, and applies all but those that name the
     * draft's specialization constants. */
    bool (*compile)(vkml_unit *unit, vkml_draft *draft, vkml_error *err);
    bool (*outline)(vkml_unit *unit, vkml_outline *outline, vkml_error *err);
} vkml_frontend;

extern const vkml_frontend vkml_function_frontend;
extern const vkml_frontend vkml_slang_frontend;

/* Sets the unit's `text`: the request's own, or its file as `sources` has it. */
bool vkml_unit_read(vkml_unit *unit, vkml_sources *sources, vkml_error *err);

/* The first that accepts the unit. */
const vkml_frontend *vkml_frontend_of(const vkml_unit *unit);

const vkml_spirv_tools *vkml_toolchain_tools(vkml_toolchain *toolchain, vkml_error *err);

/* Compiles, checks and encodes: `entry` is a vkml_result as the cache keeps it. */
bool vkml_unit_build(vkml_unit *unit, vkml_bytes *entry, vkml_error *err);

#endif
