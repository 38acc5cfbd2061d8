/* From one scalar type to another, by value and by bits. */
#include <math.h>

#include "runtime/simulator/decode/decoder.h"

static sim_slot unary(sim_decoder *d, sim_operation operation, bool wide, sim_slot slot)
{
    return vkml_sim_compute(d, operation, wide, slot, SIM_ZERO, SIM_ZERO);
}

static sim_slot truncated(sim_decoder *d, sim_slot slot, uint32_t size_bytes)
{
    return size_bytes < 4 ? sim_immediate(d, SIM_AND, slot, (1u << 8 * size_bytes) - 1) : slot;
}

static sim_slot resize(sim_decoder *d, sim_slot slot, vkml_dtype from, uint32_t size_bytes)
{
    uint32_t from_bytes = sim_size(from);
    if (size_bytes == from_bytes) {
        return slot;
    }
    if (size_bytes < from_bytes) {
        return truncated(d, from_bytes == 8 ? unary(d, SIM_LOW_HALF, false, slot) : slot,
                         size_bytes);
    }
    if (!sim_is_signed(from)) {
        return size_bytes == 8 ? unary(d, SIM_JOIN_HALVES, false, slot) : slot;
    }
    if (from_bytes < 4) {
        slot = sim_immediate(d, SIM_SHIFT_LEFT, slot, 32 - 8 * from_bytes);
        slot = sim_immediate(d, SIM_SHIFT_SIGNED, slot, 32 - 8 * from_bytes);
    }
    return size_bytes == 8 ? unary(d, SIM_EXTEND_SIGN, false, slot)
                           : truncated(d, slot, size_bytes);
}

static sim_slot from_integer(sim_decoder *d, sim_slot slot, vkml_dtype from, vkml_dtype to)
{
    bool wide = sim_is_wide(from), is_signed = sim_is_signed(from);
    slot = resize(d, slot, from, wide ? 8 : 4);
    /* A float has every integer that a half can hold, so it rounds no result twice. */
    if (to == VKML_F32 || to == VKML_F16) {
        slot = unary(d, is_signed ? SIM_S_TO_F32 : SIM_U_TO_F32, wide, slot);
        return vkml_sim_convert(d, slot, VKML_F32, to);
    }
    slot = unary(d, is_signed ? SIM_S_TO_F64 : SIM_U_TO_F64, wide, slot);
    return vkml_sim_convert(d, slot, VKML_F64, to);
}

sim_slot vkml_sim_convert(sim_decoder *d, sim_slot slot, vkml_dtype from, vkml_dtype to)
{
    if (from == to) {
        return slot;
    }
    if (!sim_is_float(from)) {
        return sim_is_float(to) ? from_integer(d, slot, from, to)
                                : resize(d, slot, from, sim_size(to));
    }
    if (sim_size(from) < 4) {
        return vkml_sim_convert(d, unary(d, vkml_sim_small_float(from, false), false, slot),
                                VKML_F32, to);
    }
    bool wide = sim_is_wide(from), is_signed = sim_is_signed(to);
    if (sim_is_float(to)) {
        sim_operation exact = to == VKML_F32 ? SIM_F_TO_F32 : SIM_F_TO_F64;
        return unary(d, sim_size(to) < 4 ? vkml_sim_small_float(to, true) : exact, wide, slot);
    }
    if (sim_is_wide(to)) {
        return unary(d, is_signed ? SIM_F_TO_S64 : SIM_F_TO_U64, wide, slot);
    }
    return truncated(d, unary(d, is_signed ? SIM_F_TO_S32 : SIM_F_TO_U32, wide, slot),
                     sim_size(to));
}

