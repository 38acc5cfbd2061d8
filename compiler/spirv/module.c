#define SPV_ENABLE_UTILITY_CODE
#include "compiler/spirv/module.h"

#include <string.h>

enum {
    MAX_BOUND = 0x3FFFFF, /* the specification's limit */
    ENCODING_BFLOAT16 = 0,
    ENCODING_E4M3 = 4214,
};

/* The header defines it inline only. */
extern inline void SpvHasResultAndType(SpvOp opcode, bool *hasResult, bool *hasResultType);

const char *vkml_string_at(vkml_instruction instruction, uint32_t index)
{
    uint32_t count = vkml_word_count(instruction);
    return index < count && memchr(instruction + index, 0, (count - index) * sizeof *instruction)
               ? (const char *)(instruction + index)
               : "";
}

const vkml_spirv_id *vkml_spirv_operand(const vkml_spirv_module *module, const vkml_spirv_id *id,
                                        uint32_t index)
{
    const vkml_spirv_id *operand = vkml_spirv_get(module, vkml_word(id->definition, index));
    return operand < id || id->opcode == SpvOpTypePointer || operand->opcode == SpvOpTypePointer
               ? operand
               : module->ids.items;
}

uint32_t vkml_spirv_storage(const vkml_spirv_id *variable)
{
    return vkml_word(variable->definition, 3);
}

const vkml_spirv_id *vkml_spirv_held(const vkml_spirv_module *module, const vkml_spirv_id *variable)
{
    return vkml_spirv_operand(module, vkml_spirv_get(module, variable->type_id), 3);
}

static uint64_t saturated_product(uint64_t a, uint64_t b)
{
    uint64_t product = 0;
    return vkml_multiply(a, b, &product) ? product : UINT64_MAX;
}

const vkml_spirv_id *vkml_spirv_unarray(const vkml_spirv_module *module, const vkml_spirv_id *type,
                                        uint64_t *count)
{
    *count = 1;
    while (type->opcode == SpvOpTypeArray || type->opcode == SpvOpTypeRuntimeArray) {
        *count = saturated_product(*count, vkml_spirv_operand(module, type, 3)->value);
        type = vkml_spirv_operand(module, type, 2);
    }
    return type;
}

static uint64_t dense_size(const vkml_spirv_module *module, const vkml_spirv_id *type)
{
    uint64_t size_bytes = 0;
    switch (type->opcode) {
    case SpvOpTypeBool:
        return 4;
    case SpvOpTypeInt:
    case SpvOpTypeFloat:
        return vkml_word(type->definition, 2) / 8;
    case SpvOpTypePointer:
        return 8;
    case SpvOpTypeVector:
    case SpvOpTypeMatrix:
        return saturated_product(vkml_spirv_operand(module, type, 2)->size_bytes,
                                 vkml_word(type->definition, 3));
    case SpvOpTypeArray:
        return saturated_product(vkml_spirv_operand(module, type, 2)->size_bytes,
                                 vkml_spirv_operand(module, type, 3)->value);
    case SpvOpTypeStruct:
        for (uint32_t i = 2; i < vkml_word_count(type->definition); i++) {
            if (!vkml_add(size_bytes, vkml_spirv_operand(module, type, i)->size_bytes,
                          &size_bytes)) {
                return UINT64_MAX;
            }
        }
        return size_bytes;
    default:
        return 0;
    }
}

/* Which word holds the id that an instruction defines, or 0. The type, if any, is before it. */
static uint32_t result_word(uint32_t opcode)
{
    bool has_result = false;
    bool has_type = false;
    switch (opcode) {
    case VKML_OP_TYPE_COOPMAT:
        return 1;
    case VKML_OP_COOPMAT_LOAD:
    case VKML_OP_COOPMAT_LOAD_TENSOR:
    case VKML_OP_COOPMAT_MUL_ADD:
    case VKML_OP_CONSTANT_REPLICATE:
    case VKML_OP_CONSTRUCT_REPLICATE:
        return 2;
    default:
        SpvHasResultAndType((SpvOp)opcode, &has_result, &has_type);
        return has_result ? 1 + has_type : 0;
    }
}

static bool define(vkml_arena *arena, vkml_spirv_module *module, vkml_instruction instruction,
                   vkml_error *err)
{
    uint32_t opcode = vkml_opcode(instruction);
    uint32_t at = result_word(opcode);
    uint32_t result = at ? vkml_word(instruction, at) : 0;
    if (result == 0 || result >= module->bound || module->places[result]) {
        return true;
    }
    vkml_spirv_id *id = VKML_PUSH(arena, &module->ids, err);
    if (!id) {
        return false;
    }
    module->places[result] = (uint32_t)module->ids.count - 1;
    *id = (vkml_spirv_id){.definition = instruction,
                          .opcode = opcode,
                          .type_id = at == 2 ? instruction[1] : 0,
                          .name = ""};
    id->size_bytes = dense_size(module, id);
    id->is_known = vkml_spirv_evaluate(module, id, &id->value);
    if (opcode != SpvOpTypeStruct) {
        return true;
    }
    id->members.count = vkml_word_count(instruction) - 2;
    id->members.items = VKML_NEW(arena, vkml_spirv_member, id->members.count, err);
    return id->members.items != NULL;
}

