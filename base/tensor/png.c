/* PNG pictures, through libpng. Samples are taken as they are stored: no gamma, no profiles. */
#include <inttypes.h>
#include <math.h>
#include <png.h>
#include <string.h>

#include "base/tensor/format.h"

enum {
    SIGNATURE_BYTES = 8,
    MAX_SIDE = 1000000 /* libpng's own limit */
};

#define MAX_PICTURE_BYTES (UINT64_C(4) << 30)

static void on_error(png_structp png, png_const_charp message)
{
    vkml_error_set(png_get_error_ptr(png), VKML_ERR_INPUT, VKML_NOWHERE, "bad PNG data: %s",
                   message);
    png_longjmp(png, 1);
}

/* Warnings are about chunks that do not hold samples. */
static void on_warning(png_structp png, png_const_charp message)
{
    (void)png;
    (void)message;
}

static bool fail_to_start(vkml_error *err)
{
    return vkml_fail(err, VKML_ERR_MEMORY, VKML_NOWHERE, "out of host memory for libpng");
}

static void read_bytes(png_structp png, png_bytep bytes, size_t size_bytes)
{
    vkml_bytes *rest = png_get_io_ptr(png);
    if (size_bytes > rest->size_bytes) {
        png_error(png, "the file is cut short");
    }
    memcpy(bytes, rest->data, size_bytes);
    *rest = (vkml_bytes){(const char *)rest->data + size_bytes, rest->size_bytes - size_bytes};
}

static bool read_picture(vkml_arena *arena, png_structp png, png_infop info, vkml_tensor *tensor,
                         vkml_error *err)
{
    if (setjmp(png_jmpbuf(png))) {
        return false;
    }
    png_read_info(png, info);
    png_set_expand(png); /* a palette to colours, few bits to 8, and transparency to alpha */
    png_set_swap(png);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);

    size_t height = png_get_image_height(png, info), row_bytes = png_get_rowbytes(png, info);
    *tensor = (vkml_tensor){
        .dtype = png_get_bit_depth(png, info) == 16 ? VKML_U16 : VKML_U8,
        .shape = {3, {height, png_get_image_width(png, info), png_get_channels(png, info)}},
    };
    if (vkml_tensor_size_bytes(tensor) > MAX_PICTURE_BYTES) {
        return vkml_format_fail(err, "the picture's shape %s is over the limit of %" PRIu64 " GiB",
                                vkml_shape_format(&tensor->shape).text, MAX_PICTURE_BYTES >> 30);
    }
    png_bytep samples = vkml_arena_alloc(arena, height, row_bytes, err);
    for (size_t row = 0; samples && row < height * (size_t)passes; row++) {
        png_read_row(png, samples + row % height * row_bytes, NULL);
    }
    tensor->data = samples;
    return samples != NULL;
}

static void scale_from_8_bits(double *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        values[i] /= UINT8_MAX;
    }
}

static void scale_from_16_bits(double *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        values[i] /= UINT16_MAX;
    }
}

/* A NaN stays one, and so is refused. */
static void scale_to_8_bits(double *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        values[i] = values[i] < 0 ? 0 : values[i] > 1 ? UINT8_MAX : rint(values[i] * UINT8_MAX);
    }
}

static bool decode(vkml_arena *arena, const vkml_tensor_entry *entry, vkml_dtype dtype,
                   vkml_tensor *tensor, vkml_error *err)
{
    vkml_bytes rest = entry->bytes;
    if (rest.size_bytes < SIGNATURE_BYTES || png_sig_cmp(rest.data, 0, SIGNATURE_BYTES) != 0) {
        return vkml_format_fail(err, "not a PNG file: it lacks the signature");
    }
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, err, on_error, on_warning);
    png_infop info = png_create_info_struct(png);
    png_set_read_fn(png, &rest, read_bytes);
    bool ok = info ? read_picture(arena, png, info, tensor, err) : fail_to_start(err);
    png_destroy_read_struct(&png, &info, NULL);
    if (!ok || !vkml_dtype_about(dtype)->is_float) {
        return ok;
    }
    return vkml_tensor_map(arena, tensor, dtype,
                           tensor->dtype == VKML_U16 ? scale_from_16_bits : scale_from_8_bits, err);
}

