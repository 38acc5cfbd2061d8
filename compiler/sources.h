/* What one compilation saw of the file system: each path that it tried, and what was there. A path
 * is read once, so a file that is edited meanwhile is recorded as it was compiled. */
#ifndef VKML_COMPILER_SOURCES_H
#define VKML_COMPILER_SOURCES_H

#include "base/events.h"
#include "base/file.h"
#include "base/map.h"

typedef struct {
    uint64_t low, high;
} vkml_digest;

vkml_digest vkml_digest_of(const void *bytes, size_t size_bytes);

static inline bool vkml_digest_equal(vkml_digest a, vkml_digest b)
{
    return a.low == b.low && a.high == b.high;
}

typedef struct {
    const char *path;
    bool found;
    vkml_digest digest;
    vkml_bytes contents; /* a zero byte follows them; not kept in the cache */
} vkml_source;

typedef VKML_LIST(vkml_source) vkml_source_list;

/* Start with `{.arena = arena, .events = events}`. */
typedef struct {
    vkml_arena *arena;
    const vkml_events *events; /* hears of each path before it is read */
    vkml_source_list seen;
    vkml_map by_path;
} vkml_sources;

/* Finding no file is a result; one that cannot be read is an error. */
bool vkml_sources_look(vkml_sources *sources, const char *path, vkml_source *source,
                       vkml_error *err);

/* Like vkml_sources_look, but the file must be there. */
bool vkml_sources_read(vkml_sources *sources, const char *path, vkml_source *source,
                       vkml_error *err);

/* Takes over what another list saw at a path, unless this one has looked there. */
bool vkml_sources_add(vkml_sources *sources, vkml_source source, vkml_error *err);

/* Whether every path still holds what an earlier compilation saw. */
bool vkml_sources_match(vkml_sources *sources, const vkml_source_list *earlier);

#endif
