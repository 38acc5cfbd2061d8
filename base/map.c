#include "base/map.h"

#include <string.h>
#include <xxhash.h>

enum {
    FIRST_CAPACITY = 16
};

/* A free entry has no value. */
struct vkml_map_entry {
    const void *key;
    size_t key_bytes;
    void *value;
};

/* The key's entry, or the free one that it would take. At least half of them are free. */
static struct vkml_map_entry *find(const vkml_map *map, const void *key, size_t key_bytes)
{
    for (size_t at = XXH3_64bits(key, key_bytes);; at++) {
        struct vkml_map_entry *entry = &map->entries[at & (map->capacity - 1)];
        if (!entry->value ||
            (entry->key_bytes == key_bytes && memcmp(entry->key, key, key_bytes) == 0)) {
            return entry;
        }
    }
}

static bool grow(vkml_arena *arena, vkml_map *map, vkml_error *err)
{
    vkml_map grown = {.count = map->count, .capacity = vkml_max(FIRST_CAPACITY, 2 * map->capacity)};
    grown.entries = VKML_NEW(arena, struct vkml_map_entry, grown.capacity, err);
    if (!grown.entries) {
        return false;
    }
    for (size_t i = 0; i < map->capacity; i++) {
        const struct vkml_map_entry *entry = &map->entries[i];
        if (entry->value) {
            *find(&grown, entry->key, entry->key_bytes) = *entry;
        }
    }
    *map = grown;
    return true;
}

void *vkml_map_get(const vkml_map *map, const void *key, size_t key_bytes)
{
    return map->capacity ? find(map, key, key_bytes)->value : NULL;
}

void *vkml_map_make(vkml_arena *arena, vkml_map *map, const void *key, size_t key_bytes,
                    size_t value_bytes, vkml_error *err)
{
    if (2 * map->count >= map->capacity && !grow(arena, map, err)) {
        return NULL;
    }
    struct vkml_map_entry *entry = find(map, key, key_bytes);
    if (!entry->value) {
        entry->key = vkml_arena_copy(arena, key, key_bytes, err);
        entry->key_bytes = key_bytes;
        entry->value = entry->key ? vkml_arena_alloc(arena, 1, value_bytes, err) : NULL;
        map->count += entry->value != NULL;
    }
    return entry->value;
}
