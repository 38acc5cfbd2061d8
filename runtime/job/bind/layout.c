#include "runtime/job/bind/layout.h"

#include <inttypes.h>
#include <string.h>

enum {
    MAX_LEAVES = 1 << 22
};

static bool has_items(const vkml_type *type)
{
    return type->kind == VKML_TYPE_VECTOR || type->kind == VKML_TYPE_MATRIX ||
           type->kind == VKML_TYPE_ARRAY;
}

/* Handles and interface values, which mean nothing to a job, pass as words. */
static const vkml_type word_type = {
    .kind = VKML_TYPE_SCALAR, .name = "uint", .size_bytes = 4, .dtype = VKML_U32};

uint64_t vkml_type_scalars(const vkml_type *type)
{
    uint64_t count = 0;
    if (type->kind == VKML_TYPE_SCALAR || type->kind == VKML_TYPE_POINTER) {
        return 1;
    }
    if (has_items(type)) {
        bool fits = vkml_multiply(type->count, vkml_type_scalars(type->element), &count);
        return fits ? count : UINT64_MAX;
    }
    VKML_EACH(const vkml_field, field, &type->fields) {
        if (!vkml_add(count, vkml_type_scalars(field->type), &count)) {
            return UINT64_MAX;
        }
    }
    return type->kind == VKML_TYPE_STRUCT ? count : type->size_bytes / word_type.size_bytes;
}

static void add_leaves(vkml_layout *layout, const vkml_type *type, uint64_t offset_bytes)
{
    if (type->kind == VKML_TYPE_SCALAR || type->kind == VKML_TYPE_POINTER) {
        bool pointer = type->kind == VKML_TYPE_POINTER;
        layout->has_pointers |= pointer;
        layout->leaves.items[layout->leaves.count++] = (vkml_leaf){
            type, offset_bytes, pointer ? VKML_U64 : type->dtype, (uint8_t)type->size_bytes};
    } else if (type->kind == VKML_TYPE_STRUCT) {
        VKML_EACH(const vkml_field, field, &type->fields) {
            add_leaves(layout, field->type, offset_bytes + field->offset_bytes);
        }
    } else if (has_items(type)) {
        uint64_t count = vkml_type_scalars(type) ? type->count : 0;
        for (uint64_t i = 0; i < count; i++) {
            add_leaves(layout, type->element, offset_bytes + i * type->stride_bytes);
        }
    } else {
        for (uint64_t i = 0; i < vkml_type_scalars(type); i++) {
            add_leaves(layout, &word_type, offset_bytes + i * word_type.size_bytes);
        }
    }
}

static void classify(vkml_layout *layout)
{
    layout->dtype = layout->leaves.items[0].dtype;
    size_t size_bytes = vkml_dtype_size(layout->dtype);
    bool adjacent = layout->stride_bytes == layout->leaves.count * size_bytes;
    for (size_t i = 0; i < layout->leaves.count; i++) {
        const vkml_leaf *leaf = &layout->leaves.items[i];
        adjacent &= leaf->offset_bytes == i * size_bytes;
        layout->dtype = leaf->dtype == layout->dtype ? leaf->dtype : VKML_DTYPE_NONE;
    }
    layout->dense = adjacent && layout->dtype && !layout->has_pointers;
}

static bool list_leaves(vkml_arena *arena, const vkml_type *type, uint64_t stride_bytes,
                        vkml_layout *layout, vkml_error *err)
{
    uint64_t count = vkml_type_scalars(type);
    if (!count || count > MAX_LEAVES) {
        return vkml_fail(err, VKML_ERR_INPUT, VKML_NOWHERE,
                         "an element must hold 1 to %d scalars, and %s has %" PRIu64, MAX_LEAVES,
                         type->name, count);
    }
    vkml_leaf *leaves = VKML_NEW(arena, vkml_leaf, count, err);
    if (!leaves) {
        return false;
    }
    *layout = (vkml_layout){.type = type, .stride_bytes = stride_bytes, .leaves.items = leaves};
    add_leaves(layout, type, 0);
    classify(layout);
    return true;
}

/* Slang gives an interface's value one size in reflection, and another in the code. */
bool vkml_layout_of_type(vkml_arena *arena, const vkml_type *type, uint64_t stride_bytes,
                         vkml_layout *layout, vkml_error *err)
{
    return list_leaves(arena, type, stride_bytes, layout, err) &&
           (vkml_type_fits(type, stride_bytes) ||
            vkml_fail(err, VKML_ERR_INPUT, VKML_NOWHERE,
                      "the layout of %s is not known, as it overruns its stride of %" PRIu64
                      " bytes; give the buffer a 'dtype' and 'reinterpret'",
                      type->name, stride_bytes));
}

