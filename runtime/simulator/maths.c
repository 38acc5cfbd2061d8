#include "runtime/simulator/maths.h"

#include <math.h>
#include <spirv/unified1/GLSL.std.450.h>
#include <string.h>

#include "runtime/simulator/floats.h"

/* ---- Component by component */

/* Defines a function of the floats x, y and z, which is undefined where `outside` holds. */
#define PARTIAL(name, arity, formula, outside, reason)                                             \
    static const char *name(const vkml_sim_value *arguments, vkml_sim_value *results)              \
    {                                                                                              \
        const char *undefined = NULL;                                                              \
        for (uint32_t i = 0; i < results->count; i++) {                                            \
            __attribute__((unused)) double x = arguments[0].at[i].f,                               \
                                           y = arguments[(arity) / 2].at[i].f,                     \
                                           z = arguments[(arity)-1].at[i].f;                       \
            results->at[i].f = (formula);                                                          \
            undefined = (outside) ? (reason) : undefined;                                          \
        }                                                                                          \
        return undefined;                                                                          \
    }

#define TOTAL(name, arity, formula) PARTIAL(name, arity, formula, false, NULL)

static double saturate(double x, double least)
{
    return fmin(fmax(x, least), 1);
}

static double hermite(double t)
{
    return t * t * (3 - 2 * t);
}

TOTAL(float_sign, 1, (x > 0) - (x < 0))
TOTAL(fraction, 1, x - floor(x))
TOTAL(radians, 1, (M_PI / 180) * x)
TOTAL(degrees, 1, (180 / M_PI) * x)
TOTAL(sine, 1, sin(x))
TOTAL(cosine, 1, cos(x))
TOTAL(tangent, 1, tan(x))
TOTAL(arc_tangent, 1, atan(x))
TOTAL(hyperbolic_sine, 1, sinh(x))
TOTAL(hyperbolic_cosine, 1, cosh(x))
TOTAL(area_sine, 1, asinh(x))
TOTAL(mix, 3, (1 - z) * x + z * y)
TOTAL(step, 2, y < x ? 0 : 1)
PARTIAL(arc_sine, 1, asin(x), fabs(x) > 1, "asin of a number outside [-1, 1]")
PARTIAL(arc_cosine, 1, acos(x), fabs(x) > 1, "acos of a number outside [-1, 1]")
PARTIAL(area_cosine, 1, acosh(x), x < 1, "acosh of a number below 1")
PARTIAL(area_tangent, 1, atanh(x), fabs(x) >= 1, "atanh of a number outside (-1, 1)")
PARTIAL(angle, 2, atan2(x, y), x == 0 && y == 0, "atan2 of two zeros")
/* GPUs compute exp2(y * log2(x)), which is a NaN for a negative x whatever C's pow says. */
PARTIAL(power, 2, x < 0 ? NAN : pow(x, y), x < 0 || (x == 0 && y <= 0),
        x < 0 ? "a power of a negative number" : "a power of zero whose exponent is not positive")
PARTIAL(smooth_step, 3, hermite(saturate((z - x) / (y - x), 0)), x >= y,
        "smoothstep with edges that do not rise")

static const char *split_whole(const vkml_sim_value *arguments, vkml_sim_value *results)
{
    for (uint32_t i = 0; i < results->count; i++) {
        results[0].at[i].f = modf(arguments[0].at[i].f, &results[1].at[i].f);
    }
    return NULL;
}

static const char *split_exponent(const vkml_sim_value *arguments, vkml_sim_value *results)
{
    bool finite = true;
    for (uint32_t i = 0; i < results->count; i++) {
        int exponent = 0;
        results[0].at[i].f = frexp(arguments[0].at[i].f, &exponent);
        results[1].at[i].i = exponent;
        finite &= (bool)isfinite(arguments[0].at[i].f);
    }
    return finite ? NULL : "frexp of an infinity or a NaN";
}

