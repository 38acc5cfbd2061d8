/* The arithmetic of the flat form: each operation is a loop over the lanes of a subgroup, in 32
 * and in 64 bits. Narrower types are widened first. No operands make one trap. */
#ifndef VKML_RUNTIME_SIMULATOR_OPERATIONS_H
#define VKML_RUNTIME_SIMULATOR_OPERATIONS_H

#include "base/tensor/dtype.h"

/* Lanes come in multiples of this, which lets the compiler use vectors with no loop for the rest.
 */
enum {
    SIM_CHUNK = 8
};

/* Compiles a function for AVX2 as well, to be chosen when the program is loaded. */
#if defined(__x86_64__) && !defined(__clang__) && __GNUC__ >= 12
#define SIM_VECTORIZED __attribute__((target_clones("arch=x86-64-v3", "default")))
#else
#define SIM_VECTORIZED
#endif

/* GCC forgets `restrict` when it inlines. */
#ifdef __clang__
#define SIM_INDEPENDENT
#else
#define SIM_INDEPENDENT _Pragma("GCC ivdep")
#endif

/* A loop whose passes do not depend on each other. */
/* NOLINTBEGIN(bugprone-macro-parentheses): a declaration cannot take them. */
#define SIM_EACH_OF_WIDTH(lane, width)                                                             \
    SIM_INDEPENDENT                                                                                \
    for (size_t lane = 0, end_ = (width) / SIM_CHUNK * SIM_CHUNK; lane < end_; lane++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* What a register holds changes from one instruction to the next. */
typedef uint32_t __attribute__((may_alias)) sim_u32;
typedef uint64_t __attribute__((may_alias)) sim_u64;

/* The type of an operand or a result. */
typedef enum {
    SIM_U, /* these three have the operation's width */
    SIM_S,
    SIM_F,
    SIM_B, /* a bool: 32 ones or 32 zeros */
    SIM_U32,
    SIM_U64,
    SIM_F32,
    SIM_F64,
} sim_class;

/* Which bytes of a result are undefined, if some of the operands' are. */
typedef enum {
    SIM_ALL,    /* all of them */
    SIM_LOW_1,  /* all of a narrower type's */
    SIM_LOW_2,  /* likewise */
    SIM_MOVED,  /* bytes only change places */
    SIM_SHIFT,  /* likewise, by the second operand */
    SIM_BYTES,  /* each depends on the same byte of the operands */
    SIM_ZEROS,  /* likewise, but a defined zero decides alone */
    SIM_ONES,   /* or defined ones */
    SIM_FACTOR, /* all, unless an operand is a defined zero */
    SIM_CHOSEN, /* those of the operand that the first selects */
} sim_spread;

/* Name, result, operands, spread, and the value in terms of a, b, c and their width BITS. */
#define SIM_OPERATIONS(X)                                                                          \
    X(ADD, U, U, ALL, a + b)                                                                       \
    X(SUB, U, U, ALL, a - b)                                                                       \
    X(MUL, U, U, FACTOR, (a * b))                                                                  \
    X(UMUL_HIGH, U, U, FACTOR, (unsigned __int128)a *b >> BITS)                                    \
    X(SMUL_HIGH, U, S, FACTOR, (__int128)a *b >> BITS)                                             \
    X(UDIV, U, U, ALL, b ? QUOTIENT(a, b) : UINT64_MAX)                                            \
    X(UMOD, U, U, ALL, b ? a - QUOTIENT(a, b) * b : UINT64_MAX)                                    \
    X(SDIV, U, S, ALL, b == -1 ? -(uint64_t)a : (uint64_t)(b ? a / b : -1))                        \
    X(SREM, U, S, ALL, b == -1 ? 0 : b ? a % b : -1)                                               \
    X(SMOD, U, S, ALL, b == -1 ? 0 : b ? a % b + (a % b && (a ^ b) < 0 ? b : 0) : -1)              \
    X(ABS, U, S, ALL, a < 0 ? -(uint64_t)a : (uint64_t)a)                                          \
    X(UMIN, U, U, ALL, a < b ? a : b)                                                              \
    X(UMAX, U, U, ALL, a > b ? a : b)                                                              \
    X(SMIN, U, S, ALL, a < b ? a : b)                                                              \
    X(SMAX, U, S, ALL, a > b ? a : b)                                                              \
    X(AND, U, U, ZEROS, (a & b))                                                                   \
    X(OR, U, U, ONES, a | b)                                                                       \
    X(XOR, U, U, BYTES, a ^ b)                                                                     \
    X(SHIFT_LEFT, U, U, SHIFT, a << (b & (BITS - 1)))                                              \
    X(SHIFT_RIGHT, U, U, SHIFT, a >> (b & (BITS - 1)))                                             \
    X(SHIFT_SIGNED, U, S, SHIFT, a >> (b & (BITS - 1)))                                            \
    X(BIT_COUNT, U, U, ALL, __builtin_popcountll(a))                                               \
    X(BIT_REVERSE, U, U, ALL, reversed(a) >> (64 - BITS))                                          \
    X(LOWEST_BIT, U, U, ALL, a ? __builtin_ctzll(a) : -1)                                          \
    X(HIGHEST_BIT, U, U, ALL, a ? 63 - __builtin_clzll(a) : -1)                                    \
    X(SELECT, U, U, CHOSEN, (a & b) | (~a & c))                                                    \
    X(EQUAL, B, U, ALL, -(a == b))                                                                 \
    X(UNEQUAL, B, U, ALL, -(a != b))                                                               \
    X(ULESS, B, U, ALL, -(a < b))                                                                  \
    X(ULESS_EQUAL, B, U, ALL, -(a <= b))                                                           \
    X(SLESS, B, S, ALL, -(a < b))                                                                  \
    X(SLESS_EQUAL, B, S, ALL, -(a <= b))                                                           \
    X(OVERFLOWS, B, S, ALL, -((a == c) & (b == -1)))                                               \
    X(FADD, F, F, ALL, a + b)                                                                      \
    X(FSUB, F, F, ALL, a - b)                                                                      \
    X(FMUL, F, F, ALL, (a * b))                                                                    \
    X(FDIV, F, F, ALL, a / b)                                                                      \
    X(FREM, F, F, ALL, fmod(a, b))                                                                 \
    X(FMOD, F, F, ALL, floored_remainder(a, b))                                                    \
    X(FMA, F, F, ALL, fma(a, b, c))                                                                \
    X(FNEGATE, F, F, ALL, -a)                                                                      \
    X(FABS, F, F, ALL, fabs(a))                                                                    \
    X(FMIN, F, F, ALL, ((b < a) | (a != a)) ? b : a)                                               \
    X(FMAX, F, F, ALL, ((b > a) | (a != a)) ? b : a)                                               \
    X(FLOOR, F, F, ALL, floor(a))                                                                  \
    X(CEIL, F, F, ALL, ceil(a))                                                                    \
    X(TRUNC, F, F, ALL, trunc(a))                                                                  \
    X(ROUND_EVEN, F, F, ALL, nearbyint(a))                                                         \
    X(SQRT, F, F, ALL, sqrt(a))                                                                    \
    X(RSQRT, F, F, ALL, 1 / sqrt(a))                                                               \
    X(EXP, F, F, ALL, exp(a))                                                                      \
    X(EXP2, F, F, ALL, exp2(a))                                                                    \
    X(LOG, F, F, ALL, log(a))                                                                      \
    X(LOG2, F, F, ALL, log2(a))                                                                    \
    X(TANH, F, F, ALL, tanh(a))                                                                    \
    X(FLUSH, F, F, ALL, fabs(a) < b ? a * 0 : a)                                                   \
    X(FEQUAL, B, F, ALL, -(a == b))                                                                \
    X(FUNEQUAL, B, F, ALL, -((a < b) | (a > b)))                                                   \
    X(FLESS, B, F, ALL, -(a < b))                                                                  \
    X(FLESS_EQUAL, B, F, ALL, -(a <= b))                                                           \
    X(UNORDERED, B, F, ALL, -((a != a) | (b != b)))                                                \
    X(INFINITE, B, F, ALL, -(fabs(a) == INFINITY))                                                 \
    X(OUTSIDE, B, F, ALL, ((trunc(a) >= b) & (a < c)) - 1)                                         \
    X(U_TO_F32, F32, U, ALL, a)                                                                    \
    X(U_TO_F64, F64, U, ALL, a)                                                                    \
    X(S_TO_F32, F32, S, ALL, a)                                                                    \
    X(S_TO_F64, F64, S, ALL, a)                                                                    \
    X(F_TO_F32, F32, F, ALL, a)                                                                    \
    X(F_TO_F64, F64, F, ALL, a)                                                                    \
    X(F_TO_U32, U32, F, ALL, a >= 0x1p32f ? UINT32_MAX : (uint32_t)(a > 0 ? a : 0))                \
    X(F_TO_U64, U64, F, ALL, a >= 0x1p64f ? UINT64_MAX : (uint64_t)(a > 0 ? a : 0))                \
    X(F_TO_S32, U32, F, ALL, SATURATED(a, int32_t, 0x1p31f, INT32_MAX))                            \
    X(F_TO_S64, U64, F, ALL, SATURATED(a, int64_t, 0x1p63f, INT64_MAX))                            \
    X(TO_F16, U32, F, LOW_2, BITS == 32 ? sim_to_f16(a) : vkml_sim_float_bits(VKML_F16, a))        \
    X(TO_BF16, U32, F, LOW_2, BITS == 32 ? sim_to_bf16(a) : vkml_sim_float_bits(VKML_BF16, a))     \
    X(TO_E4M3, U32, F, LOW_1, vkml_sim_float_bits(VKML_F8E4M3, a))                                 \
    X(TO_E5M2, U32, F, LOW_1, vkml_sim_float_bits(VKML_F8E5M2, a))                                 \
    X(FROM_F16, F32, U32, ALL, sim_from_f16(a))                                                    \
    X(FROM_BF16, F32, U32, ALL, sim_f32(a << 16))                                                  \
    X(FROM_E4M3, F32, U32, ALL, vkml_sim_float_value(VKML_F8E4M3, a))                              \
    X(FROM_E5M2, F32, U32, ALL, sim_from_f16(a << 8))                                              \
    X(LOW_HALF, U32, U64, MOVED, a)                                                                \
    X(HIGH_HALF, U32, U64, MOVED, a >> 32)                                                         \
    X(JOIN_HALVES, U64, U32, MOVED, a | (uint64_t)b << 32)                                         \
    X(EXTEND_SIGN, U64, U32, ALL, (int32_t)a)

typedef enum {
#define SIM_ENUMERATE(name, ...) SIM_##name,
    SIM_OPERATIONS(SIM_ENUMERATE)
#undef SIM_ENUMERATE
} sim_operation;

/* Each argument is an array of `width` values. */
typedef void sim_loop(void *restrict result, const void *restrict a, const void *restrict b,
                      const void *restrict c, size_t width);

typedef struct {
    sim_class result, operands;
    sim_spread spread;
    sim_loop *loops[2]; /* in 32 bits, and in 64 */
} sim_operation_info;

const sim_operation_info *vkml_sim_operation_about(sim_operation operation);

/* The operation that widens a float of 8 or 16 bits, or that narrows to one. */
sim_operation vkml_sim_small_float(vkml_dtype dtype, bool narrows);

/* Whether values of this class have 64 bits, in an operation that is `wide` or not. */
static inline bool sim_class_is_wide(sim_class class, bool wide)
{
    return class <= SIM_F ? wide : class == SIM_U64 || class == SIM_F64;
}

#endif
