/* Safetensors files: the length of a JSON header, that header, and then the tensors' bytes. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/map.h"
#include "base/tensor/format.h"

#define METADATA "__metadata__"

enum {
    MAX_HEADER_BYTES = 100000000, /* the format's own limit */
    ALIGNMENT = 8,
    MOST_LISTED = 12
};

static const char *const type_names[VKML_DTYPE_COUNT] = {
    [VKML_F16] = "F16",        [VKML_BF16] = "BF16",      [VKML_F32] = "F32",   [VKML_F64] = "F64",
    [VKML_F8E4M3] = "F8_E4M3", [VKML_F8E5M2] = "F8_E5M2", [VKML_I8] = "I8",     [VKML_I16] = "I16",
    [VKML_I32] = "I32",        [VKML_I64] = "I64",        [VKML_U8] = "U8",     [VKML_U16] = "U16",
    [VKML_U32] = "U32",        [VKML_U64] = "U64",        [VKML_BOOL] = "BOOL",
};

/* A tensor in the file's own terms, so that one of a type or rank unknown here can be kept. */
typedef struct {
    const char *name, *type_name;
    const vkml_json *old_shape; /* if it was read */
    const vkml_shape *new_shape;
    vkml_bytes bytes;
} entry;

typedef struct {
    const vkml_json *metadata;
    VKML_LIST(entry) entries;
    vkml_map numbers; /* of the entries by name, counted from 1 */
} contents;

/* A new entry is zeroed. */
static entry *entry_for(vkml_arena *arena, contents *c, const char *name, vkml_error *err)
{
    size_t *number = vkml_map_make(arena, &c->numbers, name, strlen(name), sizeof *number, err);
    if (!number || (!*number && !VKML_PUSH(arena, &c->entries, err))) {
        return NULL;
    }
    *number = *number ? *number : c->entries.count;
    return &c->entries.items[*number - 1];
}

static bool is_array_of_counts(const vkml_json *array)
{
    VKML_JSON_EACH(item, array) {
        if (item->kind != VKML_JSON_NUMBER || !item->number.exact || item->number.real < 0) {
            return false;
        }
    }
    return array && array->kind == VKML_JSON_ARRAY;
}

static bool read_entry(const vkml_json *member, vkml_bytes data, entry *e, vkml_error *err)
{
    const vkml_json *type = vkml_json_get(member, "dtype");
    const vkml_json *shape = vkml_json_get(member, "shape");
    const vkml_json *offsets = vkml_json_get(member, "data_offsets");
    if (!type || type->kind != VKML_JSON_STRING || !is_array_of_counts(shape) ||
        !is_array_of_counts(offsets) || offsets->count != 2) {
        return vkml_format_fail(err,
                                "the header is damaged: tensor '%s' lacks a valid dtype, "
                                "shape or data_offsets",
                                member->key);
    }
    uint64_t begin = offsets->items[0].number.magnitude, end = offsets->items[1].number.magnitude;
    if (begin > end || end > data.size_bytes) {
        return vkml_format_fail(
            err,
            "the file is damaged or cut short: tensor '%s' claims bytes %" PRIu64 " to %" PRIu64
            " of %zu",
            member->key, begin, end, data.size_bytes);
    }
    *e = (entry){
        member->key, type->string, shape, NULL, {(const char *)data.data + begin, end - begin}};
    return true;
}

static bool read_contents(vkml_arena *arena, vkml_bytes file, contents *c, vkml_error *err)
{
    const char *bytes = file.data;
    uint64_t length = 0;
    if (file.size_bytes <= sizeof length || bytes[sizeof length] != '{') {
        return vkml_format_fail(err, "not a safetensors file: it does not start with a header");
    }
    memcpy(&length, bytes, sizeof length);
    if (length > file.size_bytes - sizeof length || length > MAX_HEADER_BYTES) {
        return vkml_format_fail(err, "the header claims %" PRIu64 " bytes, more than %s", length,
                                length > MAX_HEADER_BYTES ? "the limit" : "the file has");
    }
    const char *text = vkml_arena_copy(arena, bytes + sizeof length, length, err);
    const vkml_json *root = text ? vkml_json_parse(arena, text, "header", err) : NULL;
    vkml_bytes data = {bytes + sizeof length + length, file.size_bytes - sizeof length - length};
    VKML_JSON_EACH(member, root) {
        if (strcmp(member->key, METADATA) == 0) {
            c->metadata = member->kind == VKML_JSON_OBJECT ? member : NULL;
            continue;
        }
        entry *e = entry_for(arena, c, member->key, err);
        if (!e || !read_entry(member, data, e, err)) {
            return false;
        }
    }
    return root != NULL;
}

