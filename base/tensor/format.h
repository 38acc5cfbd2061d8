/* The file formats behind vkml_tensor_read and vkml_tensor_save. Their errors have no place: the
 * caller adds the path. */
#ifndef VKML_BASE_TENSOR_FORMAT_H
#define VKML_BASE_TENSOR_FORMAT_H

#include "base/tensor/tensor.h"

#define vkml_format_fail(err, ...) vkml_fail(err, VKML_ERR_INPUT, VKML_NOWHERE, __VA_ARGS__)

typedef struct {
    vkml_bytes file; /* the tensor may point into it */
    const char *name;
    vkml_dtype dtype;  /* the wanted one; the caller converts the tensor if it has another */
    const void *index; /* from read_index, if the format has that */
} vkml_decoding;

typedef struct {
    const vkml_named_tensor *tensors;
    size_t count;
    vkml_bytes old_file;          /* whose other tensors are kept; or empty */
    VKML_LIST(vkml_bytes) pieces; /* the result */
} vkml_encoding;

typedef struct {
    const char *extension;
    /* Only for a format of several tensors: what `decode` finds them by. */
    const void *(*read_index)(vkml_arena *arena, vkml_bytes file, vkml_error *err);
    bool (*decode)(vkml_arena *arena, const vkml_decoding *from, vkml_tensor *tensor,
                   vkml_error *err);
    bool (*can_encode)(const vkml_tensor *tensor, vkml_error *err); /* NULL: any tensor */
    bool (*encode)(vkml_arena *arena, vkml_encoding *encoding, vkml_error *err);
} vkml_tensor_format;

extern const vkml_tensor_format vkml_npy_format, vkml_safetensors_format, vkml_png_format,
    vkml_curve_format;

/* For a shape read from a file: these fail past VKML_MAX_RANK and VKML_MAX_BUFFER_BYTES. */
bool vkml_shape_add_axis(vkml_shape *shape, vkml_number length, vkml_error *err);
bool vkml_tensor_check_size(const vkml_tensor *tensor, vkml_error *err);

/* As vkml_tensor_convert, with each value first passed through `map`, which works in place. */
bool vkml_tensor_map(vkml_arena *arena, vkml_tensor *tensor, vkml_dtype dtype,
                     void (*map)(double *values, size_t count), vkml_error *err);

bool vkml_encoding_add(vkml_arena *arena, vkml_encoding *encoding, const void *data,
                       size_t size_bytes, vkml_error *err);

#endif
