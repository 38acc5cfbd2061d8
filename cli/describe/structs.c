/* C structs whose members lie where a kernel has them. */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "cli/describe/describe.h"

/* The keywords of C and C++, and the macros that compilers and the standard headers define. */
static const char reserved[] =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char class co_await"
    " co_return co_yield compl complex concept const const_cast consteval constexpr constinit"
    " continue decltype default delete do double dynamic_cast else enum errno explicit export"
    " extern false float for friend goto I i386 if imaginary inline int linux long mutable"
    " namespace new noexcept noreturn not not_eq NULL nullptr operator or or_eq private protected"
    " public register reinterpret_cast requires restrict return short signed sizeof static"
    " static_assert static_cast stderr stdin stdout struct switch template this thread_local throw"
    " true try typedef typeid typename typeof typeof_unqual union unix unsigned using virtual void"
    " volatile while xor xor_eq ";

/* How a value is declared: `base name dimensions`. */
typedef struct {
    const char *base, *dimensions;
    uint64_t size_bytes, alignment_bytes;
} declaration;

static bool declare(vkml_c_structs *s, const vkml_type *type, declaration *result);
static bool define(vkml_c_structs *s, const vkml_type *type, const char *wanted,
                   uint64_t size_bytes, declaration *result);

void vkml_c_comment_text(vkml_text *text, const char *content)
{
    for (const char *c = content; *c; c++) {
        bool is_safe = !iscntrl((unsigned char)*c) && *c != '/' && *c != '\\';
        vkml_text_append(text, is_safe ? c : "_", 1);
    }
}

void vkml_c_string(vkml_text *text, const char *content)
{
    vkml_text_printf(text, "\"");
    for (const unsigned char *c = (const unsigned char *)content; *c; c++) {
        bool is_safe = isprint(*c) && !strchr("\"\\?", *c);
        vkml_text_printf(text, is_safe ? "%c" : "\\%03o", *c);
    }
    vkml_text_printf(text, "\"");
}

static bool is_reserved(const char *name)
{
    size_t length = strlen(name);
    for (const char *at = strstr(reserved, name); length && at; at = strstr(at + 1, name)) {
        if (at[-1] == ' ' && at[length] == ' ') {
            return true;
        }
    }
    static const char *const endings[] = {"_t", "_MAX", "_MIN"}; /* of <stdint.h> */
    for (size_t i = 0; i < VKML_COUNT(endings); i++) {
        size_t ending = strlen(endings[i]);
        if (length > ending && strcmp(name + length - ending, endings[i]) == 0) {
            return true;
        }
    }
    return name[0] == '_' && (name[1] == '_' || isupper((unsigned char)name[1]));
}

/* C has no type for the narrow floats, which are declared as their bits. */
static const char *scalar_name(vkml_c_structs *s, const vkml_type *type)
{
    const vkml_dtype_info *info = vkml_dtype_about(type->dtype);
    if (type->dtype == VKML_F32 || type->dtype == VKML_F64) {
        return info->slang_name;
    }
    return vkml_format(s->text->arena, s->err, "%sint%" PRIu64 "_t",
                       info->is_signed && !info->is_float ? "" : "u", type->size_bytes * 8);
}

static bool repeat(vkml_c_structs *s, declaration *item, uint64_t count)
{
    item->dimensions =
        vkml_format(s->text->arena, s->err, "[%" PRIu64 "]%s", count, item->dimensions);
    item->size_bytes *= count;
    return item->dimensions != NULL;
}

static bool declare_bytes(vkml_c_structs *s, uint64_t size_bytes, declaration *result)
{
    *result = (declaration){"uint8_t", "", 1, 1};
    return repeat(s, result, size_bytes);
}

/* Padding between rows or columns shows as a longer last dimension. */
static bool declare_matrix(vkml_c_structs *s, const vkml_type *type, declaration *result)
{
    const vkml_type *row = type->element;
    bool by_columns = vkml_type_is_by_columns(type);
    uint64_t major_stride_bytes = by_columns ? row->stride_bytes : type->stride_bytes;
    uint64_t minor = vkml_max(major_stride_bytes / row->element->size_bytes,
                              by_columns ? type->count : row->count);
    return declare(s, row->element, result) && repeat(s, result, minor) &&
           repeat(s, result, by_columns ? row->count : type->count);
}

