/* Floats of every width as their bits. Narrowing rounds to the nearest, ties to even. */
#ifndef VKML_RUNTIME_SIMULATOR_FLOATS_H
#define VKML_RUNTIME_SIMULATOR_FLOATS_H

#include <string.h>

#include "base/tensor/dtype.h"

static inline float sim_f32(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint32_t sim_f32_bits(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* The next three have no branch that a compiler cannot turn into vector code. */

static inline float sim_from_f16(uint32_t bits)
{
    uint32_t magnitude = bits & 0x7FFF;
    uint32_t normal = (magnitude << 13) + (magnitude >= 0x7C00 ? 0x70000000 : 0x38000000);
    uint32_t subnormal = sim_f32_bits((float)(int32_t)magnitude * 0x1p-24f);
    return sim_f32((bits & 0x8000) << 16 | (magnitude < 0x400 ? subnormal : normal));
}

static inline uint32_t sim_to_f16(float value)
{
    uint32_t magnitude = sim_f32_bits(value) & 0x7FFFFFFF;
    uint32_t normal = (magnitude - 0x38000000 + 0xFFF + (magnitude >> 13 & 1)) >> 13;
    /* The last bit of 0.5f is worth that of a subnormal f16, so the sum does the rounding. */
    uint32_t subnormal = sim_f32_bits(sim_f32(magnitude) + 0.5f) - sim_f32_bits(0.5f);
    uint32_t finite = magnitude < 0x38800000 ? subnormal : normal;
    uint32_t beyond = magnitude > 0x7F800000 ? 0x7E00 : 0x7C00;
    return (sim_f32_bits(value) >> 16 & 0x8000) | (magnitude < 0x47800000 ? finite : beyond);
}

static inline uint32_t sim_to_bf16(float value)
{
    uint32_t bits = sim_f32_bits(value);
    uint32_t rounded = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
    return (bits & 0x7FFFFFFF) > 0x7F800000 ? bits >> 16 | 0x40 : rounded;
}

double vkml_sim_float_value(vkml_dtype dtype, uint64_t bits);

/* What is too large becomes infinite, or a NaN in a type that has no infinity. */
uint64_t vkml_sim_float_bits(vkml_dtype dtype, double value);

#endif
