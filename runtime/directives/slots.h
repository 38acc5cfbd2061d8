/* The half of the binder that makes buffers, textures and samplers, and puts them in place. */
#ifndef VKML_RUNTIME_DIRECTIVES_SLOTS_H
#define VKML_RUNTIME_DIRECTIVES_SLOTS_H

#include "runtime/directives/binder.h"
#include "runtime/plan/cursor.h"

/* The bindings of the bindless heap. */
enum {
    VKML_HEAP_SAMPLERS,
    VKML_HEAP_COMBINED,
    VKML_HEAP_RESOURCES,
    VKML_HEAP_BINDINGS
};

typedef struct {
    vkml_arena *arena;
    const vkml_request *request;
    const vkml_kernel *kernel;
    vkml_test_binding *result;
    uint64_t total_bytes, output_bytes;
    uint32_t heap_counts[VKML_HEAP_BINDINGS], heap_textures;
} vkml_test_binder;

/* Writes from the cursor on, as far as its block reaches. */
void vkml_slot_write(const vkml_cursor *cursor, const void *bytes, uint64_t size_bytes);

/* Binds a new buffer of zeros at the cursor, and gives its index. */
bool vkml_slot_new_buffer(vkml_test_binder *binder, const vkml_cursor *cursor, vkml_loc at,
                          uint64_t size_bytes, uint32_t *buffer, vkml_error *err);

/* Binds an input that is a buffer, texture, sampler or acceleration structure. */
bool vkml_slot_bind(vkml_test_binder *binder, const vkml_cursor *cursor, const vkml_input *input,
                    vkml_error *err);

/* Warns that an input has no effect on what is at the cursor; `reason` reads on from "as". */
bool vkml_slot_warn(vkml_test_binder *binder, const vkml_cursor *cursor, const vkml_input *input,
                    const char *reason, vkml_error *err);

#endif
