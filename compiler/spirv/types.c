/* A module's own types as a kernel's, for one that comes with no other reflection. They are named
 * as in Slang, whose matrix holds rows where that of SPIR-V and GLSL holds columns: in each, what a
 * matrix holds is what m[i] gives. */
#include <inttypes.h>
#include <string.h>

#include "compiler/spirv/reflect.h"

enum {
    /* Each use of a struct is laid out anew, so a small module can have many. */
    MAX_TYPES = 1 << 16,
    MAX_NAME_BYTES = 1024,
};

#define MAX_SIZE_BYTES (UINT64_C(1) << 40)

static vkml_type *reflect(vkml_reflector *r, const vkml_spirv_id *id, vkml_spirv_member member);

static vkml_type *refuse(const vkml_reflector *r, const char *problem)
{
    vkml_error_set(r->err, VKML_ERR_INPUT, (vkml_loc){.path = r->path},
                   "the kernel's parameters %s", problem);
    return NULL;
}

vkml_type *vkml_reflect_new(vkml_reflector *r, vkml_type value)
{
    if (++r->type_count > MAX_TYPES) {
        return refuse(r, "have more than 65536 members in all");
    }
    if (value.size_bytes > MAX_SIZE_BYTES) {
        return refuse(r, "have a type of more than 2^40 bytes");
    }
    return value.name ? vkml_arena_copy(r->arena, &value, sizeof value, r->err) : NULL;
}

const char *vkml_reflect_name(const vkml_reflector *r, const char *name)
{
    vkml_text text = {.arena = r->arena};
    vkml_text_append_utf8(&text, name && strlen(name) <= MAX_NAME_BYTES ? name : "");
    return vkml_text_finish(&text, r->err);
}

static vkml_type *new_items(vkml_reflector *r, vkml_type_kind kind, const char *name,
                            const vkml_type *item, uint64_t count, uint64_t stride_bytes)
{
    vkml_type items = {
        .kind = kind, .name = name, .element = item, .count = count, .stride_bytes = stride_bytes};
    if (!vkml_multiply(count, stride_bytes, &items.size_bytes)) {
        items.size_bytes = UINT64_MAX;
    }
    return vkml_reflect_new(r, items);
}

vkml_type *vkml_reflect_scalar(vkml_reflector *r, vkml_dtype dtype)
{
    if (!dtype) {
        return vkml_reflect_new(r,
                                (vkml_type){.kind = VKML_TYPE_OPAQUE, .name = "an unknown type"});
    }
    return vkml_reflect_new(
        r, (vkml_type){.kind = VKML_TYPE_SCALAR,
                       .name = vkml_dtype_about(dtype)->slang_name,
                       .size_bytes = dtype == VKML_BOOL ? 4 : vkml_dtype_size(dtype),
                       .dtype = dtype});
}

vkml_type *vkml_reflect_vector(vkml_reflector *r, const vkml_spirv_id *scalar, uint32_t count)
{
    const vkml_type *item = vkml_reflect_scalar(r, vkml_spirv_dtype(scalar));
    if (item && (!item->size_bytes || !count)) {
        return refuse(r, "have a vector that holds no numbers");
    }
    return item ? new_items(r, VKML_TYPE_VECTOR,
                            vkml_format(r->arena, r->err, "%s%u", item->name, count), item, count,
                            item->size_bytes)
                : NULL;
}

static vkml_type *reflect_vector(vkml_reflector *r, const vkml_spirv_id *id)
{
    return vkml_reflect_vector(r, vkml_spirv_operand(r->module, id, 2),
                               vkml_word(id->definition, 3));
}

/* Of `count` vectors that lie `stride_bytes` apart; or, if `is_transposed`, of their components. */
static vkml_type *new_matrix(vkml_reflector *r, vkml_type *vector, uint64_t count,
                             uint64_t stride_bytes, bool is_transposed)
{
    const vkml_type *scalar = vector->element;
    uint64_t stored = is_transposed ? vector->count : count;
    if (!count || stride_bytes < (is_transposed ? count : vector->count) * scalar->size_bytes) {
        return refuse(r, "have a matrix whose rows overlap");
    }
    if (is_transposed) {
        vector->stride_bytes = stride_bytes;
        vector->size_bytes = (vector->count - 1) * stride_bytes + scalar->size_bytes;
    }
    const char *name =
        vkml_format(r->arena, r->err, "%s%" PRIu64 "x%" PRIu64, scalar->name, count, vector->count);
    vkml_type *matrix = new_items(r, VKML_TYPE_MATRIX, name, vector, stored, stride_bytes);
    if (matrix) {
        matrix->count = count;
        matrix->stride_bytes = is_transposed ? scalar->size_bytes : stride_bytes;
    }
    return matrix;
}

