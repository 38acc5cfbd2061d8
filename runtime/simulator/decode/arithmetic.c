/* Instructions that work on each scalar alone, and where their results are undefined. */
#include <math.h>

#include "runtime/simulator/decode/decoder.h"

/* The dtype in which an operation takes operands of `dtype`. */
static vkml_dtype working_dtype(sim_class class, vkml_dtype dtype)
{
    if (class == SIM_F) {
        return sim_is_wide(dtype) ? VKML_F64 : VKML_F32;
    }
    return vkml_sim_integer(sim_is_wide(dtype) ? 8 : 4, class == SIM_S);
}

static sim_slot flush(sim_decoder *d, sim_slot slot, vkml_dtype dtype)
{
    if (!(d->flushed_sizes & sim_size(dtype)) || slot == SIM_ZERO) {
        return slot;
    }
    sim_slot least = vkml_sim_float(d, working_dtype(SIM_F, dtype),
                                    ldexp(1, vkml_dtype_about(dtype)->min_exponent));
    return vkml_sim_compute(d, SIM_FLUSH, sim_is_wide(dtype), slot, least, SIM_ZERO);
}

static sim_slot widen(sim_decoder *d, sim_class class, vkml_dtype dtype, sim_slot slot)
{
    if (class != SIM_F) {
        vkml_dtype own = vkml_sim_integer(sim_size(dtype), class == SIM_S);
        return vkml_sim_convert(d, slot, own, working_dtype(class, dtype));
    }
    sim_expect(d, sim_is_float(dtype));
    return flush(d, vkml_sim_convert(d, slot, dtype, working_dtype(class, dtype)), dtype);
}

sim_slot vkml_sim_apply3(sim_decoder *d, sim_operation operation, vkml_dtype dtype, sim_slot a,
                         sim_slot b, sim_slot c)
{
    const sim_operation_info *info = vkml_sim_operation_about(operation);
    a = widen(d, info->operands, dtype, a);
    b = widen(d, info->operands, dtype, b);
    c = widen(d, info->operands, dtype, c);
    sim_slot result = vkml_sim_compute(d, operation, sim_is_wide(dtype), a, b, c);
    if (info->result == SIM_F) {
        return vkml_sim_convert(d, flush(d, result, dtype), working_dtype(SIM_F, dtype), dtype);
    }
    if (info->result == SIM_U) {
        return vkml_sim_convert(d, result, working_dtype(SIM_U, dtype),
                                vkml_sim_integer(sim_size(dtype), false));
    }
    return result;
}

sim_slot vkml_sim_select(sim_decoder *d, sim_slot condition, bool wide, sim_slot if_true,
                         sim_slot if_false)
{
    if (sim_about(d, condition)->is_constant) {
        return sim_about(d, condition)->value ? if_true : if_false;
    }
    if (wide) {
        condition = sim_compute32(d, SIM_JOIN_HALVES, condition, condition);
    }
    return vkml_sim_compute(d, SIM_SELECT, wide, condition, if_true, if_false);
}

sim_slot vkml_sim_guard(sim_decoder *d, sim_slot result, bool wide, sim_hazard hazard)
{
    sim_class class = vkml_sim_operation_about(hazard.test)->operands;
    sim_op op = {.code = SIM_OP_HAZARD,
                 .wide = sim_is_wide(hazard.dtype),
                 .is_result_wide = wide,
                 .variant = hazard.test,
                 .result = result,
                 .detail = hazard.reason};
    op.a = widen(d, class, hazard.dtype, hazard.a);
    op.b = widen(d, class, hazard.dtype, hazard.b);
    op.c = widen(d, class, hazard.dtype, hazard.c);
    if (vkml_sim_never(d, hazard.test, op.wide, op.a, op.b, op.c)) {
        return result;
    }
    if (sim_about(d, result)->is_uniform) {
        op.result = vkml_sim_reserve(d, 1 + wide); /* others use the constant too */
        vkml_sim_move(d, op.result, result, wide, NULL);
    }
    vkml_sim_emit(d, op);
    return op.result;
}

/* ---- The table */

enum {
    SWAPS = 1,      /* its operands */
    NEGATES = 2,    /* its result */
    FROM_ZERO = 4,  /* the operand comes second, after a zero */
    WITH_ONES = 8,  /* the second operand is all ones */
    DIVIDES = 16,   /* by the second operand */
    OVERFLOWS = 32, /* for the least integer and -1 */
};

