/* Instructions that combine the scalars of a value: products of vectors and matrices, and
 * arithmetic with two results. */
#include "runtime/simulator/decode/decoder.h"

/* Scalar (i, k) of a matrix is at i + k * rows, and a vector is one row or one column. */
static void multiply(sim_decoder *d, uint32_t rows, uint32_t depth)
{
    sim_value a = vkml_sim_value_at(d, 3), b = vkml_sim_value_at(d, 4);
    const sim_type *type = vkml_sim_type_at(d, 1);
    sim_expect(d, rows && depth);
    sim_slot *slots = vkml_sim_result(d);
    for (uint32_t i = 0; i < type->scalars; i++) {
        for (uint32_t k = 0; k < depth; k++) {
            sim_slot x = vkml_sim_slot(d, a, i % rows + k * rows);
            sim_slot y = vkml_sim_slot(d, b, k + i / rows * depth);
            x = vkml_sim_convert(d, x, a.type->dtype, type->dtype);
            y = vkml_sim_convert(d, y, b.type->dtype, type->dtype);
            sim_slot term = sim_apply(d, SIM_FMUL, type->dtype, x, y);
            slots[i] = k ? sim_apply(d, SIM_FADD, type->dtype, slots[i], term) : term;
        }
    }
}

static void multiply_matrix(sim_decoder *d)
{
    const sim_type *left = vkml_sim_symbol_at(d, 3).type;
    sim_expect(d, left->kind == SIM_TYPE_MATRIX);
    multiply(d, left->element->count, left->count);
}

static void transpose(sim_decoder *d)
{
    sim_value matrix = vkml_sim_value_at(d, 3);
    sim_expect(d, matrix.type->kind == SIM_TYPE_MATRIX);
    uint32_t columns = matrix.type->count, rows = matrix.type->element->count;
    sim_slot *slots = vkml_sim_result(d);
    for (uint32_t i = 0; i < vkml_sim_type_at(d, 1)->scalars; i++) {
        slots[i] = vkml_sim_slot(d, matrix, i % columns * rows + i / columns);
    }
}

static void any_or_all(sim_decoder *d, sim_operation operation)
{
    sim_value vector = vkml_sim_value_at(d, 3);
    sim_slot result = vkml_sim_slot(d, vector, 0);
    for (uint32_t i = 1; i < vector.type->scalars; i++) {
        result = sim_compute32(d, operation, result, vector.slots[i]);
    }
    *vkml_sim_result(d) = result;
}

/* ---- Integers */

static sim_slot high_product(sim_decoder *d, vkml_dtype dtype, sim_slot a, sim_slot b)
{
    if (sim_size(dtype) >= 4) {
        return sim_apply(d, sim_is_signed(dtype) ? SIM_SMUL_HIGH : SIM_UMUL_HIGH, dtype, a, b);
    }
    a = vkml_sim_convert(d, a, dtype, VKML_U32);
    b = vkml_sim_convert(d, b, dtype, VKML_U32);
    sim_slot product = sim_compute32(d, SIM_MUL, a, b);
    return vkml_sim_convert(d, sim_immediate(d, SIM_SHIFT_RIGHT, product, 8 * sim_size(dtype)),
                            VKML_U32, dtype);
}

/* The result is a struct of the low parts and the high ones. */
static void extend(sim_decoder *d, sim_operation operation, bool is_signed)
{
    sim_value a = vkml_sim_value_at(d, 3), b = vkml_sim_value_at(d, 4);
    vkml_dtype dtype = vkml_sim_integer(sim_size(a.type->dtype), is_signed);
    uint32_t count = vkml_sim_type_at(d, 1)->scalars / 2;
    sim_slot *slots = vkml_sim_result(d);
    for (uint32_t i = 0; i < count; i++) {
        sim_slot x = vkml_sim_slot(d, a, i), y = vkml_sim_slot(d, b, i);
        slots[i] = sim_apply(d, operation, dtype, x, y);
        if (operation == SIM_MUL) {
            slots[count + i] = high_product(d, dtype, x, y);
            continue;
        }
        sim_slot carries = sim_apply(d, SIM_ULESS, dtype, operation == SIM_ADD ? slots[i] : x, y);
        slots[count + i] =
            vkml_sim_convert(d, sim_immediate(d, SIM_AND, carries, 1), VKML_U32, dtype);
    }
}

