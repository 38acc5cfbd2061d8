/* The extended instruction sets: GLSL.std.450, printf, and the lines of debug information. */
#include <spirv/unified1/GLSL.std.450.h>
#include <string.h>

#include "runtime/simulator/decode/decoder.h"

enum {
    FIRST_ARGUMENT = 5,
    MAX_ARGUMENTS = 3, /* of GLSL.std.450 */
    DEBUG_SOURCE = 35,
    DEBUG_LINE = 103,
};

/* What is common enough to run on whole subgroups. maths.h has the rest. */
typedef struct {
    uint8_t instruction, arguments;
    sim_operation operation;
    const char *negative; /* why a negative argument leaves the result undefined, if it does */
} direct_row;

static const direct_row direct[] = {
    {GLSLstd450FAbs, 1, SIM_FABS, NULL},
    {GLSLstd450SAbs, 1, SIM_ABS, NULL},
    {GLSLstd450Floor, 1, SIM_FLOOR, NULL},
    {GLSLstd450Ceil, 1, SIM_CEIL, NULL},
    {GLSLstd450Trunc, 1, SIM_TRUNC, NULL},
    {GLSLstd450RoundEven, 1, SIM_ROUND_EVEN, NULL},
    {GLSLstd450Round, 1, SIM_ROUND_EVEN, NULL},
    {GLSLstd450Fma, 3, SIM_FMA, NULL},
    {GLSLstd450Sqrt, 1, SIM_SQRT, "the square root of a negative number"},
    {GLSLstd450InverseSqrt, 1, SIM_RSQRT, "the square root of a negative number"},
    {GLSLstd450Exp, 1, SIM_EXP, NULL},
    {GLSLstd450Exp2, 1, SIM_EXP2, NULL},
    {GLSLstd450Log, 1, SIM_LOG, "the logarithm of a negative number"},
    {GLSLstd450Log2, 1, SIM_LOG2, "the logarithm of a negative number"},
    {GLSLstd450Tanh, 1, SIM_TANH, NULL},
    {GLSLstd450FMin, 2, SIM_FMIN, NULL},
    {GLSLstd450FMax, 2, SIM_FMAX, NULL},
    {GLSLstd450NMin, 2, SIM_FMIN, NULL},
    {GLSLstd450NMax, 2, SIM_FMAX, NULL},
    {GLSLstd450UMin, 2, SIM_UMIN, NULL},
    {GLSLstd450UMax, 2, SIM_UMAX, NULL},
    {GLSLstd450SMin, 2, SIM_SMIN, NULL},
    {GLSLstd450SMax, 2, SIM_SMAX, NULL},
};

typedef struct {
    uint8_t instruction;
    sim_operation max, min, less;
} clamp_row;

static const clamp_row clamps[] = {
    {GLSLstd450FClamp, SIM_FMAX, SIM_FMIN, SIM_FLESS},
    {GLSLstd450NClamp, SIM_FMAX, SIM_FMIN, SIM_FLESS},
    {GLSLstd450UClamp, SIM_UMAX, SIM_UMIN, SIM_ULESS},
    {GLSLstd450SClamp, SIM_SMAX, SIM_SMIN, SIM_SLESS},
};

static sim_slot argument(sim_decoder *d, uint32_t which, uint32_t index)
{
    return vkml_sim_slot(d, vkml_sim_value_at(d, FIRST_ARGUMENT + which), index);
}

static void apply_direct(sim_decoder *d, const direct_row *row)
{
    const sim_type *type = vkml_sim_type_at(d, 1);
    sim_slot *slots = vkml_sim_result(d);
    for (uint32_t i = 0; i < type->scalars; i++) {
        sim_slot in[MAX_ARGUMENTS] = {SIM_ZERO, SIM_ZERO, SIM_ZERO};
        for (uint32_t k = 0; k < row->arguments; k++) {
            in[k] = argument(d, k, i);
        }
        slots[i] = vkml_sim_apply3(d, row->operation, type->dtype, in[0], in[1], in[2]);
        if (row->negative) {
            slots[i] = vkml_sim_guard(
                d, slots[i], sim_is_wide(type->dtype),
                (sim_hazard){SIM_FLESS, type->dtype, in[0], SIM_ZERO, SIM_ZERO, row->negative});
        }
    }
}

