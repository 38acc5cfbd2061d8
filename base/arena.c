#include "base/arena.h"

#include <inttypes.h>
#include <sanitizer/asan_interface.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

enum {
    BLOCK_BYTES = 64 << 10,
    LARGE_BYTES = BLOCK_BYTES / 4,
    FIRST_CAPACITY = 4
};

/* Beyond any machine's memory, and far enough from overflow to add a header to. */
#define MAX_BYTES (UINT64_C(1) << 46)

/* Everything past `used_bytes` is zero, and under ASan unreadable. */
struct vkml_arena_block {
    struct vkml_arena_block *next;
    size_t size_bytes, used_bytes;
    alignas(max_align_t) unsigned char bytes[];
};

struct vkml_arena_cleanup {
    struct vkml_arena_cleanup *next;
    void (*run)(void *object);
    void *object;
};

/* A large allocation gets a block of its own, behind the first, whose free space stays in use. */
static struct vkml_arena_block *add_block(vkml_arena *arena, size_t wanted_bytes)
{
    bool large = wanted_bytes > LARGE_BYTES;
    size_t size_bytes = large ? wanted_bytes : BLOCK_BYTES;
    struct vkml_arena_block *block = calloc(1, sizeof *block + size_bytes);
    if (!block) {
        return NULL;
    }
    struct vkml_arena_block **link = large && arena->blocks ? &arena->blocks->next : &arena->blocks;
    block->next = *link;
    block->size_bytes = size_bytes;
    *link = block;
    ASAN_POISON_MEMORY_REGION(block->bytes, size_bytes);
    return block;
}

void *vkml_arena_alloc(vkml_arena *arena, uint64_t count, size_t item_bytes, vkml_error *err)
{
    uint64_t size_bytes = 0;
    struct vkml_arena_block *block = NULL;
    if (vkml_multiply(count, item_bytes, &size_bytes) && size_bytes <= MAX_BYTES) {
        size_t padded_bytes = vkml_round_up(size_bytes + 1, alignof(max_align_t));
        block = arena->blocks;
        if (!block || block->size_bytes - block->used_bytes < padded_bytes) {
            block = add_block(arena, padded_bytes);
        }
        if (block) {
            void *memory = block->bytes + block->used_bytes;
            block->used_bytes += padded_bytes;
            ASAN_UNPOISON_MEMORY_REGION(memory, size_bytes);
            return memory;
        }
    }
    vkml_error_set(err, VKML_ERR_MEMORY, VKML_NOWHERE,
                   "out of host memory for %" PRIu64 " items of %zu bytes", count, item_bytes);
    return NULL;
}

void *vkml_arena_copy(vkml_arena *arena, const void *bytes, size_t size_bytes, vkml_error *err)
{
    void *copy = vkml_arena_alloc(arena, size_bytes + 1, 1, err);
    return copy && size_bytes ? memcpy(copy, bytes, size_bytes) : copy;
}

bool vkml_arena_defer(vkml_arena *arena, void (*cleanup)(void *object), void *object,
                      vkml_error *err)
{
    struct vkml_arena_cleanup *entry = VKML_NEW(arena, struct vkml_arena_cleanup, 1, err);
    if (!entry) {
        cleanup(object);
        return false;
    }
    *entry = (struct vkml_arena_cleanup){arena->cleanups, cleanup, object};
    arena->cleanups = entry;
    return true;
}

static void run_cleanups(vkml_arena *arena)
{
    for (; arena->cleanups; arena->cleanups = arena->cleanups->next) {
        arena->cleanups->run(arena->cleanups->object);
    }
}

static void free_blocks(struct vkml_arena_block **link)
{
    while (*link) {
        struct vkml_arena_block *block = *link;
        *link = block->next;
        free(block);
    }
}

void vkml_arena_clear(vkml_arena *arena)
{
    struct vkml_arena_block *kept = arena->blocks;
    if (!kept || kept->size_bytes > BLOCK_BYTES) {
        vkml_arena_release(arena);
        return;
    }
    run_cleanups(arena);
    free_blocks(&kept->next);
    ASAN_UNPOISON_MEMORY_REGION(kept->bytes, kept->used_bytes);
    memset(kept->bytes, 0, kept->used_bytes);
    ASAN_POISON_MEMORY_REGION(kept->bytes, kept->used_bytes);
    kept->used_bytes = 0;
}

void vkml_arena_release(vkml_arena *arena)
{
    run_cleanups(arena);
    free_blocks(&arena->blocks);
}

void *vkml_list_push(vkml_arena *arena, void *items_address, size_t *count, size_t *capacity,
                     size_t item_bytes, vkml_error *err)
{
    /* The pointer's real type is the caller's, so it is moved as bytes. */
    unsigned char *items = NULL;
    memcpy(&items, items_address, sizeof items);
    if (*count >= *capacity) {
        size_t grown_capacity = vkml_max(FIRST_CAPACITY, 2 * *count);
        unsigned char *grown = vkml_arena_alloc(arena, grown_capacity, item_bytes, err);
        if (!grown) {
            return NULL;
        }
        if (*count) {
            memcpy(grown, items, *count * item_bytes);
        }
        items = grown;
        *capacity = grown_capacity;
        memcpy(items_address, &items, sizeof items);
    }
    return memset(items + (*count)++ * item_bytes, 0, item_bytes);
}
