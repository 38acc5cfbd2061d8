/* Safetensors files: the length of a JSON header, that header, and then the tensors' bytes.
 * A large model is several of them, and a JSON file that says which holds each tensor. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/tensor/format.h"

#define METADATA "__metadata__"

enum {
    MAX_HEADER_BYTES = 100000000, /* the format's own limit */
    ALIGNMENT = 8
};

static const char *const type_names[VKML_DTYPE_COUNT] = {
    [VKML_F16] = "F16",        [VKML_BF16] = "BF16",      [VKML_F32] = "F32",   [VKML_F64] = "F64",
    [VKML_F8E4M3] = "F8_E4M3", [VKML_F8E5M2] = "F8_E5M2", [VKML_I8] = "I8",     [VKML_I16] = "I16",
    [VKML_I32] = "I32",        [VKML_I64] = "I64",        [VKML_U8] = "U8",     [VKML_U16] = "U16",
    [VKML_U32] = "U32",        [VKML_U64] = "U64",        [VKML_BOOL] = "BOOL",
};

/* A tensor in the file's own terms, so that one of a type or rank unknown here can be kept. */
typedef struct {
    const char *type_name;
    size_t rank;
    const uint64_t *dims;
} tensor_type;

static bool is_array_of_counts(const vkml_json *array)
{
    VKML_JSON_EACH(item, array) {
        if (item->kind != VKML_JSON_NUMBER || !item->number.exact || item->number.real < 0) {
            return false;
        }
    }
    return array && array->kind == VKML_JSON_ARRAY;
}

static bool read_entry(vkml_arena *arena, const vkml_json *member, vkml_bytes data,
                       vkml_tensor_index *index, vkml_error *err)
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
    tensor_type *detail = VKML_NEW(arena, tensor_type, 1, err);
    uint64_t *dims = VKML_NEW(arena, uint64_t, shape->count, err);
    if (!detail || !dims) {
        return false;
    }
    for (size_t i = 0; i < shape->count; i++) {
        dims[i] = shape->items[i].number.magnitude;
    }
    *detail = (tensor_type){type->string, shape->count, dims};
    vkml_tensor_entry entry = {
        member->key, {(const char *)data.data + begin, end - begin}, .detail = detail};
    return vkml_index_add(arena, index, entry, err);
}

/* `metadata` is left alone if there is none. */
static bool read_header(vkml_arena *arena, vkml_bytes file, vkml_tensor_index *index,
                        const vkml_json **metadata, vkml_error *err)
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
            *metadata = member->kind == VKML_JSON_OBJECT ? member : NULL;
        } else if (!read_entry(arena, member, data, index, err)) {
            return false;
        }
    }
    return root != NULL;
}

static bool read_index(vkml_arena *arena, vkml_bytes file, vkml_tensor_index *index,
                       vkml_error *err)
{
    const vkml_json *metadata = NULL;
    return read_header(arena, file, index, &metadata, err);
}

static bool decode(vkml_arena *arena, const vkml_tensor_entry *entry, vkml_dtype dtype,
                   vkml_tensor *tensor, vkml_error *err)
{
    (void)arena, (void)dtype;
    const tensor_type *type = entry->detail;
    *tensor = (vkml_tensor){.data = entry->bytes.data};
    for (vkml_dtype each = VKML_DTYPE_NONE + 1; each < VKML_DTYPE_COUNT; each++) {
        tensor->dtype = strcmp(type_names[each], type->type_name) == 0 ? each : tensor->dtype;
    }
    if (tensor->dtype == VKML_DTYPE_NONE) {
        return vkml_format_fail(err, "tensor '%s' has the type %s, which no kernel can take",
                                entry->name, type->type_name);
    }
    for (size_t i = 0; i < type->rank; i++) {
        if (!vkml_shape_add_axis(&tensor->shape, vkml_number_from_uint(type->dims[i]), err)) {
            return false;
        }
    }
    return vkml_tensor_check_size(tensor, err) &&
           (vkml_tensor_size_bytes(tensor) == entry->bytes.size_bytes ||
            vkml_format_fail(err, "the header is damaged: tensor '%s' has %zu bytes for %s of %s",
                             entry->name, entry->bytes.size_bytes,
                             vkml_shape_format(&tensor->shape).text, type->type_name));
}

