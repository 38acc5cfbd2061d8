/* Host arrays: dense, row-major and little-endian. Their memory belongs to an arena. */
#ifndef VKML_BASE_TENSOR_TENSOR_H
#define VKML_BASE_TENSOR_TENSOR_H

#include "base/file.h"
#include "base/tensor/dtype.h"

#define VKML_MAX_BUFFER_BYTES (UINT64_C(1) << 40)

typedef struct {
    uint32_t rank;
    uint64_t dims[VKML_MAX_RANK];
} vkml_shape;

/* The product of the dimensions, or UINT64_MAX if that overflows. */
uint64_t vkml_shape_count(const vkml_shape *shape);

typedef struct {
    char text[VKML_MAX_RANK * 22 + 3];
} vkml_shape_text;

/* "[3, 4]" */
vkml_shape_text vkml_shape_format(const vkml_shape *shape);

typedef struct {
    vkml_dtype dtype; /* VKML_DTYPE_NONE for a raw file, whose shape counts its bytes */
    vkml_shape shape;
    const void *data; /* may be a mapped file, and so unaligned */
} vkml_tensor;

uint64_t vkml_tensor_size_bytes(const vkml_tensor *tensor);

/* Changes the tensor's type. The error has no place, and names the first value that does not fit.
 */
bool vkml_tensor_convert(vkml_arena *arena, vkml_tensor *tensor, vkml_dtype dtype, vkml_error *err);

/* Whether a file of this name keeps several tensors, each under its own name. */
bool vkml_tensor_path_holds_several(const char *path);

typedef struct {
    const char *name;
    vkml_tensor tensor;
} vkml_named_tensor;

/* Writes one or more tensors atomically, in the format of the path's extension. Only safetensors
 * takes several or uses their names, and it keeps the rest of an existing file. A PNG takes
 * [height, width] or 1 to 4 channels, and scales floats from 0..1. NumPy lacks bf16 and the 8-bit
 * floats, so a .npy gets them as f32. A .svg draws a list as a curve under its name. */
bool vkml_tensor_save(const char *path, const vkml_named_tensor *tensors, size_t count,
                      vkml_error *err);

/* Replaces a tensor by what reading it as `dtype` would give, once it had been saved as a PNG. */
bool vkml_picture_round_trip(vkml_arena *arena, vkml_tensor *tensor, vkml_dtype dtype,
                             vkml_error *err);

/* Whether vkml_tensor_save would take this path, type and shape; `data` is not read. */
bool vkml_tensor_can_save(const char *path, const vkml_tensor *tensor, vkml_error *err);

/* Stands in for vkml_file_map, for files that need not be on the disk. Zero does not. */
typedef struct {
    bool (*map)(void *context, vkml_arena *arena, const char *path, vkml_bytes *bytes,
                vkml_error *err);
    void *context;
} vkml_file_mapper;

#endif
