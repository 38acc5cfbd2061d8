/* Where the scalars of a buffer lie. To the host a buffer is a dense run of scalars; on the device
 * they come in elements, which may have padding. */
#ifndef VKML_RUNTIME_JOB_BIND_LAYOUT_H
#define VKML_RUNTIME_JOB_BIND_LAYOUT_H

#include "base/tensor/tensor.h"
#include "compiler/spirv/kernel.h"

/* A scalar or pointer in an element. */
typedef struct {
    const vkml_type *type;
    uint64_t offset_bytes;
    vkml_dtype dtype; /* VKML_U64 for a pointer */
    uint8_t size_bytes;
} vkml_leaf;

typedef struct {
    const vkml_type *type; /* of an element */
    uint64_t stride_bytes;
    VKML_LIST(vkml_leaf) leaves; /* in the order in which the host writes them */
    vkml_dtype dtype;            /* that all leaves have; or VKML_DTYPE_NONE */
    bool dense;                  /* its bytes are those of a host tensor of `dtype` */
    bool has_pointers;
} vkml_layout;

bool vkml_layout_of_type(vkml_arena *arena, const vkml_type *type, uint64_t stride_bytes,
                         vkml_layout *layout, vkml_error *err);

/* That of a host tensor. */
bool vkml_layout_of_dtype(vkml_arena *arena, vkml_dtype dtype, vkml_layout *layout,
                          vkml_error *err);

/* The same scalars as the host keeps them: one after the other, with bools of one byte. */
bool vkml_layout_pack(vkml_arena *arena, const vkml_layout *layout, vkml_layout *packed,
                      vkml_error *err);

/* Whether every scalar has the same type and place under both. */
bool vkml_layouts_agree(const vkml_layout *a, const vkml_layout *b);

static inline const vkml_leaf *vkml_layout_leaf(const vkml_layout *layout, uint64_t scalar)
{
    return &layout->leaves.items[scalar % layout->leaves.count];
}

static inline uint64_t vkml_layout_offset(const vkml_layout *layout, uint64_t scalar)
{
    return scalar / layout->leaves.count * layout->stride_bytes +
           vkml_layout_leaf(layout, scalar)->offset_bytes;
}

/* Of a count of scalars that fills whole elements. */
static inline uint64_t vkml_layout_size(const vkml_layout *layout, uint64_t scalars)
{
    return scalars / layout->leaves.count * layout->stride_bytes;
}

vkml_number vkml_leaf_load(const vkml_leaf *leaf, const unsigned char *address);

/* Moves scalars between layouts that give them the same types. `to_bytes` starts zeroed. */
void vkml_layout_move(const vkml_layout *from, const void *from_bytes, const vkml_layout *to,
                      void *to_bytes, uint64_t scalars);

/* Turns a shape that counts scalars into one that counts elements of `width` scalars. False if the
 * elements would not follow its rows. */
bool vkml_shape_group(vkml_shape *shape, uint64_t width);

/* How many scalars and pointers a type holds, or UINT64_MAX if that overflows. */
uint64_t vkml_type_scalars(const vkml_type *type);

/* Appends the way to one of them, as ".position[1]". */
void vkml_type_describe_scalar(const vkml_type *type, uint64_t scalar, vkml_text *text);

#endif
