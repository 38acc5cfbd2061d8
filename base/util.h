/* Small things that C lacks: array lengths, format checking and size arithmetic that is checked. */
#ifndef VKML_BASE_UTIL_H
#define VKML_BASE_UTIL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define VKML_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define VKML_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

/* These two are false on overflow. */
static inline bool vkml_add(uint64_t a, uint64_t b, uint64_t *sum)
{
    return !__builtin_add_overflow(a, b, sum);
}

static inline bool vkml_multiply(uint64_t a, uint64_t b, uint64_t *product)
{
    return !__builtin_mul_overflow(a, b, product);
}

static inline uint64_t vkml_min(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t vkml_max(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static inline uint64_t vkml_divide_up(uint64_t value, uint64_t divisor)
{
    return value / divisor + (value % divisor != 0);
}

static inline uint64_t vkml_round_up(uint64_t value, uint64_t multiple)
{
    return vkml_divide_up(value, multiple) * multiple;
}

#endif