/* An instruction, not a type, says whether an integer has a sign. */
static int64_t as_signed(const vkml_sim_value *value, uint32_t i)
{
    uint64_t sign = UINT64_C(1) << (8 * vkml_dtype_size(value->dtype) - 1);
    return (int64_t)(((value->at[i].u & (2 * sign - 1)) ^ sign) - sign);
}

static uint64_t as_unsigned(const vkml_sim_value *value, uint32_t i)
{
    return value->at[i].u & UINT64_MAX >> (64 - 8 * vkml_dtype_size(value->dtype));
}

static const char *join_exponent(const vkml_sim_value *arguments, vkml_sim_value *results)
{
    bool fits = true;
    for (uint32_t i = 0; i < results->count; i++) {
        double x = arguments[0].at[i].f;
        results->at[i].f = scalbln(x, as_signed(&arguments[1], i));
        fits &= !isfinite(x) || fabs(results->at[i].f) <= vkml_dtype_about(results->dtype)->max;
    }
    return fits ? NULL : "ldexp with a result that is too large for its type";
}

static const char *integer_sign(const vkml_sim_value *arguments, vkml_sim_value *results)
{
    for (uint32_t i = 0; i < results->count; i++) {
        int64_t x = as_signed(arguments, i);
        results->at[i].i = (x > 0) - (x < 0);
    }
    return NULL;
}

static int64_t highest_bit(uint64_t bits)
{
    return bits ? 63 - __builtin_clzll(bits) : -1;
}

static const char *lowest_set_bit(const vkml_sim_value *arguments, vkml_sim_value *results)
{
    for (uint32_t i = 0; i < results->count; i++) {
        uint64_t x = as_unsigned(arguments, i);
        results->at[i].i = highest_bit(x & -x);
    }
    return NULL;
}

static const char *highest_set_bit(const vkml_sim_value *arguments, vkml_sim_value *results)
{
    for (uint32_t i = 0; i < results->count; i++) {
        results->at[i].i = highest_bit(as_unsigned(arguments, i));
    }
    return NULL;
}

static const char *highest_bit_unlike_sign(const vkml_sim_value *arguments, vkml_sim_value *results)
{
    for (uint32_t i = 0; i < results->count; i++) {
        int64_t x = as_signed(arguments, i);
        results->at[i].i = highest_bit((uint64_t)(x < 0 ? ~x : x));
    }
    return NULL;
}

/* ---- Packing. The number of components tells 4x8 from 2x16. */

static void pack_normalized(const vkml_sim_value *vector, bool is_signed, vkml_sim_value *word)
{
    uint32_t bits = 32 / vector->count, mask = (uint32_t)((UINT64_C(1) << bits) - 1);
    word->at[0].u = 0;
    for (uint32_t i = 0; i < vector->count; i++) {
        float scaled = (float)saturate(vector->at[i].f, -is_signed) * (float)(mask >> is_signed);
        word->at[0].u |= ((uint32_t)lrintf(scaled) & mask) << (i * bits);
    }
}

static void unpack_normalized(const vkml_sim_value *word, bool is_signed, vkml_sim_value *vector)
{
    uint32_t bits = 32 / vector->count, mask = (uint32_t)((UINT64_C(1) << bits) - 1);
    double largest = mask >> is_signed;
    for (uint32_t i = 0; i < vector->count; i++) {
        double field = (double)(word->at[0].u >> (i * bits) & mask);
        vector->at[i].f = fmax((field > largest ? field - mask - 1 : field) / largest, -1);
    }
}

static const char *pack_snorm(const vkml_sim_value *arguments, vkml_sim_value *results)
{
    pack_normalized(arguments, true, results);
    return NULL;
}

static const char *pack_unorm(const vkml_sim_value *arguments, vkml_sim_value *results)
{
    pack_normalized(arguments, false, results);
    return NULL;
}

static const char *unpack_snorm(const vkml_sim_value *arguments, vkml_sim_value *results)
{
    unpack_normalized(arguments, true, results);
    return NULL;
}

