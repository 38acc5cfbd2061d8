/* Tensors in files: picks the format, and does what all formats share. */
#include "base/tensor/format.h"

bool vkml_encoding_add(vkml_arena *arena, vkml_encoding *encoding, const void *data,
                       size_t size_bytes, vkml_error *err)
{
    vkml_bytes piece = {data, size_bytes};
    return VKML_APPEND(arena, &encoding->pieces, piece, err);
}

static bool decode_raw(vkml_arena *arena, const vkml_decoding *from, vkml_tensor *tensor,
                       vkml_error *err)
{
    (void)arena;
    *tensor = (vkml_tensor){.shape = {1, {from->file.size_bytes}}, .data = from->file.data};
    return vkml_tensor_check_size(tensor, err);
}

static bool encode_raw(vkml_arena *arena, vkml_encoding *encoding, vkml_error *err)
{
    const vkml_tensor *tensor = &encoding->tensors[0].tensor;
    return vkml_encoding_add(arena, encoding, tensor->data, vkml_tensor_size_bytes(tensor), err);
}

static const vkml_tensor_format raw_format = {".bin", .decode = decode_raw, .encode = encode_raw};

static const vkml_tensor_format *const formats[] = {
    &vkml_npy_format, &vkml_safetensors_format, &vkml_png_format, &raw_format, &vkml_curve_format};

static const vkml_tensor_format *format_of(const char *path, vkml_error *err)
{
    for (size_t i = 0; i < VKML_COUNT(formats); i++) {
        if (vkml_path_has_extension(path, formats[i]->extension)) {
            return formats[i];
        }
    }
    vkml_error_set(err, VKML_ERR_INPUT, (vkml_loc){.path = path},
                   "the name of a data file must end in one of");
    for (size_t i = 0; i < VKML_COUNT(formats); i++) {
        vkml_error_append(err, " %s", formats[i]->extension);
    }
    return NULL;
}

static bool fail_in(const char *path, vkml_error *err)
{
    vkml_error_move(err, (vkml_loc){.path = path});
    return false;
}

struct vkml_tensor_file {
    const char *path;
    const vkml_tensor_format *format;
    vkml_bytes bytes;
    const void *index;
};

const vkml_tensor_file *vkml_tensor_open(vkml_arena *arena, const char *path, vkml_error *err)
{
    vkml_tensor_file file = {vkml_format(arena, err, "%s", path), .format = format_of(path, err)};
    if (!file.path || !file.format || !vkml_file_map(arena, path, &file.bytes, err)) {
        return NULL;
    }
    if (file.format->read_index &&
        !(file.index = file.format->read_index(arena, file.bytes, err))) {
        fail_in(path, err);
        return NULL;
    }
    return vkml_arena_copy(arena, &file, sizeof file, err);
}

bool vkml_tensor_read(vkml_arena *arena, const vkml_tensor_file *file, const char *name,
                      vkml_dtype dtype, vkml_tensor *tensor, vkml_error *err)
{
    if (name && !file->index) {
        return vkml_fail(err, VKML_ERR_INPUT, (vkml_loc){.path = file->path},
                         "a %s file has no named tensors, so it has no '%s'",
                         file->format->extension, name);
    }
    vkml_decoding from = {file->bytes, name, dtype, file->index};
    return (file->format->decode(arena, &from, tensor, err) &&
            vkml_tensor_convert(arena, tensor, dtype, err)) ||
           fail_in(file->path, err);
}

bool vkml_tensor_path_holds_several(const char *path)
{
    vkml_error ignored;
    const vkml_tensor_format *format = format_of(path, &ignored);
    return format && format->read_index;
}

bool vkml_tensor_can_save(const char *path, const vkml_tensor *tensor, vkml_error *err)
{
    const vkml_tensor_format *format = format_of(path, err);
    return format && (!format->can_encode || format->can_encode(tensor, err) || fail_in(path, err));
}

/* The lock keeps two processes that each replace a tensor from undoing one another. */
static bool open_old_file(vkml_arena *arena, const char *path, vkml_bytes *old_file,
                          vkml_error *err)
{
    return vkml_file_lock(arena, path, err) &&
           (!vkml_file_exists(path) || vkml_file_map(arena, path, old_file, err));
}

bool vkml_tensor_save(const char *path, const vkml_named_tensor *tensors, size_t count,
                      bool keep_others, vkml_error *err)
{
    const vkml_tensor_format *format = format_of(path, err);
    if (!format) {
        return false;
    }
    if (!format->read_index && count != 1) {
        return vkml_fail(err, VKML_ERR_INPUT, (vkml_loc){.path = path},
                         "a %s file holds one tensor, not %zu; a .safetensors file holds several",
                         format->extension, count);
    }
    if (count && !vkml_tensor_can_save(path, &tensors[0].tensor, err)) {
        return false;
    }
    vkml_arena arena = {0};
    vkml_encoding encoding = {.tensors = tensors, .count = count};
    bool merges = keep_others && format->read_index;
    bool ok = (!merges || open_old_file(&arena, path, &encoding.old_file, err)) &&
              (format->encode(&arena, &encoding, err) || fail_in(path, err)) &&
              vkml_file_write(path, encoding.pieces.items, encoding.pieces.count, err);
    vkml_arena_release(&arena);
    return ok;
}
