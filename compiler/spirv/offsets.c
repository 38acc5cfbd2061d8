/* Follows a type from reflection and its SPIR-V type side by side. */
#include "compiler/spirv/draft.h"

#include <string.h>

/* What Slang states for `T items[]` behind a pointer. */
#define UNBOUNDED_LENGTH INT32_MAX

/* A SPIR-V type, with the struct member around it: that is where a matrix's layout is stated. */
typedef struct {
    const vkml_spirv_id *id;
    vkml_spirv_member member;
    const char *wrapper; /* the name of the struct that Slang put around it, if any */
} spirv_type;

static bool follow(vkml_offsets *o, vkml_type *type, spirv_type spirv);

/* The draft's types are writable; only the finished kernel's are not. */
static vkml_type *element_of(const vkml_type *type)
{
    return (vkml_type *)type->element;
}

static bool disagree(const vkml_offsets *o, const vkml_type *type)
{
    return vkml_fail(o->err, VKML_ERR_COMPILE, (vkml_loc){.path = o->path},
                     "Slang's reflection and its SPIR-V disagree on what '%s' is in '%s', so "
                     "values cannot be laid out for it",
                     type->name, o->parameter);
}

static spirv_type inner(const vkml_offsets *o, spirv_type outer)
{
    return (spirv_type){vkml_spirv_operand(o->module, outer.id, 2), outer.member, ""};
}

static spirv_type member_of(const vkml_offsets *o, const vkml_spirv_id *parent, size_t index)
{
    return (spirv_type){vkml_spirv_operand(o->module, parent, 2 + (uint32_t)index),
                        parent->members.items[index], ""};
}

static bool is_array(const vkml_spirv_id *id)
{
    return id->opcode == SpvOpTypeArray || id->opcode == SpvOpTypeRuntimeArray;
}

/* Slang wraps arrays and matrices in structs, and a block of any other type too. */
static spirv_type unwrap(const vkml_offsets *o, spirv_type spirv)
{
    while (spirv.id->opcode == SpvOpTypeStruct && spirv.id->members.count == 1) {
        const char *wrapper = spirv.id->name;
        spirv = member_of(o, spirv.id, 0);
        spirv.wrapper = wrapper;
    }
    return spirv;
}

/* Up to the end of its last scalar. */
static uint64_t extent_of(const vkml_type *type)
{
    uint64_t end = 0;
    switch (type->kind) {
    case VKML_TYPE_VECTOR:
    case VKML_TYPE_MATRIX:
    case VKML_TYPE_ARRAY:
        end = extent_of(type->element);
        return type->count && end ? (type->count - 1) * type->stride_bytes + end : 0;
    case VKML_TYPE_STRUCT:
        VKML_EACH(const vkml_field, field, &type->fields) {
            uint64_t extent = extent_of(field->type);
            end = extent ? vkml_max(end, field->offset_bytes + extent) : end;
        }
        return end;
    default:
        return type->size_bytes;
    }
}

/* Keeps as much of the padding at the type's end as fits in `room_bytes`, and likewise inside. */
static void fit(vkml_type *type, uint64_t room_bytes)
{
    uint64_t extent = extent_of(type);
    type->size_bytes = vkml_max(extent, vkml_min(type->size_bytes, room_bytes));
    if (type->kind == VKML_TYPE_ARRAY && type->count && extent) {
        fit(element_of(type), vkml_min(type->stride_bytes,
                                       type->size_bytes - (type->count - 1) * type->stride_bytes));
    }
    VKML_EACH(const vkml_field, field, &type->fields) {
        uint64_t end = type->size_bytes;
        VKML_EACH(const vkml_field, other, &type->fields) {
            if (other->offset_bytes > field->offset_bytes && other->type->size_bytes) {
                end = vkml_min(end, other->offset_bytes);
            }
        }
        fit((vkml_type *)field->type, end - vkml_min(end, field->offset_bytes));
    }
}

static bool follow_scalar(const vkml_offsets *o, vkml_type *type, const vkml_spirv_id *id)
{
    bool is_scalar =
        id->opcode == SpvOpTypeInt || id->opcode == SpvOpTypeFloat || id->opcode == SpvOpTypeBool;
    if (is_scalar && type->dtype == VKML_BOOL) {
        type->size_bytes = id->size_bytes;
    }
    return (is_scalar && id->size_bytes == type->size_bytes) || disagree(o, type);
}