static const struct {
    uint16_t opcode;
    uint8_t operation, operands, traits;
} rows[] = {
    {SpvOpIAdd, SIM_ADD, 2, 0},
    {SpvOpISub, SIM_SUB, 2, 0},
    {SpvOpIMul, SIM_MUL, 2, 0},
    {SpvOpSNegate, SIM_SUB, 1, FROM_ZERO},
    {SpvOpUDiv, SIM_UDIV, 2, DIVIDES},
    {SpvOpUMod, SIM_UMOD, 2, DIVIDES},
    {SpvOpSDiv, SIM_SDIV, 2, DIVIDES | OVERFLOWS},
    {SpvOpSRem, SIM_SREM, 2, DIVIDES | OVERFLOWS},
    {SpvOpSMod, SIM_SMOD, 2, DIVIDES | OVERFLOWS},
    {SpvOpBitwiseAnd, SIM_AND, 2, 0},
    {SpvOpBitwiseOr, SIM_OR, 2, 0},
    {SpvOpBitwiseXor, SIM_XOR, 2, 0},
    {SpvOpNot, SIM_XOR, 1, WITH_ONES},
    {SpvOpLogicalAnd, SIM_AND, 2, 0},
    {SpvOpLogicalOr, SIM_OR, 2, 0},
    {SpvOpLogicalNot, SIM_XOR, 1, WITH_ONES},
    {SpvOpLogicalEqual, SIM_EQUAL, 2, 0},
    {SpvOpLogicalNotEqual, SIM_XOR, 2, 0},
    {SpvOpIEqual, SIM_EQUAL, 2, 0},
    {SpvOpINotEqual, SIM_UNEQUAL, 2, 0},
    {SpvOpULessThan, SIM_ULESS, 2, 0},
    {SpvOpULessThanEqual, SIM_ULESS_EQUAL, 2, 0},
    {SpvOpUGreaterThan, SIM_ULESS, 2, SWAPS},
    {SpvOpUGreaterThanEqual, SIM_ULESS_EQUAL, 2, SWAPS},
    {SpvOpSLessThan, SIM_SLESS, 2, 0},
    {SpvOpSLessThanEqual, SIM_SLESS_EQUAL, 2, 0},
    {SpvOpSGreaterThan, SIM_SLESS, 2, SWAPS},
    {SpvOpSGreaterThanEqual, SIM_SLESS_EQUAL, 2, SWAPS},
    {SpvOpFAdd, SIM_FADD, 2, 0},
    {SpvOpFSub, SIM_FSUB, 2, 0},
    {SpvOpFMul, SIM_FMUL, 2, 0},
    {SpvOpVectorTimesScalar, SIM_FMUL, 2, 0},
    {SpvOpMatrixTimesScalar, SIM_FMUL, 2, 0},
    {SpvOpFDiv, SIM_FDIV, 2, 0},
    {SpvOpFRem, SIM_FREM, 2, DIVIDES},
    {SpvOpFMod, SIM_FMOD, 2, DIVIDES},
    {SpvOpFNegate, SIM_FNEGATE, 1, 0},
    {VKML_OP_FMA, SIM_FMA, 3, 0},
    {SpvOpIsNan, SIM_UNORDERED, 1, 0},
    {SpvOpIsInf, SIM_INFINITE, 1, 0},
    {SpvOpFOrdEqual, SIM_FEQUAL, 2, 0},
    {SpvOpFOrdNotEqual, SIM_FUNEQUAL, 2, 0},
    {SpvOpFOrdLessThan, SIM_FLESS, 2, 0},
    {SpvOpFOrdLessThanEqual, SIM_FLESS_EQUAL, 2, 0},
    {SpvOpFOrdGreaterThan, SIM_FLESS, 2, SWAPS},
    {SpvOpFOrdGreaterThanEqual, SIM_FLESS_EQUAL, 2, SWAPS},
    {SpvOpFUnordEqual, SIM_FUNEQUAL, 2, NEGATES},
    {SpvOpFUnordNotEqual, SIM_FEQUAL, 2, NEGATES},
    {SpvOpFUnordLessThan, SIM_FLESS_EQUAL, 2, SWAPS | NEGATES},
    {SpvOpFUnordLessThanEqual, SIM_FLESS, 2, SWAPS | NEGATES},
    {SpvOpFUnordGreaterThan, SIM_FLESS_EQUAL, 2, NEGATES},
    {SpvOpFUnordGreaterThanEqual, SIM_FLESS, 2, NEGATES},
};

