#include "base/tensor/dtype.h"

#include "base/tensor/texel.h"
#include "tests/unit/check.h"

#define REFUSED UINT64_C(0xdead)

static uint64_t stored(vkml_dtype dtype, vkml_number value)
{
    uint64_t bits = 0;
    return vkml_dtype_store(dtype, value, &bits) ? bits : REFUSED;
}

static uint64_t stored_real(vkml_dtype dtype, double value)
{
    return stored(dtype, vkml_number_from_double(value));
}

/* Every number of the type against the definition, and the rounding on each side of every tie. */
static void test_small_float(vkml_dtype dtype, int fraction_bits, int bias, uint64_t largest)
{
    uint64_t sign = UINT64_C(1) << (8 * vkml_dtype_size(dtype) - 1);
    for (uint64_t bits = 0; bits <= largest; bits++) {
        int field = (int)(bits >> fraction_bits);
        double gap = ldexp(1, (field ? field : 1) - bias - fraction_bits);
        double value =
            gap * (double)(bits % (1U << fraction_bits) + (field ? 1U << fraction_bits : 0));
        uint64_t negative = bits | sign, next = bits < largest ? bits + 1 : REFUSED;
        CHECK_NEAR(vkml_dtype_load(dtype, &bits).real, value, 0);
        CHECK_NEAR(vkml_dtype_load(dtype, &negative).real, -value, 0);
        CHECK_NEAR(vkml_dtype_ulp(dtype, -value), gap, 0);
        CHECK_UINT(stored_real(dtype, -value), negative);
        CHECK_UINT(stored_real(dtype, nextafter(value + gap / 2, 0)), bits);
        CHECK_UINT(stored_real(dtype, value + gap / 2), bits % 2 ? next : bits);
        CHECK_UINT(stored_real(dtype, nextafter(value + gap / 2, INFINITY)), next);
    }
    uint64_t nan = stored_real(dtype, NAN), past = largest + 1;
    CHECK(isnan(vkml_dtype_load(dtype, &nan).real));
    CHECK_NEAR(vkml_dtype_load(dtype, &past).real, dtype == VKML_F8E4M3 ? NAN : INFINITY, 0);
    CHECK_UINT(stored_real(dtype, -INFINITY), dtype == VKML_F8E4M3 ? REFUSED : sign | past);
    CHECK_UINT(stored_real(dtype, 1e300), REFUSED);
}

static void test_limits(void)
{
    CHECK_UINT(stored_real(VKML_I8, -128), 0x80);
    CHECK_UINT(stored_real(VKML_I8, -129), REFUSED);
    CHECK_UINT(stored_real(VKML_I8, 128), REFUSED);
    CHECK_UINT(stored_real(VKML_U8, 300), REFUSED);
    CHECK_UINT(stored_real(VKML_U32, -1), REFUSED);
    CHECK_UINT(stored_real(VKML_U64, -0.0), 0);
    CHECK_UINT(stored_real(VKML_I32, 1.5), REFUSED);
    CHECK_UINT(stored_real(VKML_I32, NAN), REFUSED);
    CHECK_UINT(stored_real(VKML_BOOL, 2), REFUSED);
    CHECK_UINT(stored_real(VKML_F32, 1e39), REFUSED);
    CHECK_UINT(stored_real(VKML_I64, 0x1p63), REFUSED);
    CHECK_UINT(stored_real(VKML_I64, -0x1.0000000000001p63), REFUSED);
    CHECK_UINT(stored(VKML_I64, vkml_number_from_int(INT64_MIN)), UINT64_C(1) << 63);
    CHECK_UINT(stored(VKML_U64, vkml_number_from_uint(UINT64_MAX)), UINT64_MAX);

    /* Just past a tie between two floats, where the nearest double is the tie itself. */
    CHECK_UINT(stored(VKML_F32, vkml_number_from_uint(UINT64_C(0x1000001000000001))), 0x5d800001);

    int64_t odd = -INT64_C(9007199254740993);
    CHECK_STR(vkml_number_format(vkml_dtype_load(VKML_I64, &odd)).text, "-9007199254740993");
    CHECK_NEAR(vkml_dtype_load(VKML_I16, "\xfe\xff").real, -2, 0);
}

static void test_names(void)
{
    vkml_error err;
    vkml_dtype dtype;
    CHECK(vkml_dtype_parse("Float32", &dtype, &err) && dtype == VKML_F32);
    CHECK(vkml_dtype_parse("HALF", &dtype, &err) && dtype == VKML_F16);
    CHECK(vkml_dtype_parse("uint32_t", &dtype, &err) && dtype == VKML_U32);
    CHECK(!vkml_dtype_parse("flaot16", &dtype, &err));
    CHECK_STR(err.message, "unknown dtype 'flaot16'; did you mean 'float16'?");

    CHECK_STR(vkml_dtype_format(VKML_F32, vkml_number_from_double(0.1f)).text, "0.1");
    CHECK_STR(vkml_dtype_format(VKML_F32, vkml_number_from_double(1e15f)).text, "1e+15");
    CHECK_STR(vkml_dtype_format(VKML_F16, vkml_dtype_load(VKML_F16, "\x55\x35")).text, "0.3333");
    CHECK_STR(vkml_dtype_format(VKML_F16, vkml_number_from_int(65504)).text, "65504");
}

static void test_texel_formats(void)
{
    static const char *const names[][2] = {
        {"RGBA8Unorm", "rgba8"}, {"r32F", "r32f"},     {"RG16Sint", "rg16i"},
        {"R64Uint", "r64ui"},    {"D32Float", "d32f"}, {"RGBA8Snorm", "rgba8_snorm"},
        {"rgba32", "refused"},   {"bgra8", "refused"}, {"D8Uint", "refused"},
        {"", "refused"},
    };
    for (size_t i = 0; i < VKML_COUNT(names); i++) {
        vkml_texel_format format;
        bool known = vkml_texel_format_parse(names[i][0], &format);
        CHECK_STR(known ? vkml_texel_format_name(format).text : "refused", names[i][1]);
    }
}

int main(void)
{
    test_small_float(VKML_F16, 10, 15, 0x7bff);
    test_small_float(VKML_BF16, 7, 127, 0x7f7f);
    test_small_float(VKML_F8E4M3, 3, 7, 0x7e);
    test_small_float(VKML_F8E5M2, 2, 15, 0x7b);
    test_limits();
    test_names();
    test_texel_formats();
    return check_status();
}