static void append_names(const contents *c, vkml_error *err)
{
    for (size_t i = 0; i < vkml_min(c->entries.count, MOST_LISTED); i++) {
        vkml_error_append(err, "%s '%s'", i ? "," : "; it has", c->entries.items[i].name);
    }
    if (c->entries.count > MOST_LISTED) {
        vkml_error_append(err, " and %zu more", c->entries.count - MOST_LISTED);
    }
}

static const entry *only_entry(const contents *c, vkml_error *err)
{
    if (c->entries.count == 1) {
        return c->entries.items;
    }
    vkml_error_set(err, VKML_ERR_INPUT, VKML_NOWHERE,
                   "the file holds %zu tensors, so \"tensor\" must name one", c->entries.count);
    append_names(c, err);
    return NULL;
}

static const entry *named_entry(const contents *c, const char *name, vkml_error *err)
{
    const size_t *number = vkml_map_get(&c->numbers, name, strlen(name));
    if (number) {
        return &c->entries.items[*number - 1];
    }
    vkml_suggestion suggestion = {.wrong = name};
    VKML_EACH(const entry, e, &c->entries) {
        vkml_suggestion_offer(&suggestion, e->name);
    }
    vkml_error_set(err, VKML_ERR_INPUT, VKML_NOWHERE, "the file has no tensor '%s'", name);
    vkml_suggestion_append(&suggestion, err);
    if (!suggestion.nearest) {
        append_names(c, err);
    }
    return NULL;
}

static bool tensor_of(const entry *e, vkml_tensor *tensor, vkml_error *err)
{
    *tensor = (vkml_tensor){.data = e->bytes.data};
    for (vkml_dtype dtype = VKML_DTYPE_NONE + 1; dtype < VKML_DTYPE_COUNT; dtype++) {
        tensor->dtype = strcmp(type_names[dtype], e->type_name) == 0 ? dtype : tensor->dtype;
    }
    if (tensor->dtype == VKML_DTYPE_NONE) {
        return vkml_format_fail(err, "tensor '%s' has the type %s, which no kernel can take",
                                e->name, e->type_name);
    }
    VKML_JSON_EACH(length, e->old_shape) {
        if (!vkml_shape_add_axis(&tensor->shape, length->number, err)) {
            return false;
        }
    }
    return vkml_tensor_check_size(tensor, err) &&
           (vkml_tensor_size_bytes(tensor) == e->bytes.size_bytes ||
            vkml_format_fail(err, "the header is damaged: tensor '%s' has %zu bytes for %s of %s",
                             e->name, e->bytes.size_bytes, vkml_shape_format(&tensor->shape).text,
                             e->type_name));
}

static const void *read_index(vkml_arena *arena, vkml_bytes file, vkml_error *err)
{
    contents *c = VKML_NEW(arena, contents, 1, err);
    return c && read_contents(arena, file, c, err) ? c : NULL;
}

static bool decode(vkml_arena *arena, const vkml_decoding *from, vkml_tensor *tensor,
                   vkml_error *err)
{
    (void)arena;
    const contents *c = from->index;
    const entry *e = from->name ? named_entry(c, from->name, err) : only_entry(c, err);
    return e && tensor_of(e, tensor, err);
}

/* A tensor without a name replaces the file's only one. */
static bool put_tensor(vkml_arena *arena, contents *c, const vkml_named_tensor *named,
                       vkml_error *err)
{
    const char *name = named->name ? named->name : "tensor";
    if (!named->name && c->entries.count) {
        const entry *only = only_entry(c, err);
        if (!only) {
            return false;
        }
        name = only->name;
    }
    const vkml_tensor *tensor = &named->tensor;
    entry made = {name,
                  type_names[tensor->dtype == VKML_DTYPE_NONE ? VKML_U8 : tensor->dtype],
                  NULL,
                  &tensor->shape,
                  {tensor->data, vkml_tensor_size_bytes(tensor)}};
    if (strcmp(name, METADATA) == 0) {
        return vkml_format_fail(err, "the format reserves the name '%s'", name);
    }
    entry *e = entry_for(arena, c, name, err);
    if (!e) {
        return false;
    }
    bool is_repeat = e->new_shape != NULL;
    *e = made;
    return !is_repeat || vkml_format_fail(err, "two tensors are named '%s'", name);
}