static sim_slot guard_division(sim_decoder *d, sim_slot result, vkml_dtype dtype, uint32_t traits,
                               sim_slot a, sim_slot b)
{
    bool wide = sim_is_wide(dtype);
    result = vkml_sim_guard(d, result, wide,
                            (sim_hazard){sim_is_float(dtype) ? SIM_FEQUAL : SIM_EQUAL, dtype, b,
                                         SIM_ZERO, SIM_ZERO, "a division by zero"});
    if (!(traits & OVERFLOWS) ||
        vkml_sim_never(d, SIM_EQUAL, wide, b, vkml_sim_constant(d, dtype, UINT64_MAX), SIM_ZERO)) {
        return result;
    }
    sim_slot least = vkml_sim_constant(d, dtype, UINT64_C(1) << (8 * sim_size(dtype) - 1));
    return vkml_sim_guard(
        d, result, wide,
        (sim_hazard){SIM_OVERFLOWS, dtype, a, b, least, "a division of the least integer by -1"});
}

static sim_slot guard_remainder(sim_decoder *d, sim_slot result, vkml_dtype dtype, sim_slot a,
                                sim_slot b)
{
    sim_slot either = vkml_sim_apply3(d, SIM_OR, dtype, a, b, SIM_ZERO);
    return vkml_sim_guard(
        d, result, sim_is_wide(dtype),
        (sim_hazard){
            SIM_SLESS, dtype, either, SIM_ZERO, SIM_ZERO,
            "the remainder of a negative integer, on a device without VK_KHR_maintenance8"});
}

static void apply_row(sim_decoder *d, sim_operation operation, uint32_t count, uint32_t traits)
{
    sim_value operands[3];
    for (uint32_t i = 0; i < count; i++) {
        operands[i] = vkml_sim_value_at(d, 3 + i);
    }
    vkml_dtype dtype = vkml_sim_symbol_at(d, 3).type->dtype;
    if (operation == SIM_FMUL && !sim_is_float(dtype)) {
        operation = SIM_MUL; /* a cooperative matrix of integers, times a scalar */
    }
    sim_slot *slots = vkml_sim_result(d);
    for (uint32_t i = 0; i < vkml_sim_type_at(d, 1)->scalars; i++) {
        sim_slot in[3] = {SIM_ZERO, SIM_ZERO, SIM_ZERO};
        for (uint32_t j = 0; j < count; j++) {
            in[traits & (SWAPS | FROM_ZERO) ? !j : j] = vkml_sim_slot(d, operands[j], i);
        }
        if (traits & WITH_ONES) {
            in[1] = vkml_sim_constant(d, dtype, UINT64_MAX);
        }
        slots[i] = vkml_sim_apply3(d, operation, dtype, in[0], in[1], in[2]);
        if (traits & NEGATES) {
            slots[i] = sim_immediate(d, SIM_XOR, slots[i], UINT32_MAX);
        }
        if (traits & DIVIDES) {
            slots[i] = guard_division(d, slots[i], dtype, traits, in[0], in[1]);
        }
        if ((operation == SIM_SREM || operation == SIM_SMOD) && !d->target.has_signed_remainders) {
            slots[i] = guard_remainder(d, slots[i], dtype, in[0], in[1]);
        }
    }
}

/* ---- Bits */

static vkml_dtype unsigned_of(vkml_dtype dtype)
{
    return vkml_sim_integer(sim_size(dtype), false);
}

/* Scalar `index` of an operand that counts bits, as a number of `dtype`. */
static sim_slot amount_at(sim_decoder *d, uint32_t word, uint32_t index, vkml_dtype dtype)
{
    sim_value value = vkml_sim_value_at(d, word);
    return vkml_sim_convert(d, vkml_sim_slot(d, value, index), unsigned_of(value.type->dtype),
                            dtype);
}

static sim_slot shift(sim_decoder *d, sim_operation operation, vkml_dtype dtype, sim_slot base,
                      uint32_t index)
{
    sim_slot result = sim_apply(d, operation, dtype, base, amount_at(d, 4, index, dtype));
    vkml_dtype counted = unsigned_of(vkml_sim_symbol_at(d, 4).type->dtype);
    sim_slot bits = vkml_sim_constant(d, counted, 8 * sim_size(dtype));
    return vkml_sim_guard(d, result, sim_is_wide(dtype),
                          (sim_hazard){SIM_ULESS_EQUAL, counted, bits,
                                       amount_at(d, 4, index, counted), SIM_ZERO,
                                       "a shift by the width of its type or more"});
}