static void apply_clamp(sim_decoder *d, const clamp_row *row)
{
    const sim_type *type = vkml_sim_type_at(d, 1);
    sim_slot *slots = vkml_sim_result(d);
    for (uint32_t i = 0; i < type->scalars; i++) {
        sim_slot low = argument(d, 1, i), high = argument(d, 2, i);
        sim_slot raised = sim_apply(d, row->max, type->dtype, argument(d, 0, i), low);
        slots[i] = vkml_sim_guard(d, sim_apply(d, row->min, type->dtype, raised, high),
                                  sim_is_wide(type->dtype),
                                  (sim_hazard){row->less, type->dtype, high, low, SIM_ZERO,
                                               "a clamp whose minimum is above its maximum"});
    }
}

static void pack_halves(sim_decoder *d)
{
    sim_slot low = sim_compute32(d, SIM_TO_F16, argument(d, 0, 0), SIM_ZERO);
    sim_slot high = sim_compute32(d, SIM_TO_F16, argument(d, 0, 1), SIM_ZERO);
    *vkml_sim_result(d) = sim_compute32(d, SIM_OR, low, sim_immediate(d, SIM_SHIFT_LEFT, high, 16));
}

static void unpack_halves(sim_decoder *d)
{
    sim_slot word = argument(d, 0, 0), *slots = vkml_sim_result(d);
    slots[0] = sim_compute32(d, SIM_FROM_F16, sim_immediate(d, SIM_AND, word, 0xFFFF), SIM_ZERO);
    slots[1] =
        sim_compute32(d, SIM_FROM_F16, sim_immediate(d, SIM_SHIFT_RIGHT, word, 16), SIM_ZERO);
}

/* ---- Calls of maths.h, lane by lane */

/* One scalar of a value, or all of them if `index` is negative. */
static sim_operand part_of(sim_decoder *d, sim_value value, int64_t index)
{
    if (index < 0) {
        return vkml_sim_operand(d, value, VKML_SIM_MAX_COMPONENTS);
    }
    sim_slot *slot = SIM_KEEP(d, sim_slot, 1);
    *slot = vkml_sim_slot(d, value, (uint32_t)index);
    sim_expect(d, value.type->dtype);
    return (sim_operand){value.type->dtype, 1, slot};
}

static bool is_elementwise(uint32_t instruction)
{
    return instruction <= GLSLstd450Ldexp
               ? instruction != GLSLstd450Determinant && instruction != GLSLstd450MatrixInverse
               : instruction >= GLSLstd450FindILsb;
}

/* Where it can, each scalar gets a call of its own, so that an undefined one spoils no other. */
static void emit_calls(sim_decoder *d, vkml_sim_function *function, const sim_value results[2],
                       uint32_t count)
{
    sim_expect(d, results[0].type && count && count <= MAX_ARGUMENTS);
    bool is_split = is_elementwise(sim_word(d, 4));
    for (int64_t i = is_split ? 0 : -1; i < (is_split ? (int64_t)results[0].type->scalars : 0);
         i++) {
        sim_call *call = SIM_KEEP(d, sim_call, 1);
        call->function = function;
        for (size_t k = 0; k < 2 && results[k].type; k++) {
            call->results[k] = part_of(d, results[k], i);
        }
        call->arguments.items = SIM_KEEP(d, sim_operand, count);
        for (uint32_t k = 0; k < count; k++) {
            call->arguments.items[call->arguments.count++] =
                part_of(d, vkml_sim_value_at(d, FIRST_ARGUMENT + k), i);
        }
        vkml_sim_emit(d, (sim_op){.code = SIM_OP_CALL, .detail = call});
    }
}

