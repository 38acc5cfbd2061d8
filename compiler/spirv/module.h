/* An index of a SPIR-V module: what defines each id, and what is said about it. Any words may be
 * given: a missing operand reads as 0, and an unknown id as one that nothing defines. */
#ifndef VKML_COMPILER_SPIRV_MODULE_H
#define VKML_COMPILER_SPIRV_MODULE_H

#include <spirv/unified1/spirv.h>

#include "base/tensor/texel.h"

enum {
    VKML_SPIRV_HEADER_WORDS = 5,
    VKML_SPIRV_BOUND_WORD = 3, /* of the header: every id is below it */
};

/* What Debian 12's headers lack. */
enum {
    VKML_OP_TYPE_UNTYPED_POINTER = 4417,
    VKML_OP_TYPE_COOPMAT = 4456,
    VKML_OP_COOPMAT_LOAD = 4457,
    VKML_OP_COOPMAT_STORE = 4458,
    VKML_OP_COOPMAT_MUL_ADD = 4459,
    VKML_OP_CONSTANT_REPLICATE = 4461,
    VKML_OP_CONSTRUCT_REPLICATE = 4463,
    VKML_OP_COOPVEC_MUL = 5289,
    VKML_OP_COOPVEC_MUL_ADD = 5292,
    VKML_OP_COOPVEC_LOAD = 5302,
    VKML_OP_COOPVEC_STORE = 5303,
    VKML_OP_COOPMAT_LOAD_TENSOR = 5367,
    VKML_OP_COOPMAT_STORE_TENSOR = 5368,
};

/* Points to an instruction's first word. */
typedef const uint32_t *vkml_instruction;

static inline uint32_t vkml_opcode(vkml_instruction instruction)
{
    return *instruction & SpvOpCodeMask;
}

static inline uint32_t vkml_word_count(vkml_instruction instruction)
{
    return *instruction >> SpvWordCountShift;
}

static inline uint32_t vkml_word(vkml_instruction instruction, uint32_t index)
{
    return index < vkml_word_count(instruction) ? instruction[index] : 0;
}

/* The string that starts at word `index`; "" if it has no end. */
const char *vkml_string_at(vkml_instruction instruction, uint32_t index);

typedef struct {
    const char *name;
    uint32_t offset_bytes, matrix_stride_bytes;
    bool has_offset, row_major, is_read_only;
} vkml_spirv_member;

typedef struct {
    vkml_instruction definition;
    uint32_t opcode, type_id;
    const char *name;

    uint32_t set, binding, constant_id, stride_bytes;
    bool has_binding, has_constant_id, is_buffer_block, is_group_size, is_read_only;
    bool is_unused; /* by the entry point; known only after vkml_spirv_mark_unused */
    VKML_LIST(vkml_spirv_member) members; /* of a struct */

    uint64_t value;      /* of an integer or boolean constant */
    bool is_known;       /* `value` could be worked out */
    uint64_t size_bytes; /* of a type without any padding, up to UINT64_MAX */
} vkml_spirv_id;

typedef struct {
    vkml_instruction first, end;
    uint32_t bound;
    uint32_t *places; /* of each id in `ids`, whose first item stands for the undefined */
    VKML_LIST(vkml_spirv_id) ids;
} vkml_spirv_module;

/* Whether the words are a header and whole instructions, as an index needs them. */
bool vkml_spirv_is_well_framed(const uint32_t *words, size_t count);

/* The index belongs to the arena, and points into `words`. */
bool vkml_spirv_index(vkml_arena *arena, const uint32_t *words, size_t count,
                      vkml_spirv_module *module, vkml_error *err);

/* Works the values and sizes out again, after constants have been changed in place. */
void vkml_spirv_update(vkml_spirv_module *module);

/* Works out an integer or boolean constant from the ids before it. False, with a value of 0, for
 * anything else. */
bool vkml_spirv_evaluate(const vkml_spirv_module *module, const vkml_spirv_id *id, uint64_t *value);

/* Enough for VKML_EACH_INSTRUCTION, of words that have been indexed before. */
static inline vkml_spirv_module vkml_spirv_unindexed(const uint32_t *words, size_t count)
{
    return (vkml_spirv_module){.first = words + VKML_SPIRV_HEADER_WORDS, .end = words + count};
}

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a declaration cannot take them. */
#define VKML_EACH_INSTRUCTION(instruction, module)                                                 \
    for (vkml_instruction instruction = (module)->first; (instruction) < (module)->end;            \
         (instruction) += vkml_word_count(instruction))

static inline uint32_t vkml_spirv_place(const vkml_spirv_module *module, uint32_t id)
{
    return id < module->bound ? module->places[id] : 0;
}

/* Never NULL. */
static inline const vkml_spirv_id *vkml_spirv_get(const vkml_spirv_module *module, uint32_t id)
{
    return &module->ids.items[vkml_spirv_place(module, id)];
}

/* What word `index` of an id's definition refers to. Only a pointer type may look ahead; for any
 * other a later id reads as undefined, so no chain of types is a loop unless through a pointer. */
const vkml_spirv_id *vkml_spirv_operand(const vkml_spirv_module *module, const vkml_spirv_id *id,
                                        uint32_t index);

/* The storage class of a variable, and the type that it holds. */
uint32_t vkml_spirv_storage(const vkml_spirv_id *variable);
const vkml_spirv_id *vkml_spirv_held(const vkml_spirv_module *module,
                                     const vkml_spirv_id *variable);

/* The type inside any arrays, and how many of it there are: 0 if that is unbounded. */
const vkml_spirv_id *vkml_spirv_unarray(const vkml_spirv_module *module, const vkml_spirv_id *type,
                                        uint64_t *count);

/* Of a scalar type, and of an OpTypeImage's format. None for what has no such name. */
vkml_dtype vkml_spirv_dtype(const vkml_spirv_id *scalar);
vkml_dtype vkml_spirv_dtype_as(const vkml_spirv_id *scalar, bool is_signed);
vkml_texel_format vkml_spirv_texel_format(uint32_t image_format);

/* Makes the source's language unknown, in place: validators and layers from before Slang had a
 * number of its own reject the module for it. */
void vkml_spirv_hide_language(const vkml_spirv_module *module);

#endif