/* An item that is smaller than the stride goes into a struct, as `value`. */
static bool declare_items(vkml_c_structs *s, const vkml_type *type, declaration *result)
{
    const vkml_type *item = type->element;
    vkml_field value = {.name = "value", .type = item};
    vkml_type wrapper = {.kind = VKML_TYPE_STRUCT, .fields = {&value, 1, 1}};
    if (item->kind == VKML_TYPE_STRUCT) {
        return define(s, item, item->name, type->stride_bytes, result) &&
               repeat(s, result, type->count);
    }
    if (!declare(s, item, result)) {
        return false;
    }
    if (result->size_bytes != type->stride_bytes) {
        const char *name = vkml_format(s->text->arena, s->err, "padded_%s", item->name);
        if (!name || !define(s, &wrapper, name, type->stride_bytes, result)) {
            return false;
        }
    }
    return repeat(s, result, type->count);
}

static bool declare(vkml_c_structs *s, const vkml_type *type, declaration *result)
{
    switch (type->kind) {
    case VKML_TYPE_SCALAR:
        *result = (declaration){scalar_name(s, type), "", type->size_bytes, type->size_bytes};
        return result->base != NULL;
    case VKML_TYPE_POINTER:
        *result = (declaration){"uint64_t", "", 8, 8};
        return true;
    case VKML_TYPE_HANDLE:
        *result = (declaration){"uint32_t", "[2]", 8, 4};
        return true;
    case VKML_TYPE_MATRIX:
        return declare_matrix(s, type, result);
    case VKML_TYPE_VECTOR:
    case VKML_TYPE_ARRAY:
        return declare_items(s, type, result);
    case VKML_TYPE_STRUCT:
        return define(s, type, type->name, type->size_bytes, result);
    default:
        return declare_bytes(s, type->size_bytes, result);
    }
}

/* A struct being written. */
typedef struct {
    vkml_text body;
    vkml_strings names;
    VKML_LIST(vkml_field) members; /* under their C names */
    uint64_t end_bytes, alignment_bytes;
    bool is_packed;
} draft;

static bool pad(vkml_c_structs *s, draft *d, uint64_t to_bytes)
{
    if (to_bytes <= d->end_bytes) {
        return true;
    }
    const char *wanted = vkml_format(d->body.arena, s->err, "padding_at_%" PRIu64, d->end_bytes);
    const char *name = wanted ? vkml_unique_name(d->body.arena, &d->names, wanted, s->err) : NULL;
    if (name) {
        vkml_text_printf(&d->body, "    uint8_t %s[%" PRIu64 "];\n", name, to_bytes - d->end_bytes);
    }
    d->end_bytes = to_bytes;
    return name != NULL;
}

static const char *member_name(vkml_c_structs *s, draft *d, const char *name)
{
    const char *wanted =
        vkml_format(d->body.arena, s->err, "%s%s", name, is_reserved(name) ? "_" : "");
    return wanted ? vkml_unique_name(d->body.arena, &d->names, wanted, s->err) : NULL;
}

/* Some layouts start a field in the padding of an array's last item. C cannot, so that array is
 * declared as bytes. */