static void call_function(sim_decoder *d, uint32_t instruction)
{
    vkml_sim_function *function = vkml_sim_maths_find(instruction);
    if (!function) {
        vkml_sim_refuse(d, "instruction %u of GLSL.std.450", instruction);
    }
    const sim_type *type = vkml_sim_type_at(d, 1);
    sim_value result = vkml_sim_fresh(d, type), parts[2] = {result};
    if (instruction == GLSLstd450Modf || instruction == GLSLstd450Frexp) {
        sim_pointer second = vkml_sim_pointer_at(d, FIRST_ARGUMENT + 1);
        parts[1] = vkml_sim_fresh(d, second.type);
        emit_calls(d, function, parts, 1);
        vkml_sim_store(d, &second, parts[1]);
    } else {
        for (uint32_t i = 0; type->kind == SIM_TYPE_STRUCT && i < vkml_min(type->count, 2); i++) {
            parts[i] = (sim_value){.type = type->members[i].type,
                                   .slots = result.slots + type->members[i].first_scalar};
        }
        emit_calls(d, function, parts, vkml_word_count(d->instruction) - FIRST_ARGUMENT);
    }
    vkml_sim_define(d, result);
}

static void decode_glsl(sim_decoder *d, uint32_t instruction)
{
    for (size_t i = 0; i < VKML_COUNT(direct); i++) {
        if (direct[i].instruction == instruction) {
            apply_direct(d, &direct[i]);
            return;
        }
    }
    for (size_t i = 0; i < VKML_COUNT(clamps); i++) {
        if (clamps[i].instruction == instruction) {
            apply_clamp(d, &clamps[i]);
            return;
        }
    }
    if (instruction == GLSLstd450PackHalf2x16) {
        pack_halves(d);
    } else if (instruction == GLSLstd450UnpackHalf2x16) {
        unpack_halves(d);
    } else {
        call_function(d, instruction);
    }
}

static void decode_printf(sim_decoder *d)
{
    sim_call *call = SIM_KEEP(d, sim_call, 1);
    call->format = vkml_sim_string_at(d, FIRST_ARGUMENT);
    for (uint32_t word = FIRST_ARGUMENT + 1; sim_has_word(d, word); word++) {
        /* A string has no value, and no conversion takes one. */
        if (!vkml_sim_id(d, sim_word(d, word))->value.type) {
            continue;
        }
        sim_value value = vkml_sim_value_at(d, word);
        sim_operand operand = {VKML_U32, 0, NULL};
        if (value.type->dtype && value.type->scalars <= VKML_SIM_MAX_COMPONENTS) {
            operand = vkml_sim_operand(d, value, VKML_SIM_MAX_COMPONENTS);
        }
        if (value.type->kind == SIM_TYPE_POINTER) {
            operand = part_of(d, value, 1);
        }
        vkml_must(&d->escape, VKML_APPEND(d->arena, &call->arguments, operand, d->escape.err));
    }
    d->program->is_ordered = true;
    d->program->most_arguments = vkml_max(d->program->most_arguments, call->arguments.count);
    vkml_sim_emit(d, (sim_op){.code = SIM_OP_CALL, .detail = call});
}

static void decode_debug(sim_decoder *d, uint32_t instruction)
{
    if (instruction == DEBUG_SOURCE) {
        vkml_sim_id(d, sim_word(d, 2))->definition =
            vkml_sim_id(d, sim_word(d, FIRST_ARGUMENT))->definition;
    } else if (instruction == DEBUG_LINE) {
        vkml_sim_set_site(d, vkml_sim_string_at(d, FIRST_ARGUMENT),
                          (uint32_t)vkml_sim_constant_at(d, FIRST_ARGUMENT + 1),
                          (uint32_t)vkml_sim_constant_at(d, FIRST_ARGUMENT + 3));
    }
}

bool vkml_sim_decode_extended(sim_decoder *d)
{
    uint32_t opcode = vkml_opcode(d->instruction);
    if (opcode != SpvOpExtInst && opcode != VKML_OP_EXT_INST_WITH_FORWARD_REFS) {
        return false;
    }
    const char *set = vkml_sim_string_at(d, 3);
    if (strcmp(set, "GLSL.std.450") == 0) {
        decode_glsl(d, sim_word(d, 4));
    } else if (strcmp(set, "NonSemantic.DebugPrintf") == 0) {
        decode_printf(d);
    } else if (vkml_starts_with(set, "NonSemantic.Shader.DebugInfo.")) {
        decode_debug(d, sim_word(d, 4));
    } else if (!vkml_starts_with(set, "NonSemantic.")) {
        vkml_sim_refuse(d, "the instruction set '%s'", set);
    }
    return true;
}
