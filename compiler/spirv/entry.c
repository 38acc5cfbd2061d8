/* One entry point of a module that came from elsewhere, which may have several, and may declare far
 * more than any of them uses. */
#include <string.h>

#include "compiler/spirv/draft.h"

enum {
    ENTRY_FUNCTION = 2,
    ENTRY_NAME = 3,
};

static bool is_compute_entry(vkml_instruction instruction)
{
    return vkml_opcode(instruction) == SpvOpEntryPoint &&
           vkml_word(instruction, 1) == SpvExecutionModelGLCompute;
}

bool vkml_spirv_list_entries(vkml_arena *arena, const vkml_spirv_module *module,
                             vkml_strings *names, vkml_error *err)
{
    VKML_EACH_INSTRUCTION(instruction, module) {
        if (is_compute_entry(instruction) &&
            !VKML_APPEND(arena, names, vkml_string_at(instruction, ENTRY_NAME), err)) {
            return false;
        }
    }
    return true;
}

static vkml_instruction find_entry(const vkml_spirv_module *module, const char *name)
{
    VKML_EACH_INSTRUCTION(instruction, module) {
        if (is_compute_entry(instruction) &&
            strcmp(vkml_string_at(instruction, ENTRY_NAME), name) == 0) {
            return instruction;
        }
    }
    return NULL;
}

typedef struct {
    uint32_t first, end;
} word_range;

/* The words that can name a variable or a function. The rest are literals, or cannot. */
static word_range operands_of(vkml_instruction instruction)
{
    switch (vkml_opcode(instruction)) {
    case SpvOpLoad:
    case SpvOpArrayLength:
        return (word_range){3, 4};
    case SpvOpStore:
    case SpvOpCopyMemory:
        return (word_range){1, 3};
    case SpvOpExtInst:
        return (word_range){5, vkml_word_count(instruction)};
    case SpvOpVariable:
        return (word_range){4, 5};
    case SpvOpFunction:
    case SpvOpLine:
    case SpvOpSwitch:
    case SpvOpBranchConditional:
    case SpvOpLoopMerge:
    case SpvOpSelectionMerge:
    case SpvOpVectorShuffle:
    case SpvOpCompositeExtract:
    case SpvOpCompositeInsert:
    case VKML_OP_COOPMAT_MUL_ADD:
        return (word_range){0, 0};
    default:
        return (word_range){1, vkml_word_count(instruction)};
    }
}

typedef VKML_LIST(vkml_instruction) function_list;

static bool use(vkml_arena *arena, vkml_spirv_module *module, uint32_t operand,
                function_list *unvisited, vkml_error *err)
{
    vkml_spirv_id *id = &module->ids.items[vkml_spirv_place(module, operand)];
    bool is_new_function = id->is_unused && id->opcode == SpvOpFunction;
    id->is_unused = false;
    return !is_new_function || VKML_APPEND(arena, unvisited, id->definition, err);
}

bool vkml_spirv_mark_unused(vkml_arena *arena, vkml_spirv_module *module, const char *entry,
                            vkml_error *err)
{
    VKML_EACH(vkml_spirv_id, id, &module->ids) {
        id->is_unused = id->opcode == SpvOpFunction || id->opcode == SpvOpVariable;
    }
    vkml_instruction start = find_entry(module, entry);
    function_list unvisited = {0};
    bool ok = !start || use(arena, module, vkml_word(start, ENTRY_FUNCTION), &unvisited, err);
    while (ok && unvisited.count) {
        vkml_instruction it = unvisited.items[--unvisited.count];
        do {
            word_range operands = operands_of(it);
            for (uint32_t i = operands.first; ok && i < operands.end; i++) {
                ok = use(arena, module, vkml_word(it, i), &unvisited, err);
            }
            it += vkml_word_count(it);
        } while (it < module->end && vkml_opcode(it) != SpvOpFunction);
    }
    return ok;
}

/* A variable in the interface counts as used, and would need a descriptor. */
static size_t write_entry(const vkml_spirv_module *module, vkml_instruction entry, uint32_t *words)
{
    size_t count = ENTRY_NAME + strlen(vkml_string_at(entry, ENTRY_NAME)) / sizeof *words + 1;
    count = vkml_min(count, vkml_word_count(entry));
    memcpy(words, entry, count * sizeof *words);
    for (size_t i = count; i < vkml_word_count(entry); i++) {
        const vkml_spirv_id *variable = vkml_spirv_get(module, entry[i]);
        if (!variable->is_unused || vkml_spirv_storage(variable) == SpvStorageClassInput) {
            words[count++] = entry[i];
        }
    }
    words[0] = (uint32_t)count << SpvWordCountShift | SpvOpEntryPoint;
    return count;
}

bool vkml_spirv_select_entry(vkml_arena *arena, vkml_spirv_module *module, vkml_kernel *kernel,
                             vkml_error *err)
{
    vkml_instruction entry = find_entry(module, kernel->entry);
    uint32_t *words = VKML_NEW(arena, uint32_t, kernel->spirv_words, err);
    if (!words || !vkml_spirv_mark_unused(arena, module, kernel->entry, err)) {
        return false;
    }
    size_t count = VKML_SPIRV_HEADER_WORDS;
    memcpy(words, kernel->spirv, count * sizeof *words);
    VKML_EACH_INSTRUCTION(it, module) {
        uint32_t opcode = vkml_opcode(it);
        bool is_mode = opcode == SpvOpExecutionMode || opcode == SpvOpExecutionModeId;
        if (it == entry) {
            count += write_entry(module, entry, words + count);
        } else if (is_mode ? entry && vkml_word(it, 1) == vkml_word(entry, ENTRY_FUNCTION)
                           : opcode != SpvOpEntryPoint) {
            memcpy(words + count, it, vkml_word_count(it) * sizeof *words);
            count += vkml_word_count(it);
        }
    }
    kernel->spirv = words;
    kernel->spirv_words = count;
    return true;
}
