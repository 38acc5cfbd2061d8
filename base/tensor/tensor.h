/* Host arrays: dense, row-major and little-endian. Their memory belongs to an arena. */
#ifndef VKML_BASE_TENSOR_TENSOR_H
#define VKML_BASE_TENSOR_TENSOR_H

#include "base/file.h"
#include "base/tensor/dtype.h"

#define VKML_MAX_RANK 8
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

/* A .npy, .safetensors, .png or .bin file, by its extension. */
typedef struct vkml_tensor_file vkml_tensor_file;

/* The file stays mapped until the arena is cleared. */
const vkml_tensor_file *vkml_tensor_open(vkml_arena *arena, const char *path, vkml_error *err);

/* The tensor points into the file where its bytes serve as they are, and else into the arena.
 * `name` picks a safetensors tensor, and may be NULL if the file has only one. A `dtype` converts
 * the values, scales a PNG to 0..1 if it is a float, and says what a .bin holds; VKML_DTYPE_NONE
 * keeps the file's own. A PNG has the shape [height, width, channels]. */
bool vkml_tensor_read(vkml_arena *arena, const vkml_tensor_file *file, const char *name,
                      vkml_dtype dtype, vkml_tensor *tensor, vkml_error *err);

/* Whether a file of this name keeps several tensors, each under its own name. */
bool vkml_tensor_path_holds_several(const char *path);

typedef struct {
    const char *name;
    vkml_tensor tensor;
} vkml_named_tensor;

/* Writes a file of one of those four kinds, atomically. Only safetensors takes several tensors or
 * uses their names; with `keep_others` it also keeps the rest of an existing file. A PNG takes
 * [height, width] or 1 to 4 channels, and scales floats from 0..1. NumPy lacks bf16 and the 8-bit
 * floats, so a .npy gets them as f32. A fifth kind, .svg, draws a list as a curve under its name.
 */
bool vkml_tensor_save(const char *path, const vkml_named_tensor *tensors, size_t count,
                      bool keep_others, vkml_error *err);

/* Whether vkml_tensor_save would take this path, type and shape; `data` is not read. */
bool vkml_tensor_can_save(const char *path, const vkml_tensor *tensor, vkml_error *err);

#endif