static vkml_type *reflect_matrix(vkml_reflector *r, const vkml_spirv_id *id,
                                 vkml_spirv_member member)
{
    vkml_type *column = reflect_vector(r, vkml_spirv_operand(r->module, id, 2));
    return column ? new_matrix(r, column, vkml_word(id->definition, 3), member.matrix_stride_bytes,
                               member.row_major)
                  : NULL;
}

/* Slang stores a matrix as an array of vectors, in a struct whose name tells which way. */
static vkml_type *restore_matrix(vkml_reflector *r, const vkml_spirv_id *array, bool by_columns)
{
    const vkml_spirv_id *stored = vkml_spirv_operand(r->module, array, 2);
    uint32_t major = (uint32_t)vkml_spirv_operand(r->module, array, 3)->value;
    uint32_t minor = vkml_word(stored->definition, 3);
    vkml_type *row = vkml_reflect_vector(r, vkml_spirv_operand(r->module, stored, 2),
                                         by_columns ? major : minor);
    return row ? new_matrix(r, row, by_columns ? minor : major, array->stride_bytes, by_columns)
               : NULL;
}

static vkml_type *reflect_array(vkml_reflector *r, const vkml_spirv_id *id,
                                vkml_spirv_member member)
{
    const vkml_spirv_id *length = vkml_spirv_operand(r->module, id, 3);
    if (id->opcode == SpvOpTypeArray && !length->is_known) {
        return refuse(r, "have an array whose length cannot be worked out");
    }
    const vkml_type *item = reflect(r, vkml_spirv_operand(r->module, id, 2), member);
    if (!item) {
        return NULL;
    }
    const char *name =
        length->value ? vkml_format(r->arena, r->err, "%s[%" PRIu64 "]", item->name, length->value)
                      : vkml_format(r->arena, r->err, "%s[]", item->name);
    if (id->stride_bytes < item->size_bytes) {
        return refuse(r, "have an array whose items overlap");
    }
    return new_items(r, VKML_TYPE_ARRAY, name, item, length->value, id->stride_bytes);
}

/* Without what Slang adds to tell one struct's layouts apart. */
static const char *struct_name(const vkml_reflector *r, const vkml_spirv_id *id)
{
    static const char *const suffixes[] = {"_std140", "_std430", "_natural", "_c"};
    char *name = (char *)vkml_reflect_name(r, *id->name ? id->name : "struct");
    char *last = name ? strrchr(name, '_') : NULL;
    for (size_t i = 0; last && last > name && i < VKML_COUNT(suffixes); i++) {
        if (strcmp(last, suffixes[i]) == 0) {
            *last = '\0';
        }
    }
    return name;
}

static bool add_member(vkml_reflector *r, vkml_type *type, const vkml_spirv_id *id, uint32_t index)
{
    vkml_spirv_member member = id->members.items[index];
    vkml_field field = {.name = vkml_reflect_name(r, member.name),
                        .type = reflect(r, vkml_spirv_operand(r->module, id, 2 + index), member),
                        .offset_bytes = member.offset_bytes};
    if (field.name && (!*field.name || vkml_reflect_find(type, field.name))) {
        field.name = vkml_format(r->arena, r->err, "_%u", index);
    }
    if (!field.name || !field.type) {
        return false;
    }
    type->size_bytes = vkml_max(type->size_bytes, field.offset_bytes + field.type->size_bytes);
    return VKML_APPEND(r->arena, &type->fields, field, r->err);
}

static vkml_type *reflect_struct(vkml_reflector *r, const vkml_spirv_id *id)
{
    const vkml_spirv_id *first = vkml_spirv_operand(r->module, id, 2);
    bool is_wrapper = id->members.count == 1 && !id->members.items->offset_bytes;
    if (is_wrapper && vkml_starts_with(id->name, "_MatrixStorage_") &&
        first->opcode == SpvOpTypeArray &&
        vkml_spirv_operand(r->module, first, 2)->opcode == SpvOpTypeVector) {
        return restore_matrix(r, first, strstr(id->name, "ColMajor") != NULL);
    }
    if (is_wrapper && vkml_starts_with(id->name, "_Array_")) {
        return reflect(r, first, *id->members.items);
    }
    vkml_type *type =
        vkml_reflect_new(r, (vkml_type){.kind = VKML_TYPE_STRUCT, .name = struct_name(r, id)});
    for (uint32_t i = 0; type && i < id->members.count; i++) {
        if (!add_member(r, type, id, i)) {
            return NULL;
        }
    }
    return type;
}