static sim_slot bit_field(sim_decoder *d, uint32_t opcode, vkml_dtype dtype, sim_slot base,
                          uint32_t index)
{
    bool inserts = opcode == SpvOpBitFieldInsert, wide = sim_is_wide(dtype);
    sim_slot offset = amount_at(d, 4 + inserts, 0, dtype);
    sim_slot count = amount_at(d, 5 + inserts, 0, dtype);
    sim_slot bits = vkml_sim_constant(d, dtype, 8 * sim_size(dtype));
    sim_slot rest = sim_apply(d, SIM_SUB, dtype, bits, count), result;
    if (inserts) {
        sim_slot ones = vkml_sim_constant(d, dtype, UINT64_MAX);
        sim_slot mask = sim_apply(d, SIM_SHIFT_RIGHT, dtype, ones, rest);
        sim_slot field = vkml_sim_slot(d, vkml_sim_value_at(d, 4), index);
        mask = sim_apply(d, SIM_SHIFT_LEFT, dtype, mask, offset);
        field =
            sim_apply(d, SIM_AND, dtype, sim_apply(d, SIM_SHIFT_LEFT, dtype, field, offset), mask);
        sim_slot kept =
            sim_apply(d, SIM_AND, dtype, base, sim_apply(d, SIM_XOR, dtype, mask, ones));
        result = sim_apply(d, SIM_OR, dtype, kept, field);
    } else {
        sim_slot above = sim_apply(d, SIM_SUB, dtype, rest, offset);
        result = sim_apply(d, opcode == SpvOpBitFieldSExtract ? SIM_SHIFT_SIGNED : SIM_SHIFT_RIGHT,
                           dtype, sim_apply(d, SIM_SHIFT_LEFT, dtype, base, above), rest);
    }
    sim_slot is_empty = sim_apply(d, SIM_EQUAL, dtype, count, SIM_ZERO);
    result = vkml_sim_select(d, is_empty, wide, inserts ? base : SIM_ZERO, result);
    sim_slot end = sim_apply(d, SIM_ADD, dtype, offset, count);
    end = sim_apply(d, SIM_UMAX, dtype, end, sim_apply(d, SIM_UMAX, dtype, offset, count));
    return vkml_sim_guard(d, result, wide,
                          (sim_hazard){SIM_ULESS, dtype, bits, end, SIM_ZERO,
                                       "a bit field beyond the width of its type"});
}

static sim_slot bit_operation(sim_decoder *d, vkml_dtype dtype, sim_slot base, uint32_t index)
{
    uint32_t opcode = vkml_opcode(d->instruction);
    switch (opcode) {
    case SpvOpShiftLeftLogical:
        return shift(d, SIM_SHIFT_LEFT, dtype, base, index);
    case SpvOpShiftRightLogical:
        return shift(d, SIM_SHIFT_RIGHT, dtype, base, index);
    case SpvOpShiftRightArithmetic:
        return shift(d, SIM_SHIFT_SIGNED, dtype, base, index);
    case SpvOpBitCount:
        return vkml_sim_convert(d, sim_apply(d, SIM_BIT_COUNT, dtype, base, SIM_ZERO), dtype,
                                unsigned_of(vkml_sim_type_at(d, 1)->dtype));
    case SpvOpBitReverse:
        base = vkml_sim_compute(d, SIM_BIT_REVERSE, sim_is_wide(dtype), base, SIM_ZERO, SIM_ZERO);
        return sim_size(dtype) < 4
                   ? sim_immediate(d, SIM_SHIFT_RIGHT, base, 32 - 8 * sim_size(dtype))
                   : base;
    default:
        return bit_field(d, opcode, dtype, base, index);
    }
}

bool vkml_sim_decode_arithmetic(sim_decoder *d)
{
    uint32_t opcode = vkml_opcode(d->instruction);
    for (size_t i = 0; i < VKML_COUNT(rows); i++) {
        if (rows[i].opcode == opcode) {
            apply_row(d, rows[i].operation, rows[i].operands, rows[i].traits);
            return true;
        }
    }
    if (opcode < SpvOpShiftRightLogical || opcode > SpvOpBitCount) {
        return false;
    }
    sim_value base = vkml_sim_value_at(d, 3);
    sim_slot *slots = vkml_sim_result(d);
    for (uint32_t i = 0; i < vkml_sim_type_at(d, 1)->scalars; i++) {
        slots[i] = bit_operation(d, unsigned_of(base.type->dtype), vkml_sim_slot(d, base, i), i);
    }
    return true;
}