static void decorate(vkml_spirv_id *id, uint32_t decoration, uint32_t value)
{
    switch (decoration) {
    case SpvDecorationDescriptorSet:
        id->set = value;
        break;
    case SpvDecorationBinding:
        id->binding = value;
        id->has_binding = true;
        break;
    case SpvDecorationSpecId:
        id->constant_id = value;
        id->has_constant_id = true;
        break;
    case SpvDecorationArrayStride:
        id->stride_bytes = value;
        break;
    case SpvDecorationBufferBlock:
        id->is_buffer_block = true;
        break;
    case SpvDecorationNonWritable:
        id->is_read_only = true;
        break;
    case SpvDecorationBuiltIn:
        id->is_group_size = value == SpvBuiltInWorkgroupSize;
        break;
    default:
        break;
    }
}

static void decorate_member(vkml_spirv_member *member, uint32_t decoration, uint32_t value)
{
    if (decoration == SpvDecorationOffset) {
        member->offset_bytes = value;
        member->has_offset = true;
    } else if (decoration == SpvDecorationMatrixStride) {
        member->matrix_stride_bytes = value;
    } else if (decoration == SpvDecorationRowMajor) {
        member->row_major = true;
    } else if (decoration == SpvDecorationNonWritable) {
        member->is_read_only = true;
    }
}

static void annotate(vkml_spirv_module *module, vkml_instruction instruction)
{
    uint32_t place = vkml_spirv_place(module, vkml_word(instruction, 1));
    if (!place) {
        return;
    }
    vkml_spirv_id *id = &module->ids.items[place];
    uint32_t opcode = vkml_opcode(instruction);
    uint32_t member = vkml_word(instruction, 2);
    if (opcode == SpvOpName) {
        id->name = vkml_string_at(instruction, 2);
    } else if (opcode == SpvOpDecorate) {
        decorate(id, vkml_word(instruction, 2), vkml_word(instruction, 3));
    } else if (opcode == SpvOpMemberName && member < id->members.count) {
        id->members.items[member].name = vkml_string_at(instruction, 3);
    } else if (opcode == SpvOpMemberDecorate && member < id->members.count) {
        decorate_member(&id->members.items[member], vkml_word(instruction, 3),
                        vkml_word(instruction, 4));
    }
}

bool vkml_spirv_is_well_framed(const uint32_t *words, size_t count)
{
    if (count < VKML_SPIRV_HEADER_WORDS || words[0] != SpvMagicNumber ||
        words[VKML_SPIRV_BOUND_WORD] > MAX_BOUND) {
        return false;
    }
    size_t at = VKML_SPIRV_HEADER_WORDS;
    while (at < count && vkml_word_count(words + at)) {
        at += vkml_word_count(words + at);
    }
    return at == count;
}

bool vkml_spirv_index(vkml_arena *arena, const uint32_t *words, size_t count,
                      vkml_spirv_module *module, vkml_error *err)
{
    static const uint32_t no_words = 0;
    if (!vkml_spirv_is_well_framed(words, count)) {
        return vkml_fail(err, VKML_ERR_COMPILE, VKML_NOWHERE,
                         "the compiler's output is not SPIR-V");
    }
    *module =
        (vkml_spirv_module){.first = words + VKML_SPIRV_HEADER_WORDS,
                            .end = words + count,
                            .bound = words[VKML_SPIRV_BOUND_WORD],
                            .places = VKML_NEW(arena, uint32_t, words[VKML_SPIRV_BOUND_WORD], err)};
    vkml_spirv_id undefined = {.definition = &no_words, .name = ""};
    if (!module->places || !VKML_APPEND(arena, &module->ids, undefined, err)) {
        return false;
    }
    VKML_EACH_INSTRUCTION(instruction, module) {
        if (!define(arena, module, instruction, err)) {
            return false;
        }
    }
    VKML_EACH_INSTRUCTION(instruction, module) {
        annotate(module, instruction);
    }
    return true;
}

void vkml_spirv_update(vkml_spirv_module *module)
{
    VKML_EACH(vkml_spirv_id, id, &module->ids) {
        if (id->opcode == SpvOpFunction) {
            break;
        }
        id->opcode = vkml_opcode(id->definition);
        id->size_bytes = dense_size(module, id);
        id->is_known = vkml_spirv_evaluate(module, id, &id->value);
    }
}