/* The format allows no gaps, so tensors stay aligned only if those of rounder sizes come first. */
static int by_alignment_then_name(const void *a, const void *b)
{
    const entry *first = a, *second = b;
    int order = __builtin_ctzll(second->bytes.size_bytes | ALIGNMENT) -
                __builtin_ctzll(first->bytes.size_bytes | ALIGNMENT);
    return order ? order : strcmp(first->name, second->name);
}

static void print_metadata(vkml_text *text, const vkml_json *metadata)
{
    const char *separator = "";
    vkml_text_printf(text, "\"" METADATA "\":{");
    VKML_JSON_EACH(member, metadata) {
        if (member->kind == VKML_JSON_STRING) { /* the format allows nothing else */
            vkml_text_printf(text, "%s", separator);
            vkml_json_quote(text, member->key);
            vkml_text_printf(text, ":");
            vkml_json_quote(text, member->string);
            separator = ",";
        }
    }
    vkml_text_printf(text, "}");
}

static void print_entry(vkml_text *text, const entry *e, uint64_t offset)
{
    vkml_json_quote(text, e->name);
    vkml_text_printf(text, ":{\"dtype\":");
    vkml_json_quote(text, e->type_name);
    vkml_text_printf(text, ",\"shape\":[");
    for (size_t i = 0; i < (e->new_shape ? e->new_shape->rank : e->old_shape->count); i++) {
        vkml_text_printf(text, "%s%" PRIu64, i ? "," : "",
                         e->new_shape ? e->new_shape->dims[i]
                                      : e->old_shape->items[i].number.magnitude);
    }
    vkml_text_printf(text, "],\"data_offsets\":[%" PRIu64 ",%" PRIu64 "]}", offset,
                     offset + e->bytes.size_bytes);
}

static bool add_header(vkml_arena *arena, const contents *c, vkml_encoding *encoding,
                       vkml_error *err)
{
    vkml_text text = {.arena = arena};
    vkml_text_printf(&text, "{");
    if (c->metadata) {
        print_metadata(&text, c->metadata);
    }
    uint64_t offset = 0;
    VKML_EACH(const entry, e, &c->entries) {
        vkml_text_printf(&text, "%s", text.length > 1 ? "," : "");
        print_entry(&text, e, offset);
        offset += e->bytes.size_bytes;
    }
    vkml_text_printf(&text, "%-*s", (int)(ALIGNMENT - text.length % ALIGNMENT), "}");
    uint64_t length = text.length;
    const void *prefix = vkml_arena_copy(arena, &length, sizeof length, err);
    return prefix && vkml_text_finish(&text, err) &&
           vkml_encoding_add(arena, encoding, prefix, sizeof length, err) &&
           vkml_encoding_add(arena, encoding, text.data, text.length, err);
}

static bool encode(vkml_arena *arena, vkml_encoding *encoding, vkml_error *err)
{
    contents c = {0};
    bool ok = !encoding->old_file.size_bytes || read_contents(arena, encoding->old_file, &c, err);
    for (size_t i = 0; ok && i < encoding->count; i++) {
        ok = put_tensor(arena, &c, &encoding->tensors[i], err);
    }
    if (ok && c.entries.count) {
        qsort(c.entries.items, c.entries.count, sizeof(entry), by_alignment_then_name);
    }
    ok = ok && add_header(arena, &c, encoding, err);
    VKML_EACH(const entry, e, &c.entries) {
        ok = ok && vkml_encoding_add(arena, encoding, e->bytes.data, e->bytes.size_bytes, err);
    }
    return ok;
}

const vkml_tensor_format vkml_safetensors_format = {".safetensors", .read_index = read_index,
                                                    .decode = decode, .encode = encode};
