#include "base/tensor/dtype.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "values are copied as little-endian");

/* For the loops below, which are only quick where the type is a constant. */
#define SPECIALIZED static inline __attribute__((always_inline))

/* The tolerances are those of PyTorch's assert_close, which has none for the 8-bit floats: those
 * get one unit in the last place. */
static const vkml_dtype_info dtypes[] = {
    [VKML_DTYPE_NONE] = {"bytes", "void", "void", .size_bytes = 1},
    [VKML_F16] = {"f16", "half", "float16", 2, true, true, 10, 1e-3, 1e-5, -14, 65504},
    [VKML_BF16] = {"bf16", "BFloat16", "bfloat16", 2, true, true, 7, 1.6e-2, 1e-5, -126,
                   0x1.fep127},
    [VKML_F32] = {"f32", "float", "float32", 4, true, true, 23, 1.3e-6, 1e-5, -126, FLT_MAX},
    [VKML_F64] = {"f64", "double", "float64", 8, true, true, 52, 1e-7, 1e-7, -1022, DBL_MAX},
    [VKML_F8E4M3] = {"f8e4m3", "FloatE4M3", "float8_e4m3fn", 1, true, true, 3, 0.125, 1e-5, -6,
                     448},
    [VKML_F8E5M2] = {"f8e5m2", "FloatE5M2", "float8_e5m2", 1, true, true, 2, 0.25, 1e-5, -14,
                     57344},
    [VKML_I8] = {"i8", "int8_t", "int8", 1, .is_signed = true, .max = INT8_MAX},
    [VKML_I16] = {"i16", "int16_t", "int16", 2, .is_signed = true, .max = INT16_MAX},
    [VKML_I32] = {"i32", "int", "int32", 4, .is_signed = true, .max = INT32_MAX},
    [VKML_I64] = {"i64", "int64_t", "int64", 8, .is_signed = true, .max = 0x1p63},
    [VKML_U8] = {"u8", "uint8_t", "uint8", 1, .max = UINT8_MAX},
    [VKML_U16] = {"u16", "uint16_t", "uint16", 2, .max = UINT16_MAX},
    [VKML_U32] = {"u32", "uint", "uint32", 4, .max = UINT32_MAX},
    [VKML_U64] = {"u64", "uint64_t", "uint64", 8, .max = 0x1p64},
    [VKML_BOOL] = {"bool", "bool", "bool", 1, .max = 1},
};
_Static_assert(VKML_COUNT(dtypes) == VKML_DTYPE_COUNT, "each dtype needs a row");

/* clang-format off */
#define EACH_DTYPE(X)                                                                              \
    X(VKML_F16) X(VKML_BF16) X(VKML_F32) X(VKML_F64) X(VKML_F8E4M3) X(VKML_F8E5M2)                 \
    X(VKML_I8) X(VKML_I16) X(VKML_I32) X(VKML_I64)                                                 \
    X(VKML_U8) X(VKML_U16) X(VKML_U32) X(VKML_U64) X(VKML_BOOL)
/* clang-format on */

static const struct {
    const char *name;
    vkml_dtype dtype;
} aliases[] = {
    {"float16_t", VKML_F16}, {"float32_t", VKML_F32}, {"float64_t", VKML_F64},
    {"int32_t", VKML_I32},   {"uint32_t", VKML_U32},  {"fp16", VKML_F16},
    {"fp32", VKML_F32},      {"fp64", VKML_F64},      {"single", VKML_F32},
};

const vkml_dtype_info *vkml_dtype_about(vkml_dtype dtype)
{
    return &dtypes[dtype];
}

static bool refuse_name(const char *name, vkml_error *err)
{
    vkml_suggestion suggestion = {.wrong = name};
    for (vkml_dtype each = VKML_DTYPE_NONE + 1; each < VKML_DTYPE_COUNT; each++) {
        vkml_suggestion_offer(&suggestion, dtypes[each].name);
        vkml_suggestion_offer(&suggestion, dtypes[each].slang_name);
        vkml_suggestion_offer(&suggestion, dtypes[each].numpy_name);
    }
    vkml_error_set(err, VKML_ERR_INPUT, VKML_NOWHERE, "unknown dtype '%s'", name);
    vkml_suggestion_append(&suggestion, err);
    if (!suggestion.nearest) {
        vkml_error_append(err, "; the dtypes are");
        for (vkml_dtype each = VKML_DTYPE_NONE + 1; each < VKML_DTYPE_COUNT; each++) {
            vkml_error_append(err, " %s", dtypes[each].name);
        }
    }
    return false;
}

