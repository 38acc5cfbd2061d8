/* A hash table from bytes to pointers, in an arena. */
#ifndef VKML_BASE_MAP_H
#define VKML_BASE_MAP_H

#include "base/arena.h"

/* Zero is an empty map. */
typedef struct {
    struct vkml_map_entry *entries;
    size_t count, capacity;
} vkml_map;

/* NULL if the key is absent. */
void *vkml_map_get(const vkml_map *map, const void *key, size_t key_bytes);

/* The key's value, which is made on the first call as `value_bytes` of zeros. The key is copied. */
void *vkml_map_make(vkml_arena *arena, vkml_map *map, const void *key, size_t key_bytes,
                    size_t value_bytes, vkml_error *err);

#endif