static bool add_member(vkml_c_structs *s, draft *d, const vkml_field *field, uint64_t limit_bytes)
{
    const vkml_type *type = field->type;
    declaration member;
    if (!declare(s, type, &member) || !pad(s, d, field->offset_bytes) ||
        (member.size_bytes > limit_bytes - field->offset_bytes &&
         !declare_bytes(s, limit_bytes - field->offset_bytes, &member))) {
        return false;
    }
    vkml_field named = {member_name(s, d, field->name), type, field->offset_bytes};
    if (!named.name || !VKML_APPEND(d->body.arena, &d->members, named, s->err)) {
        return false;
    }
    vkml_text_printf(&d->body, "    %s %s%s;", member.base, named.name, member.dimensions);
    bool is_evident = type->kind == VKML_TYPE_STRUCT || strcmp(member.base, type->name) == 0 ||
                      strcmp(type->name, "int") == 0 || strcmp(type->name, "uint") == 0;
    if (!is_evident) {
        vkml_text_printf(&d->body, " /* ");
        vkml_c_comment_text(&d->body, type->name);
        vkml_text_printf(&d->body, "%s */", vkml_type_is_by_columns(type) ? ", by columns" : "");
    }
    vkml_text_printf(&d->body, "\n");
    d->end_bytes += member.size_bytes;
    d->is_packed |= field->offset_bytes % member.alignment_bytes != 0;
    d->alignment_bytes = vkml_max(d->alignment_bytes, member.alignment_bytes);
    return true;
}

/* The field with data that lies first from `from_bytes` on; packoffset can reorder them. */
static const vkml_field *next_field(const vkml_type *type, uint64_t from_bytes)
{
    const vkml_field *next = NULL;
    VKML_EACH(const vkml_field, field, &type->fields) {
        if (field->type->size_bytes && field->offset_bytes >= from_bytes &&
            (!next || field->offset_bytes < next->offset_bytes)) {
            next = field;
        }
    }
    return next;
}

static void write_definition(vkml_text *text, const draft *d, const char *name)
{
    vkml_text_printf(text, "\n%stypedef struct %s {\n%s} %s;\n%s",
                     d->is_packed ? "#pragma pack(push, 1)\n" : "", name, d->body.data, name,
                     d->is_packed ? "#pragma pack(pop)\n" : "");
    vkml_text_printf(text, "static_assert(sizeof(%s) == %" PRIu64 ", \"the kernel's size\");\n",
                     name, d->end_bytes);
    VKML_EACH(const vkml_field, member, &d->members) {
        vkml_text_printf(
            text, "static_assert(offsetof(%s, %s) == %" PRIu64 ", \"the kernel's offset\");\n",
            name, member->name, member->offset_bytes);
    }
}

static const char *publish(vkml_c_structs *s, draft *d, const char *wanted)
{
    vkml_arena *arena = s->text->arena;
    vkml_c_struct made = {.wanted = vkml_format(arena, s->err, "%s_%s", s->prefix, wanted),
                          .body = vkml_text_finish(&d->body, s->err)};
    if (!made.wanted || !made.body) {
        return NULL;
    }
    VKML_EACH(const vkml_c_struct, known, &s->defined) {
        if (strcmp(known->wanted, made.wanted) == 0 && strcmp(known->body, made.body) == 0) {
            return known->name;
        }
    }
    made.name = vkml_unique_name(arena, s->symbols, made.wanted, s->err);
    if (!made.name || !VKML_APPEND(arena, &s->defined, made, s->err)) {
        return NULL;
    }
    write_definition(s->text, d, made.name);
    return made.name;
}

static bool define(vkml_c_structs *s, const vkml_type *type, const char *wanted,
                   uint64_t size_bytes, declaration *result)
{
    draft d = {.body.arena = s->text->arena, .alignment_bytes = 1};
    for (const vkml_field *field = next_field(type, 0); field;) {
        const vkml_field *next = next_field(type, field->offset_bytes + 1);
        if (!add_member(s, &d, field, next ? next->offset_bytes : size_bytes)) {
            return false;
        }
        field = next;
    }
    if (!pad(s, &d, size_bytes)) {
        return false;
    }
    d.is_packed |= d.end_bytes % d.alignment_bytes != 0;
    *result =
        (declaration){publish(s, &d, wanted), "", d.end_bytes, d.is_packed ? 1 : d.alignment_bytes};
    return result->base != NULL;
}

bool vkml_c_define(vkml_c_structs *structs, const vkml_type *type, const char *name,
                   uint64_t size_bytes)
{
    declaration unused;
    return !next_field(type, 0) || define(structs, type, name, size_bytes, &unused);
}
