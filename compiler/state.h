/* What the files that make up vkml_compiler share. */
#ifndef VKML_COMPILER_STATE_H
#define VKML_COMPILER_STATE_H

#include "base/map.h"
#include "compiler/cache.h"
#include "compiler/compiler.h"
#include "compiler/frontend.h"

enum {
    /* A Slang that has compiled holds 250 MB, and each kernel under way up to 60 MB more. */
    VKML_MAX_COMPILE_THREADS = 8,
    VKML_SHARING_THREADS = 3,
};

struct vkml_compiler {
    const vkml_events *events;
    vkml_arena arena;     /* for what lasts as long as the compiler */
    vkml_cache cache;     /* has no folder if it is off */
    vkml_digest identity; /* of the programs that make a kernel; zero until it is needed */
    size_t thread_limit;
    bool favors_speed; /* else all threads share the first Slang */
    vkml_toolchain toolchains[VKML_MAX_COMPILE_THREADS];
    vkml_slang_slot slangs[VKML_MAX_COMPILE_THREADS];
    size_t compiled_count; /* since it was last trimmed */
    uint64_t busy_ns;
};

/* The cache as one list of requests sees it: each source and each entry is read once, and what is
 * compiled serves the later requests even where the cache is off. Start with `compiler`,
 * `sources` and `arena`, and release `scratch` at the end. */
typedef struct {
    vkml_compiler *compiler;
    vkml_arena *arena; /* for the kernels */
    bool gives_drafts; /* leaves specialization constants unset */
    vkml_sources sources;
    vkml_map entries, real_paths;
    vkml_arena scratch;
} vkml_lookup;

typedef struct {
    vkml_digest family;    /* equal for requests that differ in `specialize` only */
    vkml_digest kernel;    /* equal for those that are known to need the same compilation */
    const char *constants; /* the names that are left out of that, as lines */
} vkml_keys;

/* `keys->kernel` may change when a kernel of the family is added. */
bool vkml_lookup_keys(vkml_lookup *lookup, const vkml_request *request, vkml_keys *keys,
                      vkml_error *err);

/* Leaves `*kernel` NULL on a miss. A hit may be the request's own failure. */
bool vkml_lookup_find(vkml_lookup *lookup, const vkml_request *request, vkml_keys *keys,
                      const vkml_kernel **kernel, vkml_error *err);

/* Keeps what vkml_unit_build made of a request that was a miss, and gives its kernel. */
const vkml_kernel *vkml_lookup_add(vkml_lookup *lookup, const vkml_request *request,
                                   vkml_bytes entry, vkml_error *err);

#endif
