/* The needs that lie in an instruction's operands: which memory an atomic works on, how wide the
 * floats of a mode are, whose clock is read, and what the cooperative matrices are like. */
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "compiler/spirv/draft.h"

/* What Debian 12's headers lack. */
enum {
    A_SIGNED = 1,
    B_SIGNED = 2,
    C_SIGNED = 4,
    RESULT_SIGNED = 8,
    SATURATES = 16,
};

/* Operands of OpTypeCooperativeMatrixKHR. */
enum {
    MATRIX_SCALAR = 2,
    MATRIX_SCOPE,
    MATRIX_ROWS,
    MATRIX_COLUMNS,
    MATRIX_USE,
};

typedef struct {
    char text[64]; /* empty for none */
} feature_name;

static const vkml_spirv_id *type_of(const vkml_spirv_module *module, vkml_instruction instruction,
                                    uint32_t word)
{
    return vkml_spirv_get(module, vkml_spirv_get(module, vkml_word(instruction, word))->type_id);
}

static feature_name name_atomic(const vkml_spirv_id *pointer, const vkml_spirv_id *value,
                                const char *operation)
{
    uint32_t storage = vkml_word(pointer->definition, 2), bits = vkml_word(value->definition, 2);
    const char *memory = storage == SpvStorageClassWorkgroup ? "Shared"
                         : storage == SpvStorageClassImage   ? "Image"
                                                             : "Buffer";
    feature_name name = {""};
    if (value->opcode == SpvOpTypeFloat) {
        snprintf(name.text, sizeof name.text, "shader%sFloat%u%s", memory, bits, operation);
    } else if (value->opcode == SpvOpTypeInt && bits == 64) {
        snprintf(name.text, sizeof name.text, "shader%sInt64Atomics", memory);
    }
    return name;
}

static feature_name name_mode(vkml_instruction instruction)
{
    static const char *const modes[] = {"DenormPreserve", "DenormFlushToZero",
                                        "SignedZeroInfNanPreserve", "RoundingModeRTE",
                                        "RoundingModeRTZ"};
    uint32_t index = vkml_word(instruction, 2) - SpvExecutionModeDenormPreserve;
    feature_name name = {""};
    if (index < VKML_COUNT(modes)) {
        snprintf(name.text, sizeof name.text, "shader%sFloat%u", modes[index],
                 vkml_word(instruction, 3));
    }
    return name;
}

static feature_name name_feature(const vkml_spirv_module *module, vkml_instruction it)
{
    uint32_t opcode = vkml_opcode(it);
    const char *operation = "Atomics";
    switch (opcode) {
    case SpvOpExecutionMode:
        return name_mode(it);
    case SpvOpReadClockKHR:
        return vkml_spirv_get(module, vkml_word(it, 3))->value == SpvScopeDevice
                   ? (feature_name){"shaderDeviceClock"}
                   : (feature_name){"shaderSubgroupClock"};
    case SpvOpAtomicStore:
        return name_atomic(type_of(module, it, 1), type_of(module, it, 4), operation);
    case SpvOpAtomicFAddEXT:
        operation = "AtomicAdd";
        break;
    case SpvOpAtomicFMinEXT:
    case SpvOpAtomicFMaxEXT:
        operation = "AtomicMinMax";
        break;
    default:
        if (opcode < SpvOpAtomicLoad || opcode > SpvOpAtomicXor) {
            return (feature_name){""};
        }
    }
    return name_atomic(type_of(module, it, 3), vkml_spirv_get(module, vkml_word(it, 1)), operation);
}

static bool add_feature(vkml_arena *arena, feature_name name, vkml_kernel *kernel, vkml_error *err)
{
    if (!name.text[0] || vkml_strings_contain(&kernel->features, name.text)) {
        return true;
    }
    const char *copy = vkml_arena_copy(arena, name.text, strlen(name.text), err);
    return copy && VKML_APPEND(arena, &kernel->features, copy, err);
}

static vkml_dtype coopmat_dtype(const vkml_spirv_module *module, const vkml_spirv_id *matrix,
                                bool is_signed)
{
    return vkml_spirv_dtype_as(vkml_spirv_operand(module, matrix, MATRIX_SCALAR), is_signed);
}

static uint32_t constant(const vkml_spirv_module *module, const vkml_spirv_id *matrix,
                         uint32_t word)
{
    return (uint32_t)vkml_spirv_operand(module, matrix, word)->value;
}

static bool add_product(vkml_arena *arena, const vkml_spirv_module *module,
                        vkml_instruction product, vkml_kernel *kernel, vkml_error *err)
{
    const vkml_spirv_id *sum = vkml_spirv_get(module, vkml_word(product, 1));
    const vkml_spirv_id *a = type_of(module, product, 3);
    uint32_t flags = vkml_word(product, 6);
    if (a->opcode != VKML_OP_TYPE_COOPMAT) {
        return true;
    }
    vkml_coopmat added = {
        .m = constant(module, sum, MATRIX_ROWS),
        .n = constant(module, sum, MATRIX_COLUMNS),
        .k = constant(module, a, MATRIX_COLUMNS),
        .input = coopmat_dtype(module, a, flags & A_SIGNED),
        .sum = coopmat_dtype(module, sum, flags & RESULT_SIGNED),
        .workgroup_scope = constant(module, sum, MATRIX_SCOPE) == SpvScopeWorkgroup,
        .b = coopmat_dtype(module, type_of(module, product, 4), flags & B_SIGNED),
        .c = coopmat_dtype(module, type_of(module, product, 5), flags & C_SIGNED),
        .saturates = flags & SATURATES,
    };
    added.b = added.b == added.input ? VKML_DTYPE_NONE : added.b;
    added.c = added.c == added.sum ? VKML_DTYPE_NONE : added.c;
    VKML_EACH(const vkml_coopmat, known, &kernel->coopmats) {
        if (vkml_coopmats_equal(known, &added)) {
            return true;
        }
    }
    return VKML_APPEND(arena, &kernel->coopmats, added, err);
}

static bool add_matrix_type(vkml_arena *arena, const vkml_spirv_module *module,
                            const vkml_spirv_id *matrix, vkml_kernel *kernel, vkml_error *err)
{
    bool is_signed = vkml_word(vkml_spirv_operand(module, matrix, MATRIX_SCALAR)->definition, 3);
    vkml_coopmat_type added = {
        .rows = constant(module, matrix, MATRIX_ROWS),
        .columns = constant(module, matrix, MATRIX_COLUMNS),
        .dtype = coopmat_dtype(module, matrix, is_signed),
        .use = vkml_min(constant(module, matrix, MATRIX_USE), VKML_MATRIX_ACCUMULATOR),
        .workgroup_scope = constant(module, matrix, MATRIX_SCOPE) == SpvScopeWorkgroup,
    };
    return VKML_APPEND(arena, &kernel->coopmat_types, added, err);
}

bool vkml_spirv_scan_features(vkml_arena *arena, const vkml_spirv_module *module,
                              vkml_kernel *kernel, vkml_error *err)
{
    VKML_EACH_INSTRUCTION(it, module) {
        bool ok;
        if (vkml_opcode(it) == VKML_OP_COOPMAT_MUL_ADD) {
            ok = add_product(arena, module, it, kernel, err);
        } else if (vkml_opcode(it) == VKML_OP_TYPE_COOPMAT) {
            ok = add_matrix_type(arena, module, vkml_spirv_get(module, vkml_word(it, 1)), kernel,
                                 err);
        } else {
            ok = add_feature(arena, name_feature(module, it), kernel, err);
        }
        if (!ok) {
            return false;
        }
    }
    return true;
}
