#include "base/tensor/tensor.h"

#include <inttypes.h>
#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "base/parallel.h"
#include "base/tensor/format.h"

enum {
    BLOCK_VALUES = 1024
};

typedef struct {
    vkml_dtype from, to;
    const char *source;
    char *target;
    void (*map)(double *values, size_t count);
    _Atomic uint64_t first_misfit;
} conversion;

uint64_t vkml_shape_count(const vkml_shape *shape)
{
    uint64_t count = 1;
    for (uint32_t i = 0; i < shape->rank; i++) {
        if (!vkml_multiply(count, shape->dims[i], &count)) {
            count = UINT64_MAX;
        }
    }
    return count;
}

vkml_shape_text vkml_shape_format(const vkml_shape *shape)
{
    vkml_shape_text formatted = {"["};
    size_t length = 1;
    for (uint32_t i = 0; i < shape->rank; i++) {
        length += (size_t)snprintf(formatted.text + length, sizeof formatted.text - length,
                                   "%s%" PRIu64, i ? ", " : "", shape->dims[i]);
    }
    formatted.text[length] = ']';
    return formatted;
}

bool vkml_shape_add_axis(vkml_shape *shape, vkml_number length, vkml_error *err)
{
    if (!length.exact || length.real < 0) {
        return vkml_format_fail(err, "an axis cannot have the length %s",
                                vkml_number_format(length).text);
    }
    if (shape->rank == VKML_MAX_RANK) {
        return vkml_format_fail(err, "the array has more than %d axes", VKML_MAX_RANK);
    }
    shape->dims[shape->rank++] = length.magnitude;
    return true;
}

uint64_t vkml_tensor_size_bytes(const vkml_tensor *tensor)
{
    uint64_t size_bytes;
    return vkml_multiply(vkml_shape_count(&tensor->shape), vkml_dtype_size(tensor->dtype),
                         &size_bytes)
               ? size_bytes
               : UINT64_MAX;
}

bool vkml_tensor_check_size(const vkml_tensor *tensor, vkml_error *err)
{
    /* An empty axis must not hide others, whose product is some caller's stride. */
    vkml_tensor bound = *tensor;
    for (uint32_t i = 0; i < bound.shape.rank; i++) {
        bound.shape.dims[i] = vkml_max(bound.shape.dims[i], 1);
    }
    return vkml_tensor_size_bytes(&bound) <= VKML_MAX_BUFFER_BYTES ||
           vkml_format_fail(err, "the shape %s of %s is over the limit of %" PRIu64 " GiB",
                            vkml_shape_format(&tensor->shape).text,
                            vkml_dtype_about(tensor->dtype)->name, VKML_MAX_BUFFER_BYTES >> 30);
}

static bool may_have_lost_digits(vkml_dtype dtype, const double *block, size_t count)
{
    for (size_t i = 0; (dtype == VKML_I64 || dtype == VKML_U64) && i < count; i++) {
        if (fabs(block[i]) >= 0x1p53) {
            return true;
        }
    }
    return false;
}

/* Returns how many values fitted. */
static size_t convert_block(const conversion *c, uint64_t first, size_t count)
{
    size_t from_bytes = vkml_dtype_size(c->from), to_bytes = vkml_dtype_size(c->to);
    const char *source = c->source + first * from_bytes;
    char *target = c->target + first * to_bytes;
    double block[BLOCK_VALUES];
    vkml_dtype_widen(c->from, source, count, block);
    if (c->map) {
        c->map(block, count);
    } else if (may_have_lost_digits(c->from, block, count)) {
        size_t i = 0;
        while (i < count &&
               vkml_dtype_store(c->to, vkml_dtype_load(c->from, source + i * from_bytes),
                                target + i * to_bytes)) {
            i++;
        }
        return i;
    }
    return vkml_dtype_narrow(c->to, block, count, target);
}

static void convert_range(void *context, uint64_t begin, uint64_t end)
{
    conversion *c = context;
    for (uint64_t at = begin; at < end && at < c->first_misfit; at += BLOCK_VALUES) {
        size_t count = vkml_min(BLOCK_VALUES, end - at);
        uint64_t reached = at + convert_block(c, at, count);
        uint64_t known = c->first_misfit;
        while (reached < at + count && reached < known &&
               !atomic_compare_exchange_weak(&c->first_misfit, &known, reached)) {
        }
    }
}

static bool fail_misfit(const vkml_tensor *tensor, uint64_t index, vkml_dtype dtype,
                        vkml_error *err)
{
    const char *address = (const char *)tensor->data + index * vkml_dtype_size(tensor->dtype);
    vkml_number value = vkml_dtype_load(tensor->dtype, address);
    vkml_shape place = tensor->shape;
    for (uint32_t axis = place.rank; axis--; index /= tensor->shape.dims[axis]) {
        place.dims[axis] = index % tensor->shape.dims[axis];
    }
    bool is_whole = floor(value.real) == value.real;
    return vkml_format_fail(
        err, "the value %s at %s is %s for %s", vkml_dtype_format(tensor->dtype, value).text,
        vkml_shape_format(&place).text,
        is_whole || vkml_dtype_about(dtype)->is_float ? "out of range"
                                                      : "not an integer, as it must be",
        vkml_dtype_about(dtype)->name);
}

bool vkml_tensor_map(vkml_arena *arena, vkml_tensor *tensor, vkml_dtype dtype,
                     void (*map)(double *values, size_t count), vkml_error *err)
{
    uint64_t count = vkml_shape_count(&tensor->shape);
    char *target = vkml_arena_alloc(arena, count, vkml_dtype_size(dtype), err);
    if (!target) {
        return false;
    }
    conversion c = {tensor->dtype, dtype, tensor->data, target, map, count};
    vkml_parallel_for(count, convert_range, &c);
    if (c.first_misfit < count) {
        return fail_misfit(tensor, c.first_misfit, dtype, err);
    }
    tensor->dtype = dtype;
    tensor->data = target;
    return true;
}

static bool interpret_bytes(vkml_tensor *tensor, vkml_dtype dtype, vkml_error *err)
{
    uint64_t size_bytes = vkml_tensor_size_bytes(tensor);
    if (size_bytes % vkml_dtype_size(dtype)) {
        return vkml_format_fail(err, "%" PRIu64 " bytes are not a whole number of %s values",
                                size_bytes, vkml_dtype_about(dtype)->name);
    }
    tensor->dtype = dtype;
    tensor->shape = (vkml_shape){1, {size_bytes / vkml_dtype_size(dtype)}};
    return true;
}

bool vkml_tensor_convert(vkml_arena *arena, vkml_tensor *tensor, vkml_dtype dtype, vkml_error *err)
{
    if (dtype == tensor->dtype || dtype == VKML_DTYPE_NONE) {
        return true;
    }
    return tensor->dtype == VKML_DTYPE_NONE ? interpret_bytes(tensor, dtype, err)
                                            : vkml_tensor_map(arena, tensor, dtype, NULL, err);
}
