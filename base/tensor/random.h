/* Random values that are the same on every machine and in every release. Value i of a stream
 * depends only on the seed and on i. */
#ifndef VKML_BASE_TENSOR_RANDOM_H
#define VKML_BASE_TENSOR_RANDOM_H

#include "base/tensor/dtype.h"

typedef struct {
    enum {
        VKML_UNIFORM,
        VKML_NORMAL
    } distribution;
    vkml_number a, b; /* the lowest value and the excluded highest; or the mean and deviation */
    uint64_t seed;
} vkml_random;

/* 64 random bits. */
uint64_t vkml_random_bits(uint64_t seed, uint64_t index);

/* Writes `count` dense values of the stream, from value `first` on. A uniform value stays in its
 * range after rounding to the type. The error has no place: it says why the range does not suit. */
bool vkml_random_fill(const vkml_random *random, vkml_dtype dtype, uint64_t first, uint64_t count,
                      void *values, vkml_error *err);

#endif