static uint64_t channel_count(const vkml_shape *shape)
{
    return shape->rank == 3 ? shape->dims[2] : shape->rank == 2;
}

static bool can_encode(const vkml_tensor *tensor, vkml_error *err)
{
    const vkml_shape *shape = &tensor->shape;
    if (channel_count(shape) < 1 || channel_count(shape) > 4) {
        return vkml_format_fail(
            err,
            "a PNG needs the shape [height, width], or [height, width, channels] "
            "with 1 to 4 channels, not %s",
            vkml_shape_format(shape).text);
    }
    return (vkml_shape_count(shape) && vkml_max(shape->dims[0], shape->dims[1]) <= MAX_SIDE) ||
           vkml_format_fail(err, "a PNG's height and width must be from 1 to %d, unlike %s",
                            MAX_SIDE, vkml_shape_format(shape).text);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): libpng sets the signature. */
static void write_bytes(png_structp png, png_bytep bytes, size_t size_bytes)
{
    vkml_text_append(png_get_io_ptr(png), bytes, size_bytes);
}

static void flush_nothing(png_structp png)
{
    (void)png;
}

static int colour_type(uint64_t channels)
{
    return (channels >= 3 ? PNG_COLOR_MASK_COLOR : 0) | (channels % 2 ? 0 : PNG_COLOR_MASK_ALPHA);
}

static bool write_picture(png_structp png, png_infop info, const vkml_tensor *tensor)
{
    if (setjmp(png_jmpbuf(png))) {
        return false;
    }
    const vkml_shape *shape = &tensor->shape;
    png_set_IHDR(png, info, (png_uint_32)shape->dims[1], (png_uint_32)shape->dims[0],
                 8 * (int)vkml_dtype_size(tensor->dtype), colour_type(channel_count(shape)),
                 PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_write_info(png, info);
    png_set_swap(png);
    for (size_t row = 0; row < shape->dims[0]; row++) {
        png_write_row(png, (png_const_bytep)tensor->data + row * png_get_rowbytes(png, info));
    }
    png_write_end(png, NULL);
    return true;
}

static bool encode(vkml_arena *arena, vkml_encoding *encoding, vkml_error *err)
{
    vkml_tensor tensor = encoding->tensors[0].tensor;
    bool scales = vkml_dtype_about(tensor.dtype)->is_float || tensor.dtype == VKML_BOOL;
    if (tensor.dtype != VKML_U8 && tensor.dtype != VKML_U16 &&
        !vkml_tensor_map(arena, &tensor, VKML_U8, scales ? scale_to_8_bits : NULL, err)) {
        return false;
    }
    vkml_text file = {.arena = arena};
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, err, on_error, on_warning);
    png_infop info = png_create_info_struct(png);
    png_set_write_fn(png, &file, write_bytes, flush_nothing);
    bool ok = info ? write_picture(png, info, &tensor) : fail_to_start(err);
    png_destroy_write_struct(&png, &info);
    return ok && vkml_text_finish(&file, err) &&
           vkml_encoding_add(arena, encoding, file.data, file.length, err);
}

bool vkml_picture_round_trip(vkml_arena *arena, vkml_tensor *tensor, vkml_dtype dtype,
                             vkml_error *err)
{
    vkml_encoding encoding = {&(vkml_named_tensor){.tensor = *tensor}, .count = 1};
    return encode(arena, &encoding, err) &&
           decode(arena, &(vkml_tensor_entry){.bytes = encoding.pieces.items[0]}, dtype, tensor,
                  err);
}

const vkml_tensor_format vkml_png_format = {".png", .decode = decode, .can_encode = can_encode,
                                            .encode = encode};