static sim_slot to_integer(sim_decoder *d, sim_slot slot, vkml_dtype from, vkml_dtype to)
{
    vkml_dtype working = sim_is_wide(from) ? VKML_F64 : VKML_F32;
    double limit = ldexp(1, 8 * (int)sim_size(to) - sim_is_signed(to));
    slot = vkml_sim_convert(d, slot, from, working);
    sim_hazard hazard = {SIM_OUTSIDE,
                         working,
                         slot,
                         vkml_sim_float(d, working, sim_is_signed(to) ? -limit : 0),
                         vkml_sim_float(d, working, limit),
                         "a conversion of a float that its integer type cannot hold"};
    return vkml_sim_guard(d, vkml_sim_convert(d, slot, working, to), sim_is_wide(to), hazard);
}

/* Holds a float within the finite range of `to`, and lets a NaN through. */
static sim_slot saturate(sim_decoder *d, sim_slot slot, vkml_dtype dtype, vkml_dtype to)
{
    double largest = vkml_dtype_about(to)->max;
    sim_slot held = sim_apply(d, SIM_FMIN, dtype, slot, vkml_sim_float(d, dtype, largest));
    held = sim_apply(d, SIM_FMAX, dtype, held, vkml_sim_float(d, dtype, -largest));
    sim_slot is_nan = sim_apply(d, SIM_UNORDERED, dtype, slot, SIM_ZERO);
    return vkml_sim_select(d, is_nan, sim_is_wide(dtype), slot, held);
}

/* Takes a float that was rounded to the nearest one step back, if that led away from zero. */
static sim_slot toward_zero(sim_decoder *d, sim_slot exact, vkml_dtype from, sim_slot rounded,
                            vkml_dtype to)
{
    sim_slot before =
        sim_compute64(d, SIM_FABS, vkml_sim_convert(d, exact, from, VKML_F64), SIM_ZERO);
    sim_slot after =
        sim_compute64(d, SIM_FABS, vkml_sim_convert(d, rounded, to, VKML_F64), SIM_ZERO);
    sim_slot less = sim_apply(d, SIM_SUB, to, rounded, vkml_sim_constant(d, to, 1));
    return vkml_sim_select(d, sim_compute64(d, SIM_FLESS, before, after), sim_is_wide(to), less,
                           rounded);
}

static sim_slot to_float(sim_decoder *d, sim_slot slot, vkml_dtype from, vkml_dtype to)
{
    const sim_id *id = vkml_sim_id(d, sim_word(d, 2));
    if (id->saturates) {
        slot = saturate(d, vkml_sim_convert(d, slot, from, VKML_F64), VKML_F64, to);
        from = VKML_F64;
    }
    sim_slot rounded = vkml_sim_convert(d, slot, from, to);
    if (!id->has_rounding || id->rounding == SpvFPRoundingModeRTE) {
        return rounded;
    }
    if (id->rounding != SpvFPRoundingModeRTZ) {
        vkml_sim_refuse(d, "rounding toward an infinity");
    }
    return toward_zero(d, slot, from, rounded, to);
}

static vkml_dtype with_sign(vkml_dtype dtype, bool is_signed)
{
    return sim_is_float(dtype) ? dtype : vkml_sim_integer(sim_size(dtype), is_signed);
}

/* The operand of a conversion. Matrices of two types may differ in which thread has an element. */
static sim_value converted_operand(sim_decoder *d)
{
    sim_value value = vkml_sim_value_at(d, 3);
    const sim_layout *layout = vkml_sim_type_at(d, 1)->layout;
    return layout ? vkml_sim_relayout(d, value, layout) : value;
}

static void convert_value(sim_decoder *d, bool is_signed)
{
    sim_value value = converted_operand(d);
    const sim_type *type = vkml_sim_type_at(d, 1);
    vkml_dtype from = with_sign(value.type->dtype, is_signed);
    vkml_dtype to = with_sign(type->dtype, is_signed);
    sim_slot *slots = vkml_sim_result(d);
    for (uint32_t i = 0; i < type->scalars; i++) {
        sim_slot slot = vkml_sim_slot(d, value, i);
        slots[i] = sim_is_float(to)     ? to_float(d, slot, from, to)
                   : sim_is_float(from) ? to_integer(d, slot, from, to)
                                        : vkml_sim_convert(d, slot, from, to);
    }
}