/* How many items a vector or array has, and how far apart they are. Slang drops a dimension of 1,
 * so any other type is one item. Moves `spirv` to the item. */
static uint64_t open_items(const vkml_offsets *o, spirv_type *spirv, uint64_t *stride_bytes)
{
    const vkml_spirv_id *id = spirv->id;
    if (id->opcode != SpvOpTypeVector && !is_array(id)) {
        *stride_bytes = id->size_bytes;
        return 1;
    }
    *spirv = inner(o, *spirv);
    *stride_bytes = is_array(id) ? id->stride_bytes : spirv->id->size_bytes;
    return is_array(id) ? vkml_spirv_operand(o->module, id, 3)->value
                        : vkml_word(id->definition, 3);
}

static bool follow_vector(vkml_offsets *o, vkml_type *type, spirv_type spirv)
{
    if (open_items(o, &spirv, &type->stride_bytes) != type->count) {
        return disagree(o, type);
    }
    bool followed = follow(o, element_of(type), spirv);
    type->size_bytes = extent_of(type);
    return followed;
}

/* SPIR-V's columns are Slang's rows. */
static bool follow_true_matrix(vkml_offsets *o, vkml_type *type, spirv_type spirv)
{
    vkml_type *row = element_of(type);
    uint64_t major_stride_bytes = spirv.member.matrix_stride_bytes;
    if (vkml_word(spirv.id->definition, 3) != type->count || major_stride_bytes == 0) {
        return disagree(o, type);
    }
    if (!follow_vector(o, row, inner(o, spirv))) {
        return false;
    }
    type->stride_bytes = spirv.member.row_major ? row->stride_bytes : major_stride_bytes;
    row->stride_bytes = spirv.member.row_major ? major_stride_bytes : row->stride_bytes;
    return true;
}

/* A matrix stored as an array of its rows or columns. */
static bool follow_stored_matrix(vkml_offsets *o, vkml_type *type, spirv_type spirv)
{
    vkml_type *row = element_of(type);
    bool by_columns = *spirv.wrapper ? strstr(spirv.wrapper, "ColMajor") != NULL
                                     : type->stride_bytes < row->stride_bytes;
    uint64_t major_stride_bytes = 0;
    uint64_t minor_stride_bytes = 0;
    uint64_t major = open_items(o, &spirv, &major_stride_bytes);
    uint64_t minor = open_items(o, &spirv, &minor_stride_bytes);
    if (type->count != row->count) {
        by_columns = major != type->count;
    }
    if (major != (by_columns ? row->count : type->count) ||
        minor != (by_columns ? type->count : row->count)) {
        return disagree(o, type);
    }
    type->stride_bytes = by_columns ? minor_stride_bytes : major_stride_bytes;
    row->stride_bytes = by_columns ? major_stride_bytes : minor_stride_bytes;
    return follow(o, element_of(row), spirv);
}

static bool follow_matrix(vkml_offsets *o, vkml_type *type, spirv_type spirv)
{
    bool followed = spirv.id->opcode == SpvOpTypeMatrix ? follow_true_matrix(o, type, spirv)
                                                        : follow_stored_matrix(o, type, spirv);
    element_of(type)->size_bytes = extent_of(type->element);
    return followed;
}

static bool follow_array(vkml_offsets *o, vkml_type *type, spirv_type spirv)
{
    if (!is_array(spirv.id)) {
        return disagree(o, type);
    }
    /* Reflection does not know a length that a specialization constant sets. */
    uint64_t count = open_items(o, &spirv, &type->stride_bytes);
    type->count = count == UNBOUNDED_LENGTH ? 0 : count;
    return follow(o, element_of(type), spirv);
}

static bool follow_pointer(vkml_offsets *o, vkml_type *type, const vkml_spirv_id *id)
{
    if (id->opcode != SpvOpTypePointer || !type->element) {
        return id->size_bytes == type->size_bytes || disagree(o, type);
    }
    VKML_EACH(const vkml_type *const, visited, &o->pointers) {
        if (*visited == type) {
            return true;
        }
    }
    spirv_type target = {.id = vkml_spirv_operand(o->module, id, 3), .wrapper = ""};
    if (!VKML_APPEND(o->arena, &o->pointers, type, o->err) ||
        !follow(o, element_of(type), target)) {
        return false;
    }
    type->stride_bytes = id->stride_bytes ? id->stride_bytes : type->stride_bytes;
    fit(element_of(type), type->stride_bytes);
    return true;
}

