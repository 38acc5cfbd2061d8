/* Tensors in files: picks the format, and does what all formats share. */
#include <string.h>

#include "base/tensor/format.h"
#include "base/text.h"

enum {
    MOST_LISTED = 12
};

/* ---- Indexes */

bool vkml_index_add(vkml_arena *arena, vkml_tensor_index *index, vkml_tensor_entry entry,
                    vkml_error *err)
{
    size_t *number =
        vkml_map_make(arena, &index->numbers, entry.name, strlen(entry.name), sizeof *number, err);
    if (number && *number) {
        return vkml_format_fail(err, "two tensors are named '%s'", entry.name);
    }
    if (!number || !VKML_APPEND(arena, &index->entries, entry, err)) {
        return false;
    }
    *number = index->entries.count;
    return true;
}

static void append_names(const vkml_tensor_index *index, vkml_error *err)
{
    for (size_t i = 0; i < vkml_min(index->entries.count, MOST_LISTED); i++) {
        vkml_error_append(err, "%s '%s'", i ? "," : "; it has", index->entries.items[i].name);
    }
    if (index->entries.count > MOST_LISTED) {
        vkml_error_append(err, " and %zu more", index->entries.count - MOST_LISTED);
    }
}

static const vkml_tensor_entry *only_entry(const vkml_tensor_index *index, vkml_error *err)
{
    if (index->entries.count == 1) {
        return index->entries.items;
    }
    vkml_error_set(err, VKML_ERR_INPUT, VKML_NOWHERE,
                   "the file holds %zu tensors, so \"tensor\" must name one", index->entries.count);
    append_names(index, err);
    return NULL;
}

const vkml_tensor_entry *vkml_index_find(const vkml_tensor_index *index, const char *name,
                                         vkml_error *err)
{
    if (!name) {
        return only_entry(index, err);
    }
    const size_t *number = vkml_map_get(&index->numbers, name, strlen(name));
    if (number) {
        return &index->entries.items[*number - 1];
    }
    vkml_suggestion suggestion = {.wrong = name};
    VKML_EACH(const vkml_tensor_entry, entry, &index->entries) {
        vkml_suggestion_offer(&suggestion, entry->name);
    }
    vkml_error_set(err, VKML_ERR_INPUT, VKML_NOWHERE, "the file has no tensor '%s'", name);
    vkml_suggestion_append(&suggestion, err);
    if (!suggestion.nearest) {
        append_names(index, err);
    }
    return NULL;
}

/* ---- Formats */

bool vkml_encoding_add(vkml_arena *arena, vkml_encoding *encoding, const void *data,
                       size_t size_bytes, vkml_error *err)
{
    vkml_bytes piece = {data, size_bytes};
    return VKML_APPEND(arena, &encoding->pieces, piece, err);
}

static bool decode_raw(vkml_arena *arena, const vkml_tensor_entry *entry, vkml_dtype dtype,
                       vkml_tensor *tensor, vkml_error *err)
{
    (void)arena, (void)dtype;
    *tensor = (vkml_tensor){.shape = {1, {entry->bytes.size_bytes}}, .data = entry->bytes.data};
    return vkml_tensor_check_size(tensor, err);
}

static bool encode_raw(vkml_arena *arena, vkml_encoding *encoding, vkml_error *err)
{
    const vkml_tensor *tensor = &encoding->tensors[0].tensor;
    return vkml_encoding_add(arena, encoding, tensor->data, vkml_tensor_size_bytes(tensor), err);
}

static const vkml_tensor_format raw_format = {".bin", .decode = decode_raw, .encode = encode_raw};

static const vkml_tensor_format *const formats[] = {
    &vkml_npy_format, &vkml_npz_format, &vkml_safetensors_format, &vkml_shards_format,
    &vkml_png_format, &raw_format,      &vkml_curve_format};

static const vkml_tensor_format *find_format(const char *path)
{
    for (size_t i = 0; i < VKML_COUNT(formats); i++) {
        if (vkml_path_has_extension(path, formats[i]->extension)) {
            return formats[i];
        }
    }
    return NULL;
}

static const vkml_tensor_format *require_format(const char *path, vkml_error *err)
{
    const vkml_tensor_format *format = find_format(path);
    if (!format) {
        vkml_error_set(err, VKML_ERR_INPUT, (vkml_loc){.path = path},
                       "the name of a data file must end in one of");
        for (size_t i = 0; i < VKML_COUNT(formats); i++) {
            vkml_error_append(err, " %s", formats[i]->extension);
        }
    }
    return format;
}

bool vkml_tensor_path_holds_several(const char *path)
{
    const vkml_tensor_format *format = find_format(path);
    return format && format->read_index;
}

static bool fail_in(const char *path, vkml_error *err)
{
    vkml_error_move(err, (vkml_loc){.path = path});
    return false;
}

/* ---- Reading */

struct vkml_tensor_file {
    vkml_arena *arena;
    const char *path;
    const vkml_tensor_format *format;
    vkml_file_info info;
    vkml_file_mapper mapper;
    vkml_tensor_entry whole;
    vkml_tensor_index index;
    VKML_LIST(vkml_tensor_file *) shards; /* those that are open */
};