static bool add_tensor(vkml_arena *arena, vkml_tensor_index *index, const vkml_named_tensor *named,
                       vkml_error *err)
{
    if (strcmp(named->name, METADATA) == 0) {
        return vkml_format_fail(err, "the format reserves the name '%s'", named->name);
    }
    const vkml_tensor *tensor = &named->tensor;
    tensor_type type = {type_names[tensor->dtype == VKML_DTYPE_NONE ? VKML_U8 : tensor->dtype],
                        tensor->shape.rank, tensor->shape.dims};
    vkml_tensor_entry entry = {named->name,
                               {tensor->data, vkml_tensor_size_bytes(tensor)},
                               .detail = vkml_arena_copy(arena, &type, sizeof type, err)};
    return entry.detail && vkml_index_add(arena, index, entry, err);
}

/* The format allows no gaps, so tensors stay aligned only if those of rounder sizes come first. */
static int by_alignment_then_name(const void *a, const void *b)
{
    const vkml_tensor_entry *first = a, *second = b;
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

static void print_entry(vkml_text *text, const vkml_tensor_entry *entry, uint64_t offset)
{
    const tensor_type *type = entry->detail;
    vkml_json_quote(text, entry->name);
    vkml_text_printf(text, ":{\"dtype\":");
    vkml_json_quote(text, type->type_name);
    vkml_text_printf(text, ",\"shape\":[");
    for (size_t i = 0; i < type->rank; i++) {
        vkml_text_printf(text, "%s%" PRIu64, i ? "," : "", type->dims[i]);
    }
    vkml_text_printf(text, "],\"data_offsets\":[%" PRIu64 ",%" PRIu64 "]}", offset,
                     offset + entry->bytes.size_bytes);
}

static bool add_header(vkml_arena *arena, const vkml_tensor_index *index, const vkml_json *metadata,
                       vkml_encoding *encoding, vkml_error *err)
{
    vkml_text text = {.arena = arena};
    vkml_text_printf(&text, "{");
    if (metadata) {
        print_metadata(&text, metadata);
    }
    uint64_t offset = 0;
    VKML_EACH(const vkml_tensor_entry, entry, &index->entries) {
        vkml_text_printf(&text, "%s", text.length > 1 ? "," : "");
        print_entry(&text, entry, offset);
        offset += entry->bytes.size_bytes;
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
    vkml_tensor_index old = {0}, all = {0};
    const vkml_json *metadata = NULL;
    bool ok = !encoding->old_file.size_bytes ||
              read_header(arena, encoding->old_file, &old, &metadata, err);
    for (size_t i = 0; ok && i < encoding->count; i++) {
        ok = add_tensor(arena, &all, &encoding->tensors[i], err);
    }
    VKML_EACH(const vkml_tensor_entry, entry, &old.entries) {
        ok = ok && (vkml_map_get(&all.numbers, entry->name, strlen(entry->name)) ||
                    vkml_index_add(arena, &all, *entry, err));
    }
    if (ok && all.entries.count) {
        qsort(all.entries.items, all.entries.count, sizeof(vkml_tensor_entry),
              by_alignment_then_name);
    }
    ok = ok && add_header(arena, &all, metadata, encoding, err);
    VKML_EACH(const vkml_tensor_entry, entry, &all.entries) {
        ok = ok &&
             vkml_encoding_add(arena, encoding, entry->bytes.data, entry->bytes.size_bytes, err);
    }
    return ok;
}

const vkml_tensor_format vkml_safetensors_format = {".safetensors", .read_index = read_index,
                                                    .decode = decode, .encode = encode};

/* ---- The index of a sharded model */

static bool read_weight_map(vkml_arena *arena, vkml_bytes file, vkml_tensor_index *index,
                            vkml_error *err)
{
    const char *text = vkml_text_of(arena, file, err);
    const vkml_json *root = text ? vkml_json_parse(arena, text, "index", err) : NULL;
    if (!root) {
        return false;
    }
    const vkml_json *map = vkml_json_get(root, "weight_map");
    if (!map || map->kind != VKML_JSON_OBJECT) {
        return vkml_format_fail(err, "not the index of a sharded model: it has no \"weight_map\"");
    }
    VKML_JSON_EACH(member, map) {
        if (member->kind != VKML_JSON_STRING ||
            !vkml_path_has_extension(member->string, vkml_safetensors_format.extension)) {
            return vkml_format_fail(err, "the shard of tensor '%s' is not a .safetensors file",
                                    member->key);
        }
        vkml_tensor_entry entry = {member->key, .shard = member->string};
        if (!vkml_index_add(arena, index, entry, err)) {
            return false;
        }
    }
    return true;
}

/* The whole name may be model.safetensors.index.json or model.safetensors.index.fp16.json. */
const vkml_tensor_format vkml_shards_format = {".json", .read_index = read_weight_map};
