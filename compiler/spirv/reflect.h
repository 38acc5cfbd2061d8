/* What the two halves of vkml_spirv_reflect share: types.c makes types, reflect.c parameters. */
#ifndef VKML_COMPILER_SPIRV_REFLECT_H
#define VKML_COMPILER_SPIRV_REFLECT_H

#include "compiler/spirv/draft.h"

typedef struct {
    const vkml_spirv_id *id;
    vkml_type *type;
} vkml_reflected_pointer;

/* Start with the first four members. A call that fails gives NULL or false, and fills in `err`. */
typedef struct {
    vkml_arena *arena;
    const vkml_spirv_module *module;
    const char *path;
    vkml_error *err;
    VKML_LIST(vkml_reflected_pointer)
    pointers; /* shared, which ends the recursion of linked types */
    unsigned depth, type_count;
    uint32_t push_bytes;
} vkml_reflector;

/* A copy. A `name` that is NULL stands for an earlier failure. */
vkml_type *vkml_reflect_new(vkml_reflector *r, vkml_type value);

/* A name from the module as valid text; "" for one that is missing or absurdly long. */
const char *vkml_reflect_name(const vkml_reflector *r, const char *name);

vkml_type *vkml_reflect_scalar(vkml_reflector *r, vkml_dtype dtype);
vkml_type *vkml_reflect_vector(vkml_reflector *r, const vkml_spirv_id *scalar, uint32_t count);
vkml_type *vkml_reflect_type(vkml_reflector *r, const vkml_spirv_id *id);

/* Fills in what a buffer holds, or a pointer leads to, from its block. The elements are the items
 * of a block that is one array, and else the block itself. One that has other members before an
 * unbounded array gets `members`, and has elements only if all its scalars are of one type. */
bool vkml_reflect_contents(vkml_reflector *r, vkml_type *holder, const vkml_spirv_id *block);

/* A struct's field, or NULL. */
vkml_field *vkml_reflect_find(const vkml_type *type, const char *name);

#endif
