/* The file formats behind vkml_tensor_read and vkml_tensor_save. Their errors have no place: the
 * caller adds the path. */
#ifndef VKML_BASE_TENSOR_FORMAT_H
#define VKML_BASE_TENSOR_FORMAT_H

#include "base/map.h"
#include "base/tensor/tensor.h"

#define vkml_format_fail(err, ...) vkml_fail(err, VKML_ERR_INPUT, VKML_NOWHERE, __VA_ARGS__)

/* A tensor as its file holds it. */
typedef struct {
    const char *name;   /* NULL in a format of one tensor */
    vkml_bytes bytes;   /* the decoded tensor may point into them */
    const void *detail; /* the format's own */
    const char *shard;  /* the file beside this one that holds the tensor in its stead; or NULL */
} vkml_tensor_entry;

/* The tensors of a file of several, in the file's order. Zero is an empty index. */
typedef struct {
    VKML_LIST(vkml_tensor_entry) entries;
    vkml_map numbers; /* of the entries by name, counted from 1 */
} vkml_tensor_index;

/* Fails if the name is taken. */
bool vkml_index_add(vkml_arena *arena, vkml_tensor_index *index, vkml_tensor_entry entry,
                    vkml_error *err);

/* The entry of this name or, for NULL, the only one. The error lists what there is. */
const vkml_tensor_entry *vkml_index_find(const vkml_tensor_index *index, const char *name,
                                         vkml_error *err);

typedef struct {
    const vkml_named_tensor *tensors;
    size_t count;
    vkml_bytes old_file;          /* whose other tensors are kept; or empty */
    VKML_LIST(vkml_bytes) pieces; /* the result */
} vkml_encoding;

typedef struct {
    const char *extension;
    /* Only for a format of several tensors. */
    bool (*read_index)(vkml_arena *arena, vkml_bytes file, vkml_tensor_index *index,
                       vkml_error *err);
    /* `dtype` is the wanted one; the caller converts the tensor if it has another. */
    bool (*decode)(vkml_arena *arena, const vkml_tensor_entry *entry, vkml_dtype dtype,
                   vkml_tensor *tensor, vkml_error *err);
    bool (*can_encode)(const vkml_tensor *tensor, vkml_error *err); /* NULL: any tensor */
    bool (*encode)(vkml_arena *arena, vkml_encoding *encoding, vkml_error *err); /* or NULL */
} vkml_tensor_format;

extern const vkml_tensor_format vkml_npy_format, vkml_npz_format, vkml_safetensors_format,
    vkml_shards_format, vkml_png_format, vkml_curve_format;

/* For a shape read from a file: these fail past VKML_MAX_RANK and VKML_MAX_BUFFER_BYTES. */
bool vkml_shape_add_axis(vkml_shape *shape, vkml_number length, vkml_error *err);
bool vkml_tensor_check_size(const vkml_tensor *tensor, vkml_error *err);

/* As vkml_tensor_convert, with each value first passed through `map`, which works in place. */
bool vkml_tensor_map(vkml_arena *arena, vkml_tensor *tensor, vkml_dtype dtype,
                     void (*map)(double *values, size_t count), vkml_error *err);

bool vkml_encoding_add(vkml_arena *arena, vkml_encoding *encoding, const void *data,
                       size_t size_bytes, vkml_error *err);

/* ---- An open file of any format. From here on errors name the file. */

typedef struct vkml_tensor_file vkml_tensor_file;

/* The file is mapped, and belongs to the arena; so do its shards, which open as they are read. */
vkml_tensor_file *vkml_tensor_open(vkml_arena *arena, const char *path, vkml_file_mapper mapper,
                                   vkml_error *err);

/* Whether its path still leads to the contents that were opened. */
bool vkml_tensor_file_is_current(const vkml_tensor_file *file);

/* As vkml_file_evict, unless a mapper gave its bytes. */
void vkml_tensor_file_evict(const vkml_tensor_file *file);

/* Empty for a format of one tensor. */
const vkml_tensor_index *vkml_tensor_file_index(const vkml_tensor_file *file);

/* As vkml_store_read. The tensor points into the file where its bytes serve as they are. */
bool vkml_tensor_read(vkml_arena *arena, vkml_tensor_file *file, const char *name, vkml_dtype dtype,
                      vkml_tensor *tensor, vkml_error *err);

#endif