static const char *unpack_unorm(const vkml_sim_value *arguments, vkml_sim_value *results)
{
    unpack_normalized(arguments, false, results);
    return NULL;
}

static const char *pack_double(const vkml_sim_value *arguments, vkml_sim_value *results)
{
    results->at[0].u = as_unsigned(arguments, 0) | arguments->at[1].u << 32;
    return NULL;
}

static const char *unpack_double(const vkml_sim_value *arguments, vkml_sim_value *results)
{
    results->at[0].u = (uint32_t)arguments->at[0].u;
    results->at[1].u = arguments->at[0].u >> 32;
    return NULL;
}

/* ---- Geometry */

static double dot(const vkml_sim_value *a, const vkml_sim_value *b)
{
    double sum = 0;
    for (uint32_t i = 0; i < a->count; i++) {
        sum += a->at[i].f * b->at[i].f;
    }
    return sum;
}

/* Sets `sum`, whose count is given, to p a + q b. */
static void combine(double p, const vkml_sim_value *a, double q, const vkml_sim_value *b,
                    vkml_sim_value *sum)
{
    for (uint32_t i = 0; i < sum->count; i++) {
        sum->at[i].f = p * a->at[i].f + q * b->at[i].f;
    }
}

static void divide(const vkml_sim_value *vector, double divisor, vkml_sim_value *quotient)
{
    for (uint32_t i = 0; i < quotient->count; i++) {
        quotient->at[i].f = vector->at[i].f / divisor;
    }
}

static const char *length(const vkml_sim_value *arguments, vkml_sim_value *results)
{
    results->at[0].f = sqrt(dot(arguments, arguments));
    return NULL;
}

static const char *distance(const vkml_sim_value *arguments, vkml_sim_value *results)
{
    vkml_sim_value difference = {.count = arguments->count};
    combine(1, &arguments[0], -1, &arguments[1], &difference);
    return length(&difference, results);
}

static const char *cross(const vkml_sim_value *arguments, vkml_sim_value *results)
{
    const vkml_sim_scalar *a = arguments[0].at, *b = arguments[1].at;
    for (uint32_t i = 0; i < 3; i++) {
        uint32_t j = (i + 1) % 3, k = (i + 2) % 3;
        results->at[i].f = a[j].f * b[k].f - a[k].f * b[j].f;
    }
    return NULL;
}

static const char *normalize(const vkml_sim_value *arguments, vkml_sim_value *results)
{
    divide(arguments, sqrt(dot(arguments, arguments)), results);
    return NULL;
}

static const char *face_forward(const vkml_sim_value *arguments, vkml_sim_value *results)
{
    divide(&arguments[0], dot(&arguments[2], &arguments[1]) < 0 ? 1 : -1, results);
    return NULL;
}

static const char *reflect(const vkml_sim_value *arguments, vkml_sim_value *results)
{
    const vkml_sim_value *incident = &arguments[0], *normal = &arguments[1];
    combine(1, incident, -2 * dot(normal, incident), normal, results);
    return NULL;
}

static const char *refract(const vkml_sim_value *arguments, vkml_sim_value *results)
{
    const vkml_sim_value *incident = &arguments[0], *normal = &arguments[1];
    double ratio = arguments[2].at[0].f, along = dot(normal, incident);
    double k = 1 - ratio * ratio * (1 - along * along);
    if (k < 0) {
        memset(results->at, 0, sizeof results->at);
    } else {
        combine(ratio, incident, -(ratio * along + sqrt(k)), normal, results);
    }
    return NULL;
}

/* ---- Square matrices */

static uint32_t side_of(const vkml_sim_value *matrix)
{
    return (uint32_t)sqrt(matrix->count);
}

static double expand(const vkml_sim_value *matrix);

static double cofactor(const vkml_sim_value *matrix, uint32_t row, uint32_t column)
{
    uint32_t side = side_of(matrix);
    vkml_sim_value minor = {0};
    for (uint32_t i = 0; i < side * side; i++) {
        if (i % side != row && i / side != column) {
            minor.at[minor.count++] = matrix->at[i];
        }
    }
    return (row + column) % 2 ? -expand(&minor) : expand(&minor);
}

