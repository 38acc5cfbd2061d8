/* Memory that is freed all at once, and lists that grow in it. Not thread-safe. */
#ifndef VKML_BASE_ARENA_H
#define VKML_BASE_ARENA_H

#include "base/error.h"

/* Zero is an empty arena. */
typedef struct {
    struct vkml_arena_block *blocks;
    struct vkml_arena_cleanup *cleanups;
} vkml_arena;

/* Zeroed memory for `count` items, aligned for any type. NULL only on failure, even for no items.
 */
void *vkml_arena_alloc(vkml_arena *arena, uint64_t count, size_t item_bytes, vkml_error *err);

#define VKML_NEW(arena, type, count, err)                                                          \
    ((type *)vkml_arena_alloc(arena, count, sizeof(type), err))

/* A copy with a zero byte after it, so that a piece of a string becomes a string. */
void *vkml_arena_copy(vkml_arena *arena, const void *bytes, size_t size_bytes, vkml_error *err);

/* Has `cleanup` called when the arena is cleared, the latest first. On failure it is called now. */
bool vkml_arena_defer(vkml_arena *arena, void (*cleanup)(void *object), void *object,
                      vkml_error *err);

/* Frees everything but one small block, which makes an arena cheap to reuse in a loop. */
void vkml_arena_clear(vkml_arena *arena);

/* Frees everything, and leaves the arena empty. */
void vkml_arena_release(vkml_arena *arena);

/* A growing array; zero is an empty one. Growth moves the items, so keep indices, not pointers. */
#define VKML_LIST(type)                                                                            \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

/* Adds a zeroed item to `*list` and gives its address, or NULL. */
#define VKML_PUSH(arena, list, err)                                                                \
    vkml_list_push(arena, &(list)->items, &(list)->count, &(list)->capacity,                       \
                   sizeof *(list)->items, err)

/* Adds `item` to `*list`, and is false on failure. `list` is evaluated more than once. */
#define VKML_APPEND(arena, list, item, err)                                                        \
    (VKML_PUSH(arena, list, err) && ((list)->items[(list)->count - 1] = (item), true))

/* Visits each item of `*list` through a pointer to `type`. */
/* NOLINTBEGIN(bugprone-macro-parentheses): a declaration cannot take them. */
#define VKML_EACH(type, item, list)                                                                \
    for (type *item = (list)->items; item && item < (list)->items + (list)->count; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

void *vkml_list_push(vkml_arena *arena, void *items_address, size_t *count, size_t *capacity,
                     size_t item_bytes, vkml_error *err);

typedef VKML_LIST(const char *) vkml_strings;

/* NAME=VALUE, as a define, a specialization or a param is given. */
typedef struct {
    const char *name, *value;
} vkml_setting;

typedef VKML_LIST(vkml_setting) vkml_settings;

#endif
