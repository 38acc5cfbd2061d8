/* A place among a kernel's parameters, with which a binder builds the arguments of a dispatch. */
#ifndef VKML_RUNTIME_PLAN_CURSOR_H
#define VKML_RUNTIME_PLAN_CURSOR_H

#include "runtime/plan/commands.h"

typedef struct {
    vkml_arena *arena;
    vkml_arguments *arguments; /* NULL inside a buffer's elements, which hold no resources */
    const vkml_type *type;
    const char *name; /* of the last field on the way here */
    vkml_data *data;  /* that holds its ordinary data; the bytes are the arena's, and writable */
    uint64_t offset_bytes;
    bool live;        /* the SPIR-V has the block of that data */
    uint32_t element; /* its index in the slot, from the arrays around it */
} vkml_cursor;

/* At a kernel's `globals` or `parameters`, not yet entered. */
vkml_cursor vkml_cursor_root(vkml_arena *arena, vkml_arguments *arguments, const vkml_type *block);

/* Into a struct. */
vkml_cursor vkml_cursor_field(const vkml_cursor *cursor, const vkml_field *field);

/* Into a vector, matrix or array. The index is not checked. */
vkml_cursor vkml_cursor_item(const vkml_cursor *cursor, uint64_t index);

/* Moves into a block, whose zeroed data is made on the first visit. */
bool vkml_cursor_enter(vkml_cursor *cursor, vkml_error *err);

/* Where the ordinary data at the cursor goes. */
unsigned char *vkml_cursor_bytes(const vkml_cursor *cursor);

/* Makes the eight bytes at the cursor the address of `target`. */
bool vkml_cursor_point(const vkml_cursor *cursor, vkml_span target, vkml_error *err);

/* The binding of the resource at the cursor, for the caller to complete; made on the first visit.
 * The pointer is good until the next is made. */
vkml_binding *vkml_cursor_binding(const vkml_cursor *cursor, vkml_error *err);

/* The same for the counter of an append or consume buffer. */
vkml_binding *vkml_cursor_counter(const vkml_cursor *cursor, vkml_error *err);

/* NULL if the struct has no such field. */
const vkml_field *vkml_type_find_field(const vkml_type *type, const char *name);

/* Whether the SPIR-V could read any of it; `data_live` says so of the ordinary data around it. */
bool vkml_type_is_live(const vkml_type *type, bool data_live);

#endif