/* The determinant, by Laplace's expansion along the first column. */
static double expand(const vkml_sim_value *matrix)
{
    double sum = matrix->count ? 0 : 1;
    for (uint32_t row = 0; row < side_of(matrix); row++) {
        sum += matrix->at[row].f * cofactor(matrix, row, 0);
    }
    return sum;
}

static const char *determinant(const vkml_sim_value *arguments, vkml_sim_value *results)
{
    results->at[0].f = expand(arguments);
    return NULL;
}

static const char *invert(const vkml_sim_value *arguments, vkml_sim_value *results)
{
    uint32_t side = side_of(arguments);
    double whole = expand(arguments);
    for (uint32_t i = 0; i < side * side; i++) {
        results->at[i].f = cofactor(arguments, i / side, i % side) / whole;
    }
    return whole == 0 ? "the inverse of a singular matrix" : NULL;
}

vkml_sim_function *vkml_sim_maths_find(uint32_t instruction)
{
    static vkml_sim_function *const functions[GLSLstd450Count] = {
        [GLSLstd450FSign] = float_sign,
        [GLSLstd450SSign] = integer_sign,
        [GLSLstd450Fract] = fraction,
        [GLSLstd450Radians] = radians,
        [GLSLstd450Degrees] = degrees,
        [GLSLstd450Sin] = sine,
        [GLSLstd450Cos] = cosine,
        [GLSLstd450Tan] = tangent,
        [GLSLstd450Asin] = arc_sine,
        [GLSLstd450Acos] = arc_cosine,
        [GLSLstd450Atan] = arc_tangent,
        [GLSLstd450Sinh] = hyperbolic_sine,
        [GLSLstd450Cosh] = hyperbolic_cosine,
        [GLSLstd450Asinh] = area_sine,
        [GLSLstd450Acosh] = area_cosine,
        [GLSLstd450Atanh] = area_tangent,
        [GLSLstd450Atan2] = angle,
        [GLSLstd450Pow] = power,
        [GLSLstd450Determinant] = determinant,
        [GLSLstd450MatrixInverse] = invert,
        [GLSLstd450Modf] = split_whole,
        [GLSLstd450ModfStruct] = split_whole,
        [GLSLstd450FMix] = mix,
        [GLSLstd450Step] = step,
        [GLSLstd450SmoothStep] = smooth_step,
        [GLSLstd450Frexp] = split_exponent,
        [GLSLstd450FrexpStruct] = split_exponent,
        [GLSLstd450Ldexp] = join_exponent,
        [GLSLstd450PackSnorm4x8] = pack_snorm,
        [GLSLstd450PackUnorm4x8] = pack_unorm,
        [GLSLstd450PackSnorm2x16] = pack_snorm,
        [GLSLstd450PackUnorm2x16] = pack_unorm,
        [GLSLstd450PackDouble2x32] = pack_double,
        [GLSLstd450UnpackSnorm2x16] = unpack_snorm,
        [GLSLstd450UnpackUnorm2x16] = unpack_unorm,
        [GLSLstd450UnpackSnorm4x8] = unpack_snorm,
        [GLSLstd450UnpackUnorm4x8] = unpack_unorm,
        [GLSLstd450UnpackDouble2x32] = unpack_double,
        [GLSLstd450Length] = length,
        [GLSLstd450Distance] = distance,
        [GLSLstd450Cross] = cross,
        [GLSLstd450Normalize] = normalize,
        [GLSLstd450FaceForward] = face_forward,
        [GLSLstd450Reflect] = reflect,
        [GLSLstd450Refract] = refract,
        [GLSLstd450FindILsb] = lowest_set_bit,
        [GLSLstd450FindSMsb] = highest_bit_unlike_sign,
        [GLSLstd450FindUMsb] = highest_set_bit,
    };
    return instruction < VKML_COUNT(functions) ? functions[instruction] : NULL;
}