static bool has_data(const vkml_type *type)
{
    return type->size_bytes != 0 || (type->kind == VKML_TYPE_ARRAY && has_data(type->element));
}

static bool is_resource(const vkml_type *type)
{
    return type->kind == VKML_TYPE_ARRAY ? is_resource(type->element)
                                         : type->kind >= VKML_TYPE_BLOCK && !type->size_bytes;
}

/* Whether the member at `index` has the field's name, in which the SPIR-V puts no namespace. */
static bool is_named(const vkml_spirv_id *id, size_t index, const vkml_field *field)
{
    const char *name = index < id->members.count ? id->members.items[index].name : NULL;
    const char *dot = strrchr(field->name, '.');
    return name && !is_resource(field->type) && strcmp(name, dot ? dot + 1 : field->name) == 0;
}

/* A field of no known size may lack a member: Slang drops an array whose length comes to 0. */
static bool names_agree(const vkml_spirv_id *id, const vkml_type *type)
{
    size_t next = 0;
    VKML_EACH(const vkml_field, field, &type->fields) {
        if (is_named(id, next, field)) {
            next++;
        } else if (field->type->size_bytes) {
            return false;
        }
    }
    return next == id->members.count;
}

/* Members go by name, or else by position, as those of a tuple and an Optional must. */
static bool follow_struct(vkml_offsets *o, vkml_type *type, const vkml_spirv_id *id)
{
    size_t data_fields = 0;
    VKML_EACH(const vkml_field, field, &type->fields) {
        data_fields += has_data(field->type);
    }
    bool by_name = names_agree(id, type);
    if (!by_name && data_fields != id->members.count) {
        bool is_wrapper = id->members.count == 1;
        return is_wrapper ? follow_struct(o, type, member_of(o, id, 0).id) : disagree(o, type);
    }
    size_t next = 0;
    VKML_EACH(vkml_field, field, &type->fields) {
        if (by_name ? !is_named(id, next, field) : !has_data(field->type)) {
            continue;
        }
        spirv_type member = member_of(o, id, next++);
        if (member.member.has_offset) {
            field->offset_bytes = member.member.offset_bytes;
        }
        if (!follow(o, (vkml_type *)field->type, member)) {
            return false;
        }
    }
    return true;
}

static bool follow(vkml_offsets *o, vkml_type *type, spirv_type spirv)
{
    switch (type->kind) {
    case VKML_TYPE_SCALAR:
        return follow_scalar(o, type, unwrap(o, spirv).id);
    case VKML_TYPE_VECTOR:
        return follow_vector(o, type, unwrap(o, spirv));
    case VKML_TYPE_MATRIX:
        return follow_matrix(o, type, unwrap(o, spirv));
    case VKML_TYPE_ARRAY:
        return follow_array(o, type, unwrap(o, spirv));
    case VKML_TYPE_POINTER:
        return follow_pointer(o, type, unwrap(o, spirv).id);
    case VKML_TYPE_STRUCT:
        return follow_struct(o, type, spirv.id);
    default:
        return true;
    }
}

bool vkml_offsets_of_block(vkml_offsets *offsets, vkml_type *block, const vkml_spirv_id *spirv)
{
    if (!follow(offsets, element_of(block), (spirv_type){.id = spirv, .wrapper = ""})) {
        return false;
    }
    fit(element_of(block), UINT64_MAX);
    return true;
}

bool vkml_offsets_of_buffer(vkml_offsets *offsets, vkml_type *buffer, const vkml_spirv_id *spirv)
{
    spirv_type items = unwrap(offsets, (spirv_type){.id = spirv, .wrapper = ""});
    if (items.id->opcode != SpvOpTypeRuntimeArray) {
        return disagree(offsets, buffer);
    }
    buffer->stride_bytes = items.id->stride_bytes;
    if (!follow(offsets, element_of(buffer), inner(offsets, items))) {
        return false;
    }
    fit(element_of(buffer), buffer->stride_bytes);
    return true;
}
