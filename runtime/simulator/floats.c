#include "runtime/simulator/floats.h"

#include <math.h>

double vkml_sim_float_value(vkml_dtype dtype, uint64_t bits)
{
    double wide = 0;
    switch (dtype) {
    case VKML_F32:
        return sim_f32((uint32_t)bits);
    case VKML_F16:
        return sim_from_f16((uint32_t)bits);
    default:
        vkml_dtype_widen(dtype, &bits, 1, &wide);
        return wide;
    }
}

uint64_t vkml_sim_float_bits(vkml_dtype dtype, double value)
{
    if (dtype == VKML_F32) {
        return sim_f32_bits((float)value);
    }
    uint64_t bits = 0;
    double beyond = copysign(dtype == VKML_F8E4M3 ? NAN : INFINITY, value);
    if (!vkml_dtype_narrow(dtype, &value, 1, &bits)) {
        (void)vkml_dtype_narrow(dtype, &beyond, 1, &bits);
    }
    return bits;
}
