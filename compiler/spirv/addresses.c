#include "compiler/spirv/addresses.h"

#include "compiler/spirv/module.h"

typedef enum {
    OTHER,
    POINTING, /* a type that is or holds a pointer to a device address */
    ADDRESS,  /* an integer that was made from such a pointer */
} role;

typedef struct {
    vkml_spirv_module module;
    uint8_t *roles; /* by id */
} scan;

static role role_of(const scan *s, uint32_t id)
{
    return id < s->module.bound ? s->roles[id] : OTHER;
}

static void assign(const scan *s, uint32_t id, role given)
{
    if (id < s->module.bound) {
        s->roles[id] = (uint8_t)given;
    }
}

/* A literal that happens to equal such an id counts too, which errs towards caution. */
static bool has_operand(const scan *s, vkml_instruction instruction, uint32_t first, role wanted)
{
    for (uint32_t i = first; i < vkml_word_count(instruction); i++) {
        if (role_of(s, instruction[i]) == wanted) {
            return true;
        }
    }
    return false;
}

static void note_role(const scan *s, vkml_instruction instruction)
{
    uint32_t opcode = vkml_opcode(instruction);
    bool pointer = (opcode == SpvOpTypePointer || opcode == SpvOpTypeForwardPointer) &&
                   vkml_word(instruction, 2) == SpvStorageClassPhysicalStorageBuffer;
    bool composite =
        opcode == SpvOpTypeStruct || opcode == SpvOpTypeArray || opcode == SpvOpTypeRuntimeArray;
    if (pointer || (composite && has_operand(s, instruction, 2, POINTING))) {
        assign(s, vkml_word(instruction, 1), POINTING);
    } else if (opcode == SpvOpConvertPtrToU) {
        assign(s, vkml_word(instruction, 2), ADDRESS);
    }
}

static bool is_zero(const scan *s, uint32_t id)
{
    const vkml_spirv_id *constant = vkml_spirv_get(&s->module, id);
    return constant->opcode == SpvOpConstant && constant->is_known && !constant->value;
}

static bool depends_on_address(const scan *s, vkml_instruction instruction, bool in_function)
{
    uint32_t storage = vkml_word(instruction, 2), operand = vkml_word(instruction, 3);
    switch (vkml_opcode(instruction)) {
    case VKML_OP_TYPE_UNTYPED_POINTER:
        return true;
    case SpvOpTypePointer:
        return role_of(s, operand) == POINTING && (storage == SpvStorageClassStorageBuffer ||
                                                   storage == SpvStorageClassPhysicalStorageBuffer);
    case SpvOpBitcast:
        return role_of(s, operand) == ADDRESS ||
               role_of(s, vkml_word(instruction, 1)) !=
                   role_of(s, vkml_spirv_get(&s->module, operand)->type_id);
    case SpvOpConvertUToPtr:
        return !is_zero(s, operand);
    case SpvOpIEqual:
    case SpvOpINotEqual:
        return has_operand(s, instruction, 3, ADDRESS) && !is_zero(s, operand) &&
               !is_zero(s, vkml_word(instruction, 4));
    case SpvOpExtInst:
        return has_operand(s, instruction, 5, ADDRESS);
    case SpvOpConvertPtrToU:
    case SpvOpLine:
        return false;
    default:
        return in_function && has_operand(s, instruction, 1, ADDRESS);
    }
}

static bool is_relocatable(const scan *s)
{
    VKML_EACH_INSTRUCTION(instruction, &s->module) {
        note_role(s, instruction);
    }
    bool in_function = false;
    VKML_EACH_INSTRUCTION(instruction, &s->module) {
        in_function |= vkml_opcode(instruction) == SpvOpFunction;
        if (depends_on_address(s, instruction, in_function)) {
            return false;
        }
    }
    return true;
}

bool vkml_kernel_is_relocatable(const vkml_kernel *kernel, bool *relocatable, vkml_error *err)
{
    vkml_arena arena = {0};
    scan s;
    bool ok = vkml_spirv_index(&arena, kernel->spirv, kernel->spirv_words, &s.module, err) &&
              (s.roles = VKML_NEW(&arena, uint8_t, s.module.bound, err));
    *relocatable = ok && is_relocatable(&s);
    vkml_arena_release(&arena);
    return ok;
}
