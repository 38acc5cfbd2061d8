#include "compiler/spirv/draft.h"

#include <string.h>

#include "compiler/spirv/module.h"

/* Of SPV_KHR_bfloat16, which Debian 12's headers lack. */
enum {
    ENCODING_BFLOAT16 = 0,
    CAPABILITY_TYPE = 5116,
    CAPABILITY_DOT_PRODUCT = 5117,
    CAPABILITY_COOPMAT = 5118,
};

enum {
    BITS = 16,
    TYPE_WORDS = 4, /* of an integer type, and of a float type with an encoding */
};

static bool declares_bfloat16(vkml_instruction instruction)
{
    return vkml_opcode(instruction) == SpvOpTypeFloat &&
           vkml_word_count(instruction) == TYPE_WORDS && instruction[3] == ENCODING_BFLOAT16;
}

/* Whether the value is a bfloat16, or a vector of them. */
static bool is_bfloat16(const vkml_spirv_module *module, const vkml_spirv_id *value)
{
    const vkml_spirv_id *type = vkml_spirv_get(module, value->type_id);
    if (type->opcode == SpvOpTypeVector) {
        type = vkml_spirv_operand(module, type, 2);
    }
    return type->opcode == SpvOpTypeFloat && declares_bfloat16(type->definition);
}

/* Whether an instruction gives the same bits whatever its result's type means by them. */
static bool only_moves(uint32_t opcode)
{
    switch (opcode) {
    case SpvOpUndef:
    case SpvOpConstant:
    case SpvOpConstantNull:
    case SpvOpConstantComposite:
    case SpvOpFunction:
    case SpvOpFunctionParameter:
    case SpvOpFunctionCall:
    case SpvOpLoad:
    case SpvOpVectorExtractDynamic:
    case SpvOpVectorInsertDynamic:
    case SpvOpVectorShuffle:
    case SpvOpCompositeConstruct:
    case SpvOpCompositeExtract:
    case SpvOpCompositeInsert:
    case SpvOpCopyObject:
    case SpvOpBitcast:
    case SpvOpSelect:
    case SpvOpPhi:
        return true;
    default:
        return false;
    }
}

/* The extension allows three ways to compute: conversions, dot products and matrices. */
static bool computes_with_bfloat16(const vkml_spirv_module *module)
{
    VKML_EACH(const vkml_spirv_id, id, &module->ids) {
        if (is_bfloat16(module, id) && !only_moves(id->opcode)) {
            return true;
        }
    }
    VKML_EACH_INSTRUCTION(instruction, module) {
        uint32_t opcode = vkml_opcode(instruction);
        uint32_t capability = opcode == SpvOpCapability ? vkml_word(instruction, 1) : 0;
        bool converts = opcode >= SpvOpConvertFToU && opcode <= SpvOpFConvert;
        if (capability == CAPABILITY_DOT_PRODUCT || capability == CAPABILITY_COOPMAT ||
            (converts && is_bfloat16(module, vkml_spirv_get(module, vkml_word(instruction, 3))))) {
            return true;
        }
    }
    return false;
}

static bool has_short(const vkml_spirv_module *module, bool is_signed)
{
    VKML_EACH(const vkml_spirv_id, id, &module->ids) {
        if (id->opcode == SpvOpTypeInt && vkml_word(id->definition, 2) == BITS &&
            vkml_word(id->definition, 3) == is_signed) {
            return true;
        }
    }
    return false;
}

bool vkml_spirv_lower_bfloat16(vkml_arena *arena, uint32_t *words, size_t *count, vkml_error *err)
{
    vkml_spirv_module module;
    if (!vkml_spirv_index(arena, words, *count, &module, err)) {
        return false;
    }
    /* No scalar type may be declared twice, so the new one takes the sign that is free. */
    bool is_signed = has_short(&module, false);
    if (has_short(&module, is_signed) || computes_with_bfloat16(&module)) {
        return true;
    }
    uint32_t type_id = 0;
    uint32_t *extension = NULL;
    VKML_EACH_INSTRUCTION(instruction, &module) {
        uint32_t *edited = words + (instruction - words);
        uint32_t opcode = vkml_opcode(instruction);
        if (opcode == SpvOpCapability && vkml_word(instruction, 1) == CAPABILITY_TYPE) {
            edited[1] = SpvCapabilityInt16;
        } else if (opcode == SpvOpExtension &&
                   strcmp(vkml_string_at(instruction, 1), "SPV_KHR_bfloat16") == 0) {
            extension = edited;
        } else if (declares_bfloat16(instruction)) {
            type_id = instruction[1];
            edited[0] = TYPE_WORDS << SpvWordCountShift | SpvOpTypeInt;
            edited[3] = is_signed;
        } else if (opcode == SpvOpConstant && vkml_word(instruction, 1) == type_id && is_signed &&
                   vkml_word(instruction, 3) > INT16_MAX) {
            edited[3] |= ~(uint32_t)UINT16_MAX; /* a signed literal fills its word */
        }
    }
    if (extension) {
        const uint32_t *rest = extension + vkml_word_count(extension);
        *count -= vkml_word_count(extension);
        memmove(extension, rest, (size_t)(module.end - rest) * sizeof *words);
    }
    return true;
}
