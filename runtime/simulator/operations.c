#include "runtime/simulator/operations.h"

#include <tgmath.h>

#include "runtime/simulator/floats.h"

/* The C type of each class, in each width. */
typedef uint32_t U_32, B_32, B_64, U32_32, U32_64;
typedef uint64_t U_64, U64_32, U64_64;
typedef int32_t S_32;
typedef int64_t S_64;
typedef float F_32;
typedef double F_64;
typedef F_32 F32_32, F32_64;
typedef F_64 F64_32, F64_64;

static uint64_t reversed(uint64_t bits)
{
    bits = (bits & 0x5555555555555555) << 1 | (bits >> 1 & 0x5555555555555555);
    bits = (bits & 0x3333333333333333) << 2 | (bits >> 2 & 0x3333333333333333);
    bits = (bits & 0x0F0F0F0F0F0F0F0F) << 4 | (bits >> 4 & 0x0F0F0F0F0F0F0F0F);
    return __builtin_bswap64(bits);
}

/* With the divisor's sign. */
static double floored_remainder(double a, double b)
{
    double rest = fmod(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

/* Processors divide vectors of doubles only. Those are exact enough for 32 bits. */
#define QUOTIENT(a, b) (BITS == 32 ? (uint32_t)((double)(a) / ((b) ? (b) : 1)) : (a) / (b))

/* As GPUs convert: to the nearest end of the range, and a NaN to zero. */
#define SATURATED(value, type, limit, largest)                                                     \
    ((value) >= (limit) ? (largest)                                                                \
                        : (type)((value) > -(limit) ? (value)                                      \
                                 : (value) < 0      ? -(limit)                                     \
                                                    : 0))

/* NOLINTBEGIN(bugprone-macro-parentheses): a declaration cannot take them. */
#define DEFINE_LOOP(name, bits, result_type, type, value)                                          \
    SIM_VECTORIZED static void name(void *restrict results, const void *restrict as,               \
                                    const void *restrict bs, const void *restrict cs,              \
                                    size_t width)                                                  \
    {                                                                                              \
        enum {                                                                                     \
            BITS = (bits)                                                                          \
        };                                                                                         \
        typedef const type __attribute__((may_alias)) operand;                                     \
        typedef result_type __attribute__((may_alias)) result;                                     \
        SIM_EACH_OF_WIDTH(lane, width) {                                                           \
            __attribute__((unused)) const type a = ((operand *)as)[lane],                          \
                                               b = ((operand *)bs)[lane],                          \
                                               c = ((operand *)cs)[lane];                          \
            ((result *)results)[lane] = (result_type)(value);                                      \
        }                                                                                          \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

#define DEFINE_LOOPS(name, result, operands, spread, value)                                        \
    DEFINE_LOOP(loop_##name##_32, 32, result##_32, operands##_32, value)                           \
    DEFINE_LOOP(loop_##name##_64, 64, result##_64, operands##_64, value)

/* NOLINTNEXTLINE: one expression serves two widths, so some of its conversions are idle. */
SIM_OPERATIONS(DEFINE_LOOPS)

#define ROW(name, result, operands, spread, value)                                                 \
    {SIM_##result, SIM_##operands, SIM_##spread, {loop_##name##_32, loop_##name##_64}},

static const sim_operation_info operations[] = {SIM_OPERATIONS(ROW)};

const sim_operation_info *vkml_sim_operation_about(sim_operation operation)
{
    return &operations[operation];
}

sim_operation vkml_sim_small_float(vkml_dtype dtype, bool narrows)
{
    static const sim_operation conversions[][2] = {
        [VKML_F16] = {SIM_FROM_F16, SIM_TO_F16},
        [VKML_BF16] = {SIM_FROM_BF16, SIM_TO_BF16},
        [VKML_F8E4M3] = {SIM_FROM_E4M3, SIM_TO_E4M3},
        [VKML_F8E5M2] = {SIM_FROM_E5M2, SIM_TO_E5M2},
    };
    return conversions[dtype][narrows];
}
