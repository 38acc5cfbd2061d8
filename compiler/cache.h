/* The disk cache: bytes by key, in files that any number of processes share without locks. It is
 * only ever a short cut, so damage reads as a miss. */
#ifndef VKML_COMPILER_CACHE_H
#define VKML_COMPILER_CACHE_H

#include "compiler/sources.h"

typedef struct {
    const char *folder;
    uint64_t limit_bytes;
} vkml_cache;

/* From VKML_CACHE_DIR, else the XDG cache folder, and VKML_CACHE_MB. Touches no file. */
bool vkml_cache_locate(vkml_arena *arena, vkml_cache *cache, vkml_error *err);

/* False if there is no sound entry. */
bool vkml_cache_get(const vkml_cache *cache, vkml_digest key, vkml_arena *arena, vkml_bytes *bytes);

/* Also drops the entries that were used longest ago, as far as the limit asks. */
bool vkml_cache_put(const vkml_cache *cache, vkml_digest key, vkml_bytes bytes, vkml_error *err);

typedef struct {
    uint64_t entries, size_bytes;
} vkml_cache_usage;

bool vkml_cache_measure(const vkml_cache *cache, vkml_cache_usage *usage, vkml_error *err);

/* Removes the cache's own files and nothing else, and tells what they were. */
bool vkml_cache_clear(const vkml_cache *cache, vkml_cache_usage *removed, vkml_error *err);

#endif
