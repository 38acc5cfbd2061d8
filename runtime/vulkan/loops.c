#include "runtime/vulkan/private/loops.h"

#include <string.h>

#include "base/text.h"
#include "compiler/spirv/module.h"

enum {
    PASSES = 4 /* of the last loop; more than two, as the driver's compiler may peel one off */
};

/* The ids that the added code defines, as offsets from the module's bound. */
enum {
    BOOL,
    U32,
    U64,
    POINTER,
    ONE,
    LIMIT,
    ADDRESS,
    MAIN,
    START,
    CALL,
    ALARM,
    FIRST,
    LOOP,
    COUNT,
    NEXT,
    MORE,
    AFTER,
    IS_CUT,
    RAISE,
    END,
    ID_COUNT
};

typedef struct {
    vkml_text words;
    uint32_t ids[ID_COUNT];
    uint32_t bound;         /* of the kernel's own ids */
    vkml_instruction entry; /* its OpFunction */
    bool has_loop;
} rewriter;

static void emit(rewriter *it, SpvOp opcode, const uint32_t *operands, size_t size_bytes)
{
    uint32_t first = (uint32_t)(1 + size_bytes / sizeof first) << SpvWordCountShift | opcode;
    vkml_text_append(&it->words, &first, sizeof first);
    vkml_text_append(&it->words, operands, size_bytes);
}

