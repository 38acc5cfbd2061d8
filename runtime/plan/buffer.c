#include "runtime/plan/buffer.h"

#include <inttypes.h>
#include <string.h>

#define refuse(err, ...) vkml_fail(err, VKML_ERR_INPUT, VKML_NOWHERE, __VA_ARGS__)

static vkml_gpu *gpu_of(const vkml_buffer *buffer, vkml_error *err)
{
    return vkml_device_gpu(buffer->device, err);
}

static bool measure(const vkml_buffer_desc *desc, vkml_buffer *buffer, vkml_error *err)
{
    if ((unsigned)desc->dtype >= VKML_DTYPE_COUNT || desc->rank > VKML_MAX_RANK) {
        return desc->rank > VKML_MAX_RANK
                   ? refuse(err, "a shape has at most %d axes", VKML_MAX_RANK)
                   : refuse(err, "%d is no vkml_dtype", (int)desc->dtype);
    }
    buffer->dtype = desc->dtype;
    buffer->shape.rank = desc->rank;
    memcpy(buffer->shape.dims, desc->shape, desc->rank * sizeof *desc->shape);
    if (!vkml_multiply(vkml_shape_count(&buffer->shape),
                       desc->dtype ? vkml_dtype_size(desc->dtype) : 1, &buffer->size_bytes) ||
        buffer->size_bytes > VKML_MAX_BUFFER_BYTES) {
        return refuse(err, "the shape %s is over the limit of 2^40 bytes for a buffer",
                      vkml_shape_format(&buffer->shape).text);
    }
    uint64_t most_bytes = vkml_gpu_about(gpu_of(buffer, err))->limits.buffer_bytes;
    return buffer->size_bytes <= most_bytes ||
           vkml_fail(err, VKML_ERR_UNSUPPORTED, VKML_NOWHERE,
                     "the buffer takes %" PRIu64
                     " bytes, and the device's limit for one is %" PRIu64,
                     buffer->size_bytes, most_bytes);
}

static bool fill(vkml_buffer *buffer, const void *data, vkml_error *err)
{
    const uint32_t zero = 0;
    vkml_gpu_range whole = {buffer->gpu, 0, buffer->size_bytes};
    return !whole.size_bytes ||
           (data ? vkml_stream_upload(gpu_of(buffer, err), whole, data, err)
                 : vkml_stream_fill(gpu_of(buffer, err), whole, &zero, sizeof zero, err));
}

vkml_buffer *vkml_buffer_describe(vkml_device *device, const vkml_buffer_desc *desc,
                                  size_t desc_bytes, const void **data, vkml_error *err)
{
    vkml_buffer_desc whole;
    vkml_arena arena = {0};
    vkml_buffer *buffer = (device || refuse(err, "the device is NULL")) &&
                                  vkml_desc_read(&whole, sizeof whole, desc, desc_bytes, err)
                              ? VKML_NEW(&arena, vkml_buffer, 1, err)
                              : NULL;
    if (!buffer) {
        return NULL;
    }
    *buffer = (vkml_buffer){arena, .device = device};
    *data = whole.data;
    if (!measure(&whole, buffer, err)) {
        vkml_arena_release(&arena);
        return NULL;
    }
    return buffer;
}

vkml_buffer *vkml_buffer_create_sized(vkml_device *device, const vkml_buffer_desc *desc,
                                      size_t desc_bytes, vkml_error *err)
{
    VKML_IN_C_LOCALE;
    const void *data = NULL;
    vkml_buffer *buffer = vkml_buffer_describe(device, desc, desc_bytes, &data, err);
    if (!buffer) {
        return NULL;
    }
    buffer->gpu =
        vkml_gpu_buffer_create(gpu_of(buffer, err), &buffer->arena, buffer->size_bytes, err);
    if (!buffer->gpu || !fill(buffer, data, err)) {
        vkml_buffer_destroy(buffer);
        return NULL;
    }
    return buffer;
}

void vkml_buffer_destroy(vkml_buffer *buffer)
{
    if (!buffer) {
        return;
    }
    vkml_error ignored;
    vkml_stream_finish(gpu_of(buffer, &ignored), &ignored);
    vkml_arena arena = buffer->arena;
    vkml_arena_release(&arena);
}

uint64_t vkml_buffer_size_bytes(const vkml_buffer *buffer)
{
    return buffer->size_bytes;
}

static bool check_range(const vkml_buffer *buffer, vkml_gpu_range range, vkml_error *err)
{
    return (range.offset_bytes <= buffer->size_bytes &&
            range.size_bytes <= buffer->size_bytes - range.offset_bytes) ||
           refuse(err,
                  "%" PRIu64 " bytes from byte %" PRIu64 " are not within a buffer of %" PRIu64,
                  range.size_bytes, range.offset_bytes, buffer->size_bytes);
}

bool vkml_buffer_write(vkml_buffer *buffer, uint64_t offset_bytes, const void *bytes,
                       uint64_t size_bytes, vkml_error *err)
{
    vkml_gpu_range range = {buffer->gpu, offset_bytes, size_bytes};
    return check_range(buffer, range, err) &&
           (!size_bytes || vkml_stream_upload(gpu_of(buffer, err), range, bytes, err));
}

bool vkml_buffer_read(vkml_buffer *buffer, uint64_t offset_bytes, void *bytes, uint64_t size_bytes,
                      vkml_error *err)
{
    VKML_IN_C_LOCALE;
    vkml_gpu_range range = {buffer->gpu, offset_bytes, size_bytes};
    return check_range(buffer, range, err) &&
           (size_bytes ? vkml_stream_download(gpu_of(buffer, err), range, bytes, err)
                       : vkml_stream_finish(gpu_of(buffer, err), err));
}