vkml_dtype vkml_spirv_dtype_as(const vkml_spirv_id *scalar, bool is_signed)
{
    bool is_float = scalar->opcode == SpvOpTypeFloat;
    if (!is_float && scalar->opcode != SpvOpTypeInt) {
        return scalar->opcode == SpvOpTypeBool ? VKML_BOOL : VKML_DTYPE_NONE;
    }
    if (is_float && vkml_word_count(scalar->definition) > 3) {
        uint32_t encoding = vkml_word(scalar->definition, 3);
        return encoding == ENCODING_BFLOAT16 ? VKML_BF16
               : encoding == ENCODING_E4M3   ? VKML_F8E4M3
                                             : VKML_F8E5M2;
    }
    /* The plain types come before their exotic peers of the same size. */
    for (vkml_dtype dtype = VKML_F16; dtype < VKML_BOOL; dtype++) {
        const vkml_dtype_info *info = vkml_dtype_about(dtype);
        if (info->size_bytes == scalar->size_bytes && info->is_float == is_float &&
            (is_float || info->is_signed == is_signed)) {
            return dtype;
        }
    }
    return VKML_DTYPE_NONE;
}

vkml_dtype vkml_spirv_dtype(const vkml_spirv_id *scalar)
{
    return vkml_spirv_dtype_as(scalar, vkml_word(scalar->definition, 3) != 0);
}

vkml_texel_format vkml_spirv_texel_format(uint32_t image_format)
{
    static const vkml_texel_format formats[] = {
        [SpvImageFormatRgba32f] = {VKML_F32, 4, false, false},
        [SpvImageFormatRg32f] = {VKML_F32, 2, false, false},
        [SpvImageFormatR32f] = {VKML_F32, 1, false, false},
        [SpvImageFormatRgba16f] = {VKML_F16, 4, false, false},
        [SpvImageFormatRg16f] = {VKML_F16, 2, false, false},
        [SpvImageFormatR16f] = {VKML_F16, 1, false, false},
        [SpvImageFormatRgba16] = {VKML_U16, 4, true, false},
        [SpvImageFormatRg16] = {VKML_U16, 2, true, false},
        [SpvImageFormatR16] = {VKML_U16, 1, true, false},
        [SpvImageFormatRgba8] = {VKML_U8, 4, true, false},
        [SpvImageFormatRg8] = {VKML_U8, 2, true, false},
        [SpvImageFormatR8] = {VKML_U8, 1, true, false},
        [SpvImageFormatRgba16Snorm] = {VKML_I16, 4, true, false},
        [SpvImageFormatRg16Snorm] = {VKML_I16, 2, true, false},
        [SpvImageFormatR16Snorm] = {VKML_I16, 1, true, false},
        [SpvImageFormatRgba8Snorm] = {VKML_I8, 4, true, false},
        [SpvImageFormatRg8Snorm] = {VKML_I8, 2, true, false},
        [SpvImageFormatR8Snorm] = {VKML_I8, 1, true, false},
        [SpvImageFormatRgba32i] = {VKML_I32, 4, false, false},
        [SpvImageFormatRg32i] = {VKML_I32, 2, false, false},
        [SpvImageFormatR32i] = {VKML_I32, 1, false, false},
        [SpvImageFormatRgba16i] = {VKML_I16, 4, false, false},
        [SpvImageFormatRg16i] = {VKML_I16, 2, false, false},
        [SpvImageFormatR16i] = {VKML_I16, 1, false, false},
        [SpvImageFormatRgba8i] = {VKML_I8, 4, false, false},
        [SpvImageFormatRg8i] = {VKML_I8, 2, false, false},
        [SpvImageFormatR8i] = {VKML_I8, 1, false, false},
        [SpvImageFormatRgba32ui] = {VKML_U32, 4, false, false},
        [SpvImageFormatRg32ui] = {VKML_U32, 2, false, false},
        [SpvImageFormatR32ui] = {VKML_U32, 1, false, false},
        [SpvImageFormatRgba16ui] = {VKML_U16, 4, false, false},
        [SpvImageFormatRg16ui] = {VKML_U16, 2, false, false},
        [SpvImageFormatR16ui] = {VKML_U16, 1, false, false},
        [SpvImageFormatRgba8ui] = {VKML_U8, 4, false, false},
        [SpvImageFormatRg8ui] = {VKML_U8, 2, false, false},
        [SpvImageFormatR8ui] = {VKML_U8, 1, false, false},
        [SpvImageFormatR64ui] = {VKML_U64, 1, false, false},
        [SpvImageFormatR64i] = {VKML_I64, 1, false, false},
    };
    return image_format < VKML_COUNT(formats) ? formats[image_format] : (vkml_texel_format){0};
}

void vkml_spirv_hide_language(const vkml_spirv_module *module)
{
    VKML_EACH_INSTRUCTION(instruction, module) {
        if (vkml_opcode(instruction) == SpvOpSource && vkml_word_count(instruction) > 1) {
            ((uint32_t *)instruction)[1] = SpvSourceLanguageUnknown;
        }
    }
}