#define EMIT(it, opcode, ...)                                                                      \
    emit(it, SpvOp##opcode, (const uint32_t[]){__VA_ARGS__}, sizeof((uint32_t[]){__VA_ARGS__}))

/* A module may declare each scalar type only once, so those that it has are shared. */
static void survey(rewriter *it, const vkml_spirv_module *module, const char *entry_name)
{
    uint32_t entry_id = 0;
    for (uint32_t i = 0; i < ID_COUNT; i++) {
        it->ids[i] = it->bound + i;
    }
    VKML_EACH_INSTRUCTION(instruction, module) {
        uint32_t opcode = vkml_opcode(instruction);
        uint32_t second = vkml_word(instruction, 2);
        if (opcode == SpvOpEntryPoint && strcmp(vkml_string_at(instruction, 3), entry_name) == 0) {
            entry_id = second;
        } else if (opcode == SpvOpFunction && second == entry_id) {
            it->entry = instruction;
        } else if (opcode == SpvOpTypeBool) {
            it->ids[BOOL] = vkml_word(instruction, 1);
        } else if (opcode == SpvOpTypeInt && second >= 32 && !vkml_word(instruction, 3)) {
            it->ids[second == 32 ? U32 : U64] = vkml_word(instruction, 1);
        }
        it->has_loop |= opcode == SpvOpLoopMerge;
    }
}

static void declare_features(rewriter *it)
{
    static const char name[32] = "SPV_KHR_physical_storage_buffer";
    uint32_t extension[sizeof name / sizeof(uint32_t)];
    memcpy(extension, name, sizeof name);
    EMIT(it, Capability, SpvCapabilityInt64);
    EMIT(it, Capability, SpvCapabilityPhysicalStorageBufferAddresses);
    emit(it, SpvOpExtension, extension, sizeof extension);
}

static void declare_constants(rewriter *it, uint64_t address)
{
    const uint32_t *id = it->ids;
    if (id[BOOL] >= it->bound) {
        EMIT(it, TypeBool, id[BOOL]);
    }
    if (id[U32] >= it->bound) {
        EMIT(it, TypeInt, id[U32], 32, 0);
    }
    if (id[U64] >= it->bound) {
        EMIT(it, TypeInt, id[U64], 64, 0);
    }
    EMIT(it, TypePointer, id[POINTER], SpvStorageClassPhysicalStorageBuffer, id[U32]);
    EMIT(it, Constant, id[U32], id[ONE], 1);
    EMIT(it, Constant, id[U32], id[LIMIT], PASSES);
    EMIT(it, Constant, id[U64], id[ADDRESS], (uint32_t)address, (uint32_t)(address >> 32));
}

/* entry(); count = *alarm; do count++; while (count < PASSES); if (count != PASSES) *alarm = 1;
 * The count starts from memory, so that no compiler can work the loop out. */
static void define_main(rewriter *it)
{
    const uint32_t *id = it->ids;
    uint32_t void_type = vkml_word(it->entry, 1);
    EMIT(it, Function, void_type, id[MAIN], SpvFunctionControlMaskNone, vkml_word(it->entry, 4));
    EMIT(it, Label, id[START]);
    EMIT(it, FunctionCall, void_type, id[CALL], vkml_word(it->entry, 2));
    EMIT(it, ConvertUToPtr, id[POINTER], id[ALARM], id[ADDRESS]);
    EMIT(it, Load, id[U32], id[FIRST], id[ALARM], SpvMemoryAccessAlignedMask, 4);
    EMIT(it, Branch, id[LOOP]);

    EMIT(it, Label, id[LOOP]);
    EMIT(it, Phi, id[U32], id[COUNT], id[FIRST], id[START], id[NEXT], id[LOOP]);
    EMIT(it, IAdd, id[U32], id[NEXT], id[COUNT], id[ONE]);
    EMIT(it, ULessThan, id[BOOL], id[MORE], id[NEXT], id[LIMIT]);
    EMIT(it, LoopMerge, id[AFTER], id[LOOP], SpvLoopControlDontUnrollMask);
    EMIT(it, BranchConditional, id[MORE], id[LOOP], id[AFTER]);

    EMIT(it, Label, id[AFTER]);
    EMIT(it, INotEqual, id[BOOL], id[IS_CUT], id[NEXT], id[LIMIT]);
    EMIT(it, SelectionMerge, id[END], SpvSelectionControlMaskNone);
    EMIT(it, BranchConditional, id[IS_CUT], id[RAISE], id[END]);
    EMIT(it, Label, id[RAISE]);
    EMIT(it, Store, id[ALARM], id[ONE], SpvMemoryAccessAlignedMask, 4);
    EMIT(it, Branch, id[END]);

    EMIT(it, Label, id[END]);
    emit(it, SpvOpReturn, id, 0);
    emit(it, SpvOpFunctionEnd, id, 0);
}

/* Copies `count` words, of which the one at `index` becomes `value`. */
static void copy_with(rewriter *it, const uint32_t *words, uint32_t count, uint32_t index,
                      uint32_t value)
{
    for (uint32_t i = 0; i < count; i++) {
        vkml_text_append(&it->words, i == index ? &value : &words[i], sizeof value);
    }
}

static void copy_instruction(rewriter *it, vkml_instruction instruction)
{
    uint32_t opcode = vkml_opcode(instruction);
    uint32_t count = vkml_word_count(instruction);
    uint32_t entry_id = vkml_word(it->entry, 2);
    if (opcode == SpvOpMemoryModel) {
        copy_with(it, instruction, count, 1, SpvAddressingModelPhysicalStorageBuffer64);
    } else if (opcode == SpvOpEntryPoint && vkml_word(instruction, 2) == entry_id) {
        copy_with(it, instruction, count, 2, it->ids[MAIN]);
    } else if ((opcode == SpvOpExecutionMode || opcode == SpvOpExecutionModeId) &&
               vkml_word(instruction, 1) == entry_id) {
        copy_with(it, instruction, count, 1, it->ids[MAIN]);
    } else {
        vkml_text_append(&it->words, instruction, count * sizeof *instruction);
    }
}

static void rewrite(rewriter *it, const vkml_spirv_module *module, uint64_t address)
{
    copy_with(it, module->first - VKML_SPIRV_HEADER_WORDS, VKML_SPIRV_HEADER_WORDS,
              VKML_SPIRV_BOUND_WORD, it->bound + ID_COUNT);
    bool has_features = false;
    bool has_constants = false;
    VKML_EACH_INSTRUCTION(instruction, module) {
        if (!has_features && vkml_opcode(instruction) != SpvOpCapability) {
            declare_features(it);
            has_features = true;
        }
        if (!has_constants && vkml_opcode(instruction) == SpvOpFunction) {
            declare_constants(it, address);
            has_constants = true;
        }
        copy_instruction(it, instruction);
    }
    define_main(it);
}

/* Lavapipe's addresses are the host's. This one becomes part of each kernel, which the driver finds
 * in its cache only if the address is that of earlier runs; a buffer's would not be. */
bool vkml_loops_prepare(vkml_vk_device *device, vkml_error *err)
{
    if (!vkml_physical_is_old_lavapipe(&device->physical)) {
        return true;
    }
    device->loop_alarm = vkml_page_map(&device->arena, 0x70000000, err);
    return device->loop_alarm;
}

const vkml_kernel *vkml_loops_watch(vkml_vk_device *device, const vkml_kernel *kernel,
                                    vkml_arena *arena, vkml_error *err)
{
    if (!device->loop_alarm) {
        return kernel;
    }
    const vkml_spirv_module module = vkml_spirv_unindexed(kernel->spirv, kernel->spirv_words);
    rewriter it = {.words.arena = arena, .bound = kernel->spirv[VKML_SPIRV_BOUND_WORD]};
    survey(&it, &module, kernel->spirv_entry);
    if (!it.has_loop || !it.entry) {
        return kernel;
    }
    rewrite(&it, &module, (uintptr_t)device->loop_alarm);
    vkml_kernel copy = *kernel;
    copy.spirv = (const void *)vkml_text_finish(&it.words, err);
    copy.spirv_words = it.words.length / sizeof *copy.spirv;
    return copy.spirv ? vkml_arena_copy(arena, &copy, sizeof copy, err) : NULL;
}

bool vkml_loops_ran_whole(vkml_vk_device *device, vkml_error *err)
{
    return !device->loop_alarm || !atomic_exchange(device->loop_alarm, 0) ||
           vkml_fail(err, VKML_ERR_UNSUPPORTED, VKML_NOWHERE,
                     "a kernel was cut short, and needs a newer device: %s",
                     device->physical.info.caveat);
}