static void quantize(sim_decoder *d)
{
    sim_value value = vkml_sim_value_at(d, 3);
    sim_slot *slots = vkml_sim_result(d);
    for (uint32_t i = 0; i < vkml_sim_type_at(d, 1)->scalars; i++) {
        sim_slot half = unary(d, SIM_TO_F16, false, vkml_sim_slot(d, value, i));
        slots[i] = sim_compute32(d, SIM_FLUSH, unary(d, SIM_FROM_F16, false, half),
                                 vkml_sim_float(d, VKML_F32, 0x1p-14));
    }
}

/* ---- By bits */

/* `size_bytes` of dense scalars, from byte `at` on. */
static sim_slot take_bytes(sim_decoder *d, sim_operand from, uint32_t at, uint32_t size_bytes)
{
    uint32_t each = sim_size(from.dtype);
    sim_expect(d, (at + size_bytes - 1) / each < from.count);
    if (size_bytes > each) {
        sim_slot low = take_bytes(d, from, at, size_bytes / 2);
        sim_slot high = take_bytes(d, from, at + size_bytes / 2, size_bytes / 2);
        return size_bytes == 8
                   ? sim_compute32(d, SIM_JOIN_HALVES, low, high)
                   : sim_compute32(d, SIM_OR, low,
                                   sim_immediate(d, SIM_SHIFT_LEFT, high, 4 * size_bytes));
    }
    sim_slot slot = from.slots[at / each];
    if (size_bytes == each) {
        return slot;
    }
    if (each == 8) {
        slot = unary(d, at % 8 < 4 ? SIM_LOW_HALF : SIM_HIGH_HALF, false, slot);
    }
    uint32_t within = at % each % 4;
    return truncated(d, within ? sim_immediate(d, SIM_SHIFT_RIGHT, slot, 8 * within) : slot,
                     size_bytes);
}

/* A pointer counts as its address. One that is made of a number came from nowhere. */
static void cast(sim_decoder *d, bool resizes)
{
    const sim_type *type = vkml_sim_type_at(d, 1);
    bool to_pointer = type->kind == SIM_TYPE_POINTER;
    bool from_pointer = vkml_sim_symbol_at(d, 3).type->kind == SIM_TYPE_POINTER;
    if (to_pointer && from_pointer) {
        sim_pointer pointer = vkml_sim_pointer_at(d, 3);
        sim_expect(d, type->element && pointer.space != SIM_LOCAL && !pointer.resource);
        pointer.type = type->element;
        vkml_sim_define_pointer(d, pointer);
        return;
    }
    sim_value value = converted_operand(d);
    sim_operand from = {value.type->dtype, value.type->scalars - from_pointer,
                        value.slots + from_pointer};
    uint32_t size_bytes = sim_size(type->dtype);
    sim_slot *slots = vkml_sim_result(d) + to_pointer;
    for (uint32_t i = 0; i < type->scalars - to_pointer; i++) {
        uint32_t taken = resizes ? sim_size(from.dtype) : size_bytes;
        slots[i] = resize(d, take_bytes(d, from, i * taken, taken), vkml_sim_integer(taken, false),
                          size_bytes);
    }
}

bool vkml_sim_decode_conversion(sim_decoder *d)
{
    switch (vkml_opcode(d->instruction)) {
    case SpvOpConvertFToU:
    case SpvOpConvertUToF:
    case SpvOpUConvert:
    case SpvOpFConvert:
    case VKML_OP_COOPMAT_CONVERT:
        convert_value(d, false);
        return true;
    case SpvOpConvertFToS:
    case SpvOpConvertSToF:
    case SpvOpSConvert:
        convert_value(d, true);
        return true;
    case SpvOpQuantizeToF16:
        quantize(d);
        return true;
    case SpvOpBitcast:
        cast(d, false);
        return true;
    case SpvOpConvertPtrToU:
    case SpvOpConvertUToPtr:
        cast(d, true);
        return true;
    default:
        return false;
    }
}