/* A lone word holds four bytes. */
static sim_slot dot_factor(sim_decoder *d, sim_value vector, uint32_t index, bool is_signed,
                           vkml_dtype to)
{
    sim_slot slot = vkml_sim_slot(d, vector, index);
    if (vector.type->scalars > 1) {
        return vkml_sim_convert(d, slot, vkml_sim_integer(sim_size(vector.type->dtype), is_signed),
                                to);
    }
    slot = sim_immediate(d, SIM_AND, sim_immediate(d, SIM_SHIFT_RIGHT, slot, 8 * index), 0xFF);
    return vkml_sim_convert(d, slot, vkml_sim_integer(1, is_signed), to);
}

static sim_slot saturating_add(sim_decoder *d, vkml_dtype dtype, sim_slot a, sim_slot b)
{
    bool wide = sim_is_wide(dtype);
    sim_slot sum = sim_apply(d, SIM_ADD, dtype, a, b);
    if (!sim_is_signed(dtype)) {
        return vkml_sim_select(d, sim_apply(d, SIM_ULESS, dtype, sum, a), wide,
                               vkml_sim_constant(d, dtype, UINT64_MAX), sum);
    }
    uint64_t least = UINT64_C(1) << (8 * sim_size(dtype) - 1);
    sim_slot lowers = sim_apply(d, SIM_SLESS, dtype, b, SIM_ZERO);
    sim_slot wrapped = sim_compute32(d, SIM_XOR, lowers, sim_apply(d, SIM_SLESS, dtype, sum, a));
    sim_slot limit = vkml_sim_select(d, lowers, wide, vkml_sim_constant(d, dtype, least),
                                     vkml_sim_constant(d, dtype, least - 1));
    return vkml_sim_select(d, wrapped, wide, limit, sum);
}

static void integer_dot(sim_decoder *d, bool is_a_signed, bool is_b_signed)
{
    sim_value a = vkml_sim_value_at(d, 3), b = vkml_sim_value_at(d, 4);
    vkml_dtype dtype = vkml_sim_integer(sim_size(vkml_sim_type_at(d, 1)->dtype), is_a_signed);
    sim_slot sum = SIM_ZERO;
    for (uint32_t i = 0; i < (a.type->scalars > 1 ? a.type->scalars : 4); i++) {
        sim_slot x = dot_factor(d, a, i, is_a_signed, dtype);
        sim_slot y = dot_factor(d, b, i, is_b_signed, dtype);
        sum = sim_apply(d, SIM_ADD, dtype, sum, sim_apply(d, SIM_MUL, dtype, x, y));
    }
    if (vkml_opcode(d->instruction) >= SpvOpSDotAccSat) {
        sum = saturating_add(d, dtype, vkml_sim_slot(d, vkml_sim_value_at(d, 5), 0), sum);
    }
    *vkml_sim_result(d) = sum;
}

bool vkml_sim_decode_algebra(sim_decoder *d)
{
    uint32_t opcode = vkml_opcode(d->instruction);
    switch (opcode) {
    case SpvOpDot:
    case SpvOpVectorTimesMatrix:
        multiply(d, 1, vkml_sim_symbol_at(d, 3).type->scalars);
        return true;
    case SpvOpOuterProduct:
        multiply(d, vkml_sim_symbol_at(d, 3).type->scalars, 1);
        return true;
    case SpvOpMatrixTimesVector:
    case SpvOpMatrixTimesMatrix:
        multiply_matrix(d);
        return true;
    case SpvOpTranspose:
        transpose(d);
        return true;
    case SpvOpAny:
    case SpvOpAll:
        any_or_all(d, opcode == SpvOpAny ? SIM_OR : SIM_AND);
        return true;
    case SpvOpIAddCarry:
    case SpvOpISubBorrow:
        extend(d, opcode == SpvOpIAddCarry ? SIM_ADD : SIM_SUB, false);
        return true;
    case SpvOpUMulExtended:
    case SpvOpSMulExtended:
        extend(d, SIM_MUL, opcode == SpvOpSMulExtended);
        return true;
    case SpvOpSDot:
    case SpvOpSDotAccSat:
        integer_dot(d, true, true);
        return true;
    case SpvOpUDot:
    case SpvOpUDotAccSat:
        integer_dot(d, false, false);
        return true;
    case SpvOpSUDot:
    case SpvOpSUDotAccSat:
        integer_dot(d, true, false);
        return true;
    default:
        return false;
    }
}
