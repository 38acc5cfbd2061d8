/* The values of constants, which the sizes of groups and of arrays need. */
#include "compiler/spirv/module.h"

static uint64_t low_bits(uint64_t value, uint64_t size_bytes)
{
    return size_bytes && size_bytes < 8 ? value & ((UINT64_C(1) << size_bytes * 8) - 1) : value;
}

static int64_t extended(uint64_t value, uint64_t size_bytes)
{
    uint64_t sign = size_bytes && size_bytes < 8 ? UINT64_C(1) << (size_bytes * 8 - 1) : 0;
    return (int64_t)((low_bits(value, size_bytes) ^ sign) - sign);
}

/* An operand, read both ways: the instruction decides which applies, not the type. */
typedef struct {
    uint64_t u;
    int64_t s;
} integer;

static bool divide(uint32_t opcode, integer a, integer b, uint64_t *value)
{
    if (b.u == 0 || (a.s == INT64_MIN && b.s == -1)) {
        return false;
    }
    int64_t remainder = a.s % b.s;
    bool signs_differ = remainder && (remainder < 0) != (b.s < 0);
    *value = opcode == SpvOpUDiv   ? a.u / b.u
             : opcode == SpvOpUMod ? a.u % b.u
             : opcode == SpvOpSDiv ? (uint64_t)(a.s / b.s)
             : opcode == SpvOpSRem ? (uint64_t)remainder
                                   : (uint64_t)(remainder + (signs_differ ? b.s : 0));
    return true;
}

static bool operate(uint32_t opcode, integer a, integer b, integer c, uint64_t *value)
{
    if (opcode == SpvOpUDiv || opcode == SpvOpSDiv || opcode == SpvOpUMod || opcode == SpvOpSRem ||
        opcode == SpvOpSMod) {
        return divide(opcode, a, b, value);
    }
    const struct {
        uint32_t opcode;
        uint64_t value;
    } results[] = {
        {SpvOpIAdd, a.u + b.u},
        {SpvOpISub, a.u - b.u},
        {SpvOpIMul, a.u * b.u},
        {SpvOpSNegate, -a.u},
        {SpvOpNot, ~a.u},
        {SpvOpUConvert, a.u},
        {SpvOpSConvert, (uint64_t)a.s},
        {SpvOpBitcast, a.u},
        {SpvOpShiftLeftLogical, a.u << b.u % 64},
        {SpvOpShiftRightLogical, a.u >> b.u % 64},
        {SpvOpShiftRightArithmetic, (uint64_t)(a.s >> b.u % 64)},
        {SpvOpBitwiseAnd, a.u & b.u},
        {SpvOpBitwiseOr, a.u | b.u},
        {SpvOpBitwiseXor, a.u ^ b.u},
        {SpvOpLogicalAnd, a.u && b.u},
        {SpvOpLogicalOr, a.u || b.u},
        {SpvOpLogicalNot, !a.u},
        {SpvOpLogicalEqual, a.u == b.u},
        {SpvOpLogicalNotEqual, a.u != b.u},
        {SpvOpIEqual, a.u == b.u},
        {SpvOpINotEqual, a.u != b.u},
        {SpvOpULessThan, a.u < b.u},
        {SpvOpSLessThan, a.s < b.s},
        {SpvOpULessThanEqual, a.u <= b.u},
        {SpvOpSLessThanEqual, a.s <= b.s},
        {SpvOpUGreaterThan, a.u > b.u},
        {SpvOpSGreaterThan, a.s > b.s},
        {SpvOpUGreaterThanEqual, a.u >= b.u},
        {SpvOpSGreaterThanEqual, a.s >= b.s},
        {SpvOpSelect, a.u ? b.u : c.u},
    };
    for (size_t i = 0; i < VKML_COUNT(results); i++) {
        if (results[i].opcode == opcode) {
            *value = results[i].value;
            return true;
        }
    }
    return false;
}

static bool evaluate_operation(const vkml_spirv_module *module, const vkml_spirv_id *id,
                               uint64_t *value)
{
    enum {
        FIRST_OPERAND = 4
    };
    integer operands[3] = {0};
    for (uint32_t i = 0; i < 3 && FIRST_OPERAND + i < vkml_word_count(id->definition); i++) {
        const vkml_spirv_id *operand = vkml_spirv_operand(module, id, FIRST_OPERAND + i);
        if (!operand->is_known) {
            return false;
        }
        uint64_t size_bytes = vkml_spirv_get(module, operand->type_id)->size_bytes;
        operands[i] = (integer){operand->value, extended(operand->value, size_bytes)};
    }
    return operate(vkml_word(id->definition, 3), operands[0], operands[1], operands[2], value);
}

bool vkml_spirv_evaluate(const vkml_spirv_module *module, const vkml_spirv_id *id, uint64_t *value)
{
    const vkml_spirv_id *type = vkml_spirv_get(module, id->type_id);
    *value = 0;
    if (type->opcode != SpvOpTypeInt && type->opcode != SpvOpTypeBool) {
        return false;
    }
    switch (id->opcode) {
    case SpvOpConstantTrue:
    case SpvOpSpecConstantTrue:
        *value = 1;
        return true;
    case SpvOpConstantFalse:
    case SpvOpSpecConstantFalse:
    case SpvOpConstantNull:
        return true;
    case SpvOpConstant:
    case SpvOpSpecConstant:
        *value =
            low_bits(vkml_word(id->definition, 3) | (uint64_t)vkml_word(id->definition, 4) << 32,
                     type->size_bytes);
        return true;
    case SpvOpSpecConstantOp: {
        bool is_known = evaluate_operation(module, id, value);
        *value = low_bits(*value, type->size_bytes);
        return is_known;
    }
    default:
        return false;
    }
}
