/* What the compiler asks of a language, and what it lends to one. A front end may run on any
 * thread: all that it touches is in its unit, and only Slang can be another's too. */
#ifndef VKML_COMPILER_FRONTEND_H
#define VKML_COMPILER_FRONTEND_H

#include "compiler/request.h"
#include "compiler/sources.h"
#include "compiler/spirv/draft.h"
#include "compiler/spirv/tools.h"

/* What one thread keeps from unit to unit, each made when first needed. Zero is one that has
 * nothing, and releasing its arena ends it; but only after every Slang that it has met. */
typedef struct {
    vkml_arena arena;
    const vkml_spirv_tools *tools;
    struct vkml_slang_files *files;
} vkml_toolchain;

/* A Slang, which is loaded when first needed; releasing the arena ends it. Several may work side by
 * side. Threads that share one hold `lock` for every use of it or of what it has made: alone, but
 * for generating code where Slang allows that. */
typedef struct {
    vkml_arena arena;
    struct vkml_slang *loaded;
    vkml_rwlock lock;
} vkml_slang_slot;

/* One request while it is being compiled. All that is made for it belongs to `sources.arena`. */
typedef struct {
    const vkml_request *request;
    vkml_toolchain *toolchain;
    vkml_slang_slot *slang;
    bool shares_slang; /* with units on other threads */
    vkml_sources sources;
    vkml_bytes text;      /* of the request's file; a zero byte follows it */
    bool skip_validation; /* a front end's own flags may set it */
} vkml_unit;

typedef struct {
    bool (*accepts)(vkml_unit *unit);
    /* Refuses settings in `specialize` that name nothing, and applies all but those that name the
     * draft's specialization constants. */
    bool (*compile)(vkml_unit *unit, vkml_draft *draft, vkml_error *err);
    bool (*outline)(vkml_unit *unit, vkml_outline *outline, vkml_error *err);
    bool uses_slang; /* so `compile` is called with Slang's lock held */
} vkml_frontend;

extern const vkml_frontend vkml_binary_frontend;
extern const vkml_frontend vkml_function_frontend;
extern const vkml_frontend vkml_glsl_frontend;
extern const vkml_frontend vkml_slang_frontend;

/* Slang's library: its path, in VKML_SLANG_DIR or else in the home, which does not load it; its
 * release, which does; and starting it, which is slow. */
const char *vkml_slang_find(vkml_arena *arena, vkml_error *err);
const char *vkml_slang_version(vkml_slang_slot *slot, vkml_error *err);
bool vkml_slang_warm(vkml_slang_slot *slot, vkml_error *err);

/* Sets the unit's `text`: the request's own, or its file as `sources` has it. */
bool vkml_unit_read(vkml_unit *unit, vkml_sources *sources, vkml_error *err);

/* The first that accepts the unit. */
const vkml_frontend *vkml_frontend_of(vkml_unit *unit);

const vkml_spirv_tools *vkml_toolchain_tools(vkml_toolchain *toolchain, vkml_error *err);

/* Slang's flag, which serves every language. */
#define VKML_SKIP_VALIDATION_FLAG "-skip-spirv-validation"

/* The request's entry point, or else the only one of `names`. Fails if there are several. */
const char *vkml_entry_choose(const vkml_request *request, const vkml_strings *names,
                              vkml_error *err);

/* Fails, for a name that is no entry point. */
bool vkml_entry_refuse(const vkml_request *request, const vkml_strings *names, const char *name,
                       vkml_error *err);

/* Adds to an error the name that is nearest to a wrong one; or else `lead`, and all the names. */
void vkml_offer_names(const char *wrong, const vkml_strings *names, const char *lead,
                      vkml_error *err);

/* Makes a bare draft of a module, for a front end that has no reflection. */
bool vkml_binary_draft(vkml_unit *unit, vkml_bytes bytes, vkml_draft *draft, vkml_error *err);

/* Compiles, checks and encodes: `entry` is a vkml_result as the cache keeps it. */
bool vkml_unit_build(vkml_unit *unit, vkml_bytes *entry, vkml_error *err);

#endif