vkml_tensor_file *vkml_tensor_open(vkml_arena *arena, const char *path, vkml_file_mapper mapper,
                                   vkml_error *err)
{
    vkml_tensor_file file = {arena, vkml_format(arena, err, "%s", path), require_format(path, err),
                             .info = vkml_file_about(path), .mapper = mapper};
    if (!file.path || !file.format ||
        !(mapper.map ? mapper.map(mapper.context, arena, path, &file.whole.bytes, err)
                     : vkml_file_map(arena, path, &file.whole.bytes, err))) {
        return NULL;
    }
    if (file.format->read_index &&
        !file.format->read_index(arena, file.whole.bytes, &file.index, err)) {
        fail_in(path, err);
        return NULL;
    }
    return vkml_arena_copy(arena, &file, sizeof file, err);
}

bool vkml_tensor_file_is_current(const vkml_tensor_file *file)
{
    bool current = vkml_file_is_unchanged(file->info, vkml_file_about(file->path));
    for (size_t i = 0; current && i < file->shards.count; i++) {
        current = vkml_tensor_file_is_current(file->shards.items[i]);
    }
    return current;
}

void vkml_tensor_file_evict(const vkml_tensor_file *file)
{
    if (!file->mapper.map) {
        vkml_file_evict(file->whole.bytes);
    }
    VKML_EACH(vkml_tensor_file *const, shard, &file->shards) {
        vkml_tensor_file_evict(*shard);
    }
}

const vkml_tensor_index *vkml_tensor_file_index(const vkml_tensor_file *file)
{
    return &file->index;
}

static vkml_tensor_file *open_shard(vkml_arena *scratch, vkml_tensor_file *file, const char *name,
                                    vkml_error *err)
{
    const char *path = vkml_path_beside(scratch, file->path, name, err);
    for (size_t i = 0; path && i < file->shards.count; i++) {
        if (strcmp(file->shards.items[i]->path, path) == 0) {
            return file->shards.items[i];
        }
    }
    vkml_tensor_file *shard = path ? vkml_tensor_open(file->arena, path, file->mapper, err) : NULL;
    return shard && VKML_APPEND(file->arena, &file->shards, shard, err) ? shard : NULL;
}

bool vkml_tensor_read(vkml_arena *arena, vkml_tensor_file *file, const char *name, vkml_dtype dtype,
                      vkml_tensor *tensor, vkml_error *err)
{
    const vkml_tensor_format *format = file->format;
    if (name && !format->read_index) {
        return vkml_fail(err, VKML_ERR_INPUT, (vkml_loc){.path = file->path},
                         "a %s file has no named tensors, so it has no '%s'", format->extension,
                         name);
    }
    const vkml_tensor_entry *entry =
        format->read_index ? vkml_index_find(&file->index, name, err) : &file->whole;
    if (entry && entry->shard) {
        vkml_tensor_file *shard = open_shard(arena, file, entry->shard, err);
        return (shard && vkml_tensor_read(arena, shard, entry->name, dtype, tensor, err)) ||
               fail_in(file->path, err);
    }
    return (entry && format->decode(arena, entry, dtype, tensor, err) &&
            vkml_tensor_convert(arena, tensor, dtype, err)) ||
           fail_in(file->path, err);
}

/* ---- Writing */

bool vkml_tensor_can_save(const char *path, const vkml_tensor *tensor, vkml_error *err)
{
    const vkml_tensor_format *format = require_format(path, err);
    if (format && !format->encode) {
        return vkml_fail(err, VKML_ERR_INPUT, (vkml_loc){.path = path},
                         "a %s file can be read, but not written; name a .safetensors file",
                         format->extension);
    }
    return format && (!format->can_encode || format->can_encode(tensor, err) || fail_in(path, err));
}

/* The lock keeps two processes that each replace a tensor from undoing one another. */
static bool open_old_file(vkml_arena *arena, const char *path, vkml_bytes *old_file,
                          vkml_error *err)
{
    return vkml_file_lock(arena, path, err) &&
           (!vkml_file_about(path).size_bytes || vkml_file_map(arena, path, old_file, err));
}

bool vkml_tensor_save(const char *path, const vkml_named_tensor *tensors, size_t count,
                      vkml_error *err)
{
    if (!vkml_tensor_can_save(path, &tensors[0].tensor, err)) {
        return false;
    }
    const vkml_tensor_format *format = find_format(path);
    if (!format->read_index && count != 1) {
        return vkml_fail(err, VKML_ERR_INPUT, (vkml_loc){.path = path},
                         "a %s file holds one tensor, not %zu; a .safetensors file holds several",
                         format->extension, count);
    }
    vkml_arena arena = {0};
    vkml_encoding encoding = {.tensors = tensors, .count = count};
    bool ok = (!format->read_index || open_old_file(&arena, path, &encoding.old_file, err)) &&
              (format->encode(&arena, &encoding, err) || fail_in(path, err)) &&
              vkml_file_write(path, encoding.pieces.items, encoding.pieces.count, err);
    vkml_arena_release(&arena);
    return ok;
}