/* Slang's pointers have a stride, and lead to items. Those of GLSL lead to a block. */
static vkml_type *reflect_pointer(vkml_reflector *r, const vkml_spirv_id *id)
{
    VKML_EACH(const vkml_reflected_pointer, known, &r->pointers) {
        if (known->id == id) {
            return known->type;
        }
    }
    const vkml_spirv_id *target = vkml_spirv_operand(r->module, id, 3);
    vkml_type *type = vkml_reflect_new(
        r, (vkml_type){.kind = VKML_TYPE_POINTER, .name = "a pointer", .size_bytes = 8});
    if (!type ||
        !VKML_APPEND(r->arena, &r->pointers, ((vkml_reflected_pointer){id, type}), r->err)) {
        return NULL;
    }
    if (target->opcode == SpvOpTypeStruct && !id->stride_bytes) {
        type->name = vkml_format(r->arena, r->err, "%s*", *target->name ? target->name : "struct");
        type->name = type->name ? vkml_reflect_name(r, type->name) : NULL;
        return type->name && vkml_reflect_contents(r, type, target) ? type : NULL;
    }
    const vkml_type *item = reflect(r, target, (vkml_spirv_member){0});
    if (item && item->size_bytes) {
        type->element = item;
        type->stride_bytes = vkml_max(id->stride_bytes, item->size_bytes);
        type->name = vkml_format(r->arena, r->err, "%s*", item->name);
    }
    return item && type->name ? type : NULL;
}

static vkml_type *reflect_by_opcode(vkml_reflector *r, const vkml_spirv_id *id,
                                    vkml_spirv_member member)
{
    switch (id->opcode) {
    case SpvOpTypeVector:
        return reflect_vector(r, id);
    case SpvOpTypeMatrix:
        return reflect_matrix(r, id, member);
    case SpvOpTypeArray:
    case SpvOpTypeRuntimeArray:
        return reflect_array(r, id, member);
    case SpvOpTypeStruct:
        return reflect_struct(r, id);
    case SpvOpTypePointer:
        return reflect_pointer(r, id);
    default:
        return vkml_reflect_scalar(r, vkml_spirv_dtype(id));
    }
}

/* `member` is the struct member around the type, which is where a matrix's layout is stated. */
static vkml_type *reflect(vkml_reflector *r, const vkml_spirv_id *id, vkml_spirv_member member)
{
    if (r->depth >= VKML_MAX_TYPE_DEPTH / 2) {
        return refuse(r, "nest more than 100 types deep");
    }
    r->depth++;
    vkml_type *type = reflect_by_opcode(r, id, member);
    r->depth--;
    return type;
}

vkml_type *vkml_reflect_type(vkml_reflector *r, const vkml_spirv_id *id)
{
    return reflect(r, id, (vkml_spirv_member){0});
}

vkml_field *vkml_reflect_find(const vkml_type *type, const char *name)
{
    VKML_EACH(vkml_field, field, &type->fields) {
        if (strcmp(field->name, name) == 0) {
            return field;
        }
    }
    return NULL;
}

/* Whether all of its scalars have one dtype, which `*dtype` is or becomes. */
static bool is_uniform(const vkml_type *type, vkml_dtype *dtype)
{
    VKML_EACH(const vkml_field, field, &type->fields) {
        if (!is_uniform(field->type, dtype)) {
            return false;
        }
    }
    if (type->kind == VKML_TYPE_SCALAR) {
        *dtype = *dtype ? *dtype : type->dtype;
        return *dtype == type->dtype;
    }
    return type->kind == VKML_TYPE_STRUCT ||
           (type->kind < VKML_TYPE_STRUCT && is_uniform(type->element, dtype));
}

bool vkml_reflect_contents(vkml_reflector *r, vkml_type *holder, const vkml_spirv_id *block)
{
    const vkml_type *whole = vkml_reflect_type(r, block);
    if (!whole || !whole->fields.count) {
        return whole != NULL;
    }
    const vkml_field *last = &whole->fields.items[whole->fields.count - 1];
    const vkml_type *sole = whole->fields.count == 1 && !last->offset_bytes ? last->type : whole;
    vkml_dtype dtype = VKML_DTYPE_NONE;
    if (sole->kind == VKML_TYPE_ARRAY) {
        holder->element = sole->element;
        holder->stride_bytes = sole->stride_bytes;
    } else if (last->type->kind != VKML_TYPE_ARRAY || last->type->count) {
        holder->element = sole;
        holder->stride_bytes = sole->size_bytes;
    } else {
        holder->members = whole;
        if (is_uniform(whole, &dtype) && dtype) {
            holder->element = vkml_reflect_scalar(r, dtype);
            holder->stride_bytes = vkml_dtype_size(dtype);
            return holder->element != NULL;
        }
    }
    return true;
}