bool vkml_layout_of_dtype(vkml_arena *arena, vkml_dtype dtype, vkml_layout *layout, vkml_error *err)
{
    const vkml_dtype_info *about = vkml_dtype_about(dtype);
    vkml_type *type = VKML_NEW(arena, vkml_type, 1, err);
    if (!type) {
        return false;
    }
    *type = (vkml_type){.kind = VKML_TYPE_SCALAR,
                        .name = about->name,
                        .size_bytes = about->size_bytes,
                        .dtype = dtype};
    return vkml_layout_of_type(arena, type, type->size_bytes, layout, err);
}

bool vkml_layout_pack(vkml_arena *arena, const vkml_layout *layout, vkml_layout *packed,
                      vkml_error *err)
{
    if (!list_leaves(arena, layout->type, 0, packed, err)) {
        return false;
    }
    VKML_EACH(vkml_leaf, leaf, &packed->leaves) {
        leaf->offset_bytes = packed->stride_bytes;
        leaf->size_bytes = (uint8_t)vkml_dtype_size(leaf->dtype);
        packed->stride_bytes += leaf->size_bytes;
    }
    classify(packed);
    return true;
}

bool vkml_layouts_agree(const vkml_layout *a, const vkml_layout *b)
{
    /* Both repeat, so once each has had a whole element and the strides match, all agree. */
    uint64_t longer = vkml_max(a->leaves.count, b->leaves.count);
    if (a->dense && b->dense) {
        return a->dtype == b->dtype;
    }
    if (longer % vkml_min(a->leaves.count, b->leaves.count) ||
        vkml_layout_size(a, longer) != vkml_layout_size(b, longer)) {
        return false;
    }
    for (uint64_t i = 0; i < longer; i++) {
        const vkml_leaf *first = vkml_layout_leaf(a, i), *second = vkml_layout_leaf(b, i);
        if (first->dtype != second->dtype || first->size_bytes != second->size_bytes ||
            vkml_layout_offset(a, i) != vkml_layout_offset(b, i)) {
            return false;
        }
    }
    return true;
}

vkml_number vkml_leaf_load(const vkml_leaf *leaf, const unsigned char *address)
{
    if (leaf->dtype != VKML_BOOL) {
        return vkml_dtype_load(leaf->dtype, address);
    }
    uint64_t bits = 0;
    memcpy(&bits, address, leaf->size_bytes);
    return vkml_number_from_int(bits != 0);
}

void vkml_layout_move(const vkml_layout *from, const void *from_bytes, const vkml_layout *to,
                      void *to_bytes, uint64_t scalars)
{
    for (uint64_t i = 0; i < scalars; i++) {
        const vkml_leaf *leaf = vkml_layout_leaf(from, i);
        const unsigned char *source =
            (const unsigned char *)from_bytes + vkml_layout_offset(from, i);
        unsigned char *target = (unsigned char *)to_bytes + vkml_layout_offset(to, i);
        if (leaf->dtype == VKML_BOOL) {
            *target = (unsigned char)vkml_leaf_load(leaf, source).magnitude;
        } else {
            memcpy(target, source, leaf->size_bytes);
        }
    }
}

bool vkml_shape_group(vkml_shape *shape, uint64_t width)
{
    if (width <= 1) {
        return true;
    }
    if (vkml_shape_count(shape) == 0) {
        *shape = (vkml_shape){.rank = 1};
        return true;
    }
    /* The last axes make up one element; or the very last holds several. */
    uint64_t inner = 1;
    uint32_t rank = shape->rank;
    while (rank && inner < width) {
        inner *= shape->dims[--rank];
    }
    if (inner % width || (inner > width && rank + 1 < shape->rank)) {
        return false;
    }
    if (inner > width || rank == 0) {
        shape->dims[rank++] = inner / width;
    }
    shape->rank = rank;
    return true;
}

void vkml_type_describe_scalar(const vkml_type *type, uint64_t scalar, vkml_text *text)
{
    if (has_items(type)) {
        uint64_t width = vkml_max(1, vkml_type_scalars(type->element));
        vkml_text_printf(text, "[%" PRIu64 "]", scalar / width);
        vkml_type_describe_scalar(type->element, scalar % width, text);
    }
    VKML_EACH(const vkml_field, field, &type->fields) {
        uint64_t width = vkml_type_scalars(field->type);
        if (scalar < width) {
            vkml_text_printf(text, ".%s", field->name);
            vkml_type_describe_scalar(field->type, scalar, text);
            return;
        }
        scalar -= width;
    }
}
