#include "compiler/spirv/atomics.h"

#include <string.h>

#include "compiler/spirv/module.h"

enum {
    LOAD_WORDS = 4
};

/* Each has a result type, a result and a pointer as its first operands. */
static bool is_update(vkml_instruction instruction)
{
    uint32_t opcode = vkml_opcode(instruction);
    return (opcode >= SpvOpAtomicExchange && opcode <= SpvOpAtomicXor) ||
           opcode == SpvOpAtomicFAddEXT || opcode == SpvOpAtomicFMinEXT ||
           opcode == SpvOpAtomicFMaxEXT;
}

bool vkml_kernel_has_atomics(const vkml_kernel *kernel)
{
    const vkml_spirv_module words = vkml_spirv_unindexed(kernel->spirv, kernel->spirv_words);
    VKML_EACH_INSTRUCTION(instruction, &words) {
        if (is_update(instruction)) {
            return true;
        }
    }
    return false;
}

static bool updates_buffer(const vkml_spirv_module *module, vkml_instruction instruction)
{
    if (!is_update(instruction)) {
        return false;
    }
    const vkml_spirv_id *pointer = vkml_spirv_get(module, vkml_word(instruction, 3));
    const vkml_spirv_id *type = vkml_spirv_get(module, pointer->type_id);
    return type->opcode == SpvOpTypePointer &&
           vkml_word(type->definition, 2) == SpvStorageClassStorageBuffer;
}

const vkml_kernel *vkml_kernel_expose_atomics(const vkml_kernel *kernel, vkml_arena *arena,
                                              vkml_error *err)
{
    if (!vkml_kernel_has_atomics(kernel)) {
        return kernel;
    }
    /* No update is shorter than a load. */
    vkml_spirv_module module;
    vkml_kernel *copy = vkml_arena_copy(arena, kernel, sizeof *kernel, err);
    uint32_t *words = VKML_NEW(arena, uint32_t, 2 * kernel->spirv_words, err);
    if (!copy || !words ||
        !vkml_spirv_index(arena, kernel->spirv, kernel->spirv_words, &module, err)) {
        return NULL;
    }
    memcpy(words, kernel->spirv, VKML_SPIRV_HEADER_WORDS * sizeof *words);
    size_t count = VKML_SPIRV_HEADER_WORDS;
    VKML_EACH_INSTRUCTION(instruction, &module) {
        if (updates_buffer(&module, instruction)) {
            words[count++] = LOAD_WORDS << SpvWordCountShift | SpvOpLoad;
            words[count++] = instruction[1];
            words[count++] = words[VKML_SPIRV_BOUND_WORD]++;
            words[count++] = instruction[3];
        }
        memcpy(words + count, instruction, vkml_word_count(instruction) * sizeof *words);
        count += vkml_word_count(instruction);
    }
    copy->spirv = words;
    copy->spirv_words = count;
    return copy;
}
