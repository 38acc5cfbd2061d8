/* The scalar types of buffers, and their values in memory. Addresses need no alignment. */
#ifndef VKML_BASE_TENSOR_DTYPE_H
#define VKML_BASE_TENSOR_DTYPE_H

#include "base/number.h"
#include "base/text.h"

/* The types themselves are in the public header. */
#define VKML_DTYPE_COUNT (VKML_BOOL + 1)

typedef struct {
    const char *name, *slang_name, *numpy_name; /* "f16", "half", "float16" */
    uint8_t size_bytes;
    bool is_float, is_signed;
    uint8_t fraction_bits; /* of a float */
    double rtol, atol;     /* the default tolerance */
    int16_t min_exponent;  /* of a float: its smallest normal number is 2 to this power */
    double max;            /* the largest finite value, or the double nearest to it */
} vkml_dtype_info;

const vkml_dtype_info *vkml_dtype_about(vkml_dtype dtype);

static inline size_t vkml_dtype_size(vkml_dtype dtype)
{
    return vkml_dtype_about(dtype)->size_bytes;
}

/* Takes every spelling in any letter case. The error has no place, and suggests the nearest. */
bool vkml_dtype_parse(const char *name, vkml_dtype *dtype, vkml_error *err);

vkml_number vkml_dtype_load(vkml_dtype dtype, const void *address);

/* A float is rounded to the nearest, ties to even. False for a value that the type cannot hold: a
 * fraction or a value out of range for an integer, or a finite value that would become infinite. */
bool vkml_dtype_store(vkml_dtype dtype, vkml_number value, void *address);

/* Loads `count` dense values as doubles: the quick way through large buffers. */
void vkml_dtype_widen(vkml_dtype dtype, const void *values, size_t count, double *wide);

/* Stores doubles densely, as vkml_dtype_store does. Returns how many it stored: `count`, or the
 * index of the first that the type cannot hold. */
size_t vkml_dtype_narrow(vkml_dtype dtype, const double *wide, size_t count, void *values);

/* The gap between `value` and the next number of the type away from zero; 1 for integers. */
double vkml_dtype_ulp(vkml_dtype dtype, double value);

/* The fewest digits that read back as the same value of this type. */
vkml_digits vkml_dtype_format(vkml_dtype dtype, vkml_number value);

#endif