bool vkml_dtype_parse(const char *name, vkml_dtype *dtype, vkml_error *err)
{
    for (vkml_dtype each = VKML_DTYPE_NONE + 1; each < VKML_DTYPE_COUNT; each++) {
        const vkml_dtype_info *info = &dtypes[each];
        if (strcasecmp(info->name, name) == 0 || strcasecmp(info->slang_name, name) == 0 ||
            strcasecmp(info->numpy_name, name) == 0) {
            *dtype = each;
            return true;
        }
    }
    for (size_t i = 0; i < VKML_COUNT(aliases); i++) {
        if (strcasecmp(aliases[i].name, name) == 0) {
            *dtype = aliases[i].dtype;
            return true;
        }
    }
    return refuse_name(name, err);
}

SPECIALIZED uint64_t bits_of(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

SPECIALIZED double double_of(uint64_t bits)
{
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

SPECIALIZED uint64_t power_of_two_bits(int exponent)
{
    return (uint64_t)(exponent + 1023) << 52;
}

SPECIALIZED uint64_t sign_bit(const vkml_dtype_info *info)
{
    return UINT64_C(1) << (8 * info->size_bytes - 1);
}

/* The bits of a size, rounded to the nearest with ties to even, in a float of 8 or 16 bits. */
SPECIALIZED uint64_t round_size(const vkml_dtype_info *info, double size)
{
    /* Adding this leaves the subnormal's bits at the end of the sum, rounded by the hardware. */
    uint64_t aligner = power_of_two_bits(info->min_exponent - info->fraction_bits + 52);
    uint64_t subnormal = bits_of(size + double_of(aligner)) - aligner;

    unsigned dropped = 52U - info->fraction_bits;
    uint64_t rebased = bits_of(size) - power_of_two_bits(info->min_exponent - 1);
    uint64_t under_half = (UINT64_C(1) << (dropped - 1)) - 1;
    uint64_t normal = (rebased + under_half + (rebased >> dropped & 1)) >> dropped;
    return bits_of(size) < power_of_two_bits(info->min_exponent) ? subnormal : normal;
}

/* Past the largest finite number come infinity and the NaNs; f8e4m3 has only a NaN there. */
SPECIALIZED bool encode_small_float(const vkml_dtype_info *info, double value, uint64_t *bits)
{
    uint64_t sign = (bits_of(value) >> 63) * sign_bit(info);
    uint64_t largest = round_size(info, info->max);
    uint64_t size = round_size(info, fabs(value));
    if (size <= largest) {
        *bits = sign | size;
        return true;
    }
    if (isnan(value)) {
        *bits = sign | (largest + 1) | UINT64_C(1) << (info->fraction_bits - 1);
        return true;
    }
    *bits = sign | (largest + 1);
    return isinf(value) && largest + 2 < sign_bit(info);
}

SPECIALIZED double decode_small_float(const vkml_dtype_info *info, uint64_t bits)
{
    uint64_t size = bits % sign_bit(info);
    uint64_t largest = round_size(info, info->max);
    if (size > largest) {
        bool infinite = size == largest + 1 && size + 1 < sign_bit(info);
        return copysign(infinite ? INFINITY : NAN, bits == size ? 1 : -1);
    }
    /* With its fields in an f32's places it is right but for the bias, subnormals included. */
    uint32_t placed = (uint32_t)(bits / sign_bit(info) << 31 | size << (23 - info->fraction_bits));
    float single;
    memcpy(&single, &placed, sizeof single);
    return single * double_of(power_of_two_bits(info->min_exponent + 126));
}

SPECIALIZED int64_t extend_sign(const vkml_dtype_info *info, uint64_t bits)
{
    return (int64_t)((bits ^ sign_bit(info)) - sign_bit(info));
}

SPECIALIZED double load_real(vkml_dtype dtype, const void *address)
{
    const vkml_dtype_info *info = &dtypes[dtype];
    if (dtype == VKML_F32) {
        float single;
        memcpy(&single, address, sizeof single);
        return single;
    }
    uint64_t bits = 0;
    memcpy(&bits, address, info->size_bytes);
    if (info->is_float) {
        return dtype == VKML_F64 ? double_of(bits) : decode_small_float(info, bits);
    }
    if (dtype == VKML_BOOL) {
        return bits != 0;
    }
    return info->is_signed ? (double)extend_sign(info, bits) : (double)bits;
}

SPECIALIZED bool store_real(vkml_dtype dtype, double value, void *address)
{
    const vkml_dtype_info *info = &dtypes[dtype];
    uint64_t bits = 0;
    bool fits = true;
    if (dtype == VKML_F64) {
        bits = bits_of(value);
    } else if (dtype == VKML_F32) {
        float single = (float)value;
        memcpy(&bits, &single, sizeof single);
        fits = !isinf(single) || isinf(value);
    } else if (info->is_float) {
        fits = encode_small_float(info, value, &bits);
    } else if (info->is_signed) {
        fits =
            value >= -(info->max + 1) && value < info->max + 1 && (double)(int64_t)value == value;
        bits = fits ? (uint64_t)(int64_t)value : 0;
    } else {
        fits = value >= 0 && value < info->max + 1 && (double)(uint64_t)value == value;
        bits = fits ? (uint64_t)value : 0;
    }
    if (fits) {
        memcpy(address, &bits, info->size_bytes);
    }
    return fits;
}

SPECIALIZED void widen(vkml_dtype dtype, const char *values, size_t count, double *wide)
{
    for (size_t i = 0; i < count; i++) {
        wide[i] = load_real(dtype, values + i * dtypes[dtype].size_bytes);
    }
}

SPECIALIZED size_t narrow(vkml_dtype dtype, const double *wide, size_t count, char *values)
{
    size_t i = 0;
    while (i < count && store_real(dtype, wide[i], values + i * dtypes[dtype].size_bytes)) {
        i++;
    }
    return i;
}

void vkml_dtype_widen(vkml_dtype dtype, const void *values, size_t count, double *wide)
{
#define WIDEN(constant)                                                                            \
    case constant:                                                                                 \
        widen(constant, values, count, wide);                                                      \
        break;
    switch (dtype) {
        EACH_DTYPE(WIDEN)
    case VKML_DTYPE_NONE:
        widen(VKML_U8, values, count, wide);
    }
}

size_t vkml_dtype_narrow(vkml_dtype dtype, const double *wide, size_t count, void *values)
{
#define NARROW(constant)                                                                           \
    case constant:                                                                                 \
        return narrow(constant, wide, count, values);
    switch (dtype) {
        EACH_DTYPE(NARROW)
    case VKML_DTYPE_NONE:
        break;
    }
    return narrow(VKML_U8, wide, count, values);
}

vkml_number vkml_dtype_load(vkml_dtype dtype, const void *address)
{
    if (dtype == VKML_I64 || dtype == VKML_U64) {
        uint64_t bits;
        memcpy(&bits, address, sizeof bits);
        return dtype == VKML_I64 ? vkml_number_from_int((int64_t)bits)
                                 : vkml_number_from_uint(bits);
    }
    double real;
    vkml_dtype_widen(dtype, address, 1, &real);
    return vkml_number_from_double(real);
}

/* An integer too long for a double, cut to fit in a way that keeps a second rounding right. */
static double round_to_odd(vkml_number value)
{
    uint64_t tail = value.magnitude & 0x7ff;
    return copysign((double)((value.magnitude - tail) | (tail ? 0x800 : 0)), value.real);
}

bool vkml_dtype_store(vkml_dtype dtype, vkml_number value, void *address)
{
    const vkml_dtype_info *info = &dtypes[dtype];
    if (!info->is_float && !value.exact) {
        return false;
    }
    if (dtype == VKML_I64 || dtype == VKML_U64) {
        bool negative = value.real < 0;
        uint64_t bits = negative ? 0 - value.magnitude : value.magnitude;
        bool fits = dtype == VKML_I64 ? ((int64_t)bits < 0) == negative : !negative;
        if (fits) {
            memcpy(address, &bits, sizeof bits);
        }
        return fits;
    }
    bool rounds_twice = dtype != VKML_F64 && value.exact && value.magnitude >> DBL_MANT_DIG;
    double real = rounds_twice ? round_to_odd(value) : value.real;
    return vkml_dtype_narrow(dtype, &real, 1, address) == 1;
}

double vkml_dtype_ulp(vkml_dtype dtype, double value)
{
    const vkml_dtype_info *info = &dtypes[dtype];
    if (!info->is_float) {
        return 1;
    }
    int exponent = ilogb(fmin(fabs(value), info->max));
    return ldexp(1, (exponent > info->min_exponent ? exponent : info->min_exponent) -
                        info->fraction_bits);
}

vkml_digits vkml_dtype_format(vkml_dtype dtype, vkml_number value)
{
    /* 65504 reads better than 6.55e+04, though both name the same half. */
    bool is_short_integer = value.exact && value.magnitude < 1000000000;
    uint64_t bits = 0;
    if (!dtypes[dtype].is_float || is_short_integer || !isfinite(value.real) ||
        !vkml_dtype_store(dtype, value, &bits)) {
        return vkml_number_format(value);
    }
    vkml_digits digits;
    for (int count = 1; count <= DBL_DECIMAL_DIG; count++) {
        snprintf(digits.text, sizeof digits.text, "%.*g", count, value.real);
        double read = strtod(digits.text, NULL);
        uint64_t read_bits = 0;
        if (vkml_dtype_narrow(dtype, &read, 1, &read_bits) && read_bits == bits) {
            break;
        }
    }
    return digits;
}
