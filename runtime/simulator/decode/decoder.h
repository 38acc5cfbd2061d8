/* What the files of the decoder share. It makes one pass over the module, and one over a function
 * for each call of it.
 *
 * Any words may be given. The first fault is thrown, so no function here returns a failure. */
#ifndef VKML_RUNTIME_SIMULATOR_DECODE_DECODER_H
#define VKML_RUNTIME_SIMULATOR_DECODE_DECODER_H

#include "base/escape.h"
#include "base/map.h"
#include "runtime/simulator/decode/opcodes.h"
#include "runtime/simulator/program.h"

enum {
    SIM_MAX_DEPTH = 128,      /* of calls, and of types */
    SIM_INPUT_WORDS = 4,      /* of a built-in variable */
    SIM_MAX_SCALARS = 1 << 20 /* of a value or a local variable */
};

/* ---- Types and values */

typedef enum {
    SIM_TYPE_VOID,
    SIM_TYPE_SCALAR,
    SIM_TYPE_VECTOR, /* cooperative ones too */
    SIM_TYPE_MATRIX,
    SIM_TYPE_ARRAY,
    SIM_TYPE_COOPMAT, /* like a vector of one thread's elements */
    SIM_TYPE_STRUCT,
    SIM_TYPE_POINTER, /* two wide scalars: where it came from, and where it points */
    SIM_TYPE_IMAGE,   /* a region, as is a sampler */
    SIM_TYPE_SAMPLER,
    SIM_TYPE_SAMPLED_IMAGE, /* two regions */
    SIM_TYPE_TENSOR,        /* a layout or a view, like a vector of words */
} sim_type_kind;

typedef struct sim_type sim_type;

typedef struct {
    const sim_type *type;
    vkml_spirv_member declared; /* with an offset even if the module gives none */
    uint32_t first_scalar, first_slot;
} sim_member;

struct sim_type {
    sim_type_kind kind;
    vkml_instruction definition;
    vkml_dtype dtype;        /* of all its scalars; none for a struct */
    const sim_type *element; /* or what a pointer points to; NULL while that is not declared */
    uint32_t count;          /* of elements or members; 0 for a runtime array */
    const sim_member *members;
    uint32_t depth;
    uint32_t scalars, slots; /* above SIM_MAX_SCALARS if it cannot be a value */
    uint64_t size_bytes, stride_bytes;
    uint32_t align_bytes;
    uint32_t storage; /* of a pointer */
    bool is_block, is_volatile, is_coherent;
    const sim_layout *layout; /* of a cooperative matrix */
};

/* A pointer that is known step by step. It takes no op until it is used. */
typedef struct {
    const sim_type *type;
    sim_space space;
    sim_slot base, address; /* as in sim_access */
    const sim_step *path;
    uint64_t offset;
    const sim_resource *resource; /* until all of its arrays are indexed; `base` counts elements */
    const sim_slot *inputs;       /* of a built-in variable: the slots that `offset` counts */
    uint32_t matrix_stride_bytes;
    uint32_t align_bytes; /* that the access at hand promises, or 0 */
    bool row_major, is_push, is_volatile, is_coherent;
} sim_pointer;

/* `slots` has an item for each scalar of the type, unless there is a `pointer`. */
typedef struct {
    const sim_type *type;
    const sim_slot *slots;
    const sim_pointer *pointer;
} sim_value;

typedef struct sim_function sim_function;

typedef struct {
    sim_type *type; /* that it declares */
    sim_value value;
    vkml_instruction definition; /* of a function, a string, an import or a debug source */
    const sim_function *function;
    uint32_t block; /* of a label: its place in its function */
    uint32_t built_in, rounding;
    bool is_built_in, has_rounding, saturates, is_block, is_volatile, is_coherent;
} sim_id;

/* ---- The decoder */

typedef struct {
    uint64_t value;
    bool is_constant, is_uniform, is_preset;
    const char *name; /* of a pointer: that of the parameter that it was loaded from */

    /* Slots that must stay neighbours are a *unit*: a scalar, or a variable that `is_pinned`
     * because it is indexed at run time. The first has its size, and says whether it must never be
     * reused. */
    sim_slot unit;
    uint32_t size;
    bool is_pinned, is_permanent;

    /* Of a local variable. `copy` has the same value, for as long as `stretch` is the decoder's. */
    uint32_t variable_size; /* at its first slot */
    sim_slot copy;
    uint32_t stretch;

} sim_slot_info;

typedef struct {
    uint32_t op, uses;
} sim_label;

typedef struct {
    vkml_arena *arena;  /* the program's */
    vkml_arena scratch; /* the decoder's */
    vkml_escape escape;
    uint64_t work; /* so far, which is limited */

    vkml_spirv_module module;
    vkml_sim_target target;
    vkml_sim_program *program;
    sim_id **ids;
    vkml_instruction instruction; /* the one at hand */
    uint32_t flushed_sizes;       /* of floats whose subnormals become zero, in bytes, as bits */
    bool has_quad_groups;         /* four lanes in a row are a square of threads */

    VKML_LIST(sim_slot_info) slots;
    VKML_LIST(sim_op) ops;
    VKML_LIST(sim_preset) preset_list;
    vkml_map presets, layouts, sites;
    uint32_t depth; /* of calls */

    VKML_LIST(sim_label) labels;
    size_t labelled;  /* the latest op that has a label */
    uint32_t stretch; /* counts the places where paths meet */

    uint32_t site;
    sim_slot thread_index, lane_index;
} sim_decoder;

/* Decodes the instruction at hand, and is false if that is another file's. */
typedef bool sim_handler(sim_decoder *d);

sim_handler vkml_sim_decode_type, vkml_sim_decode_constant, vkml_sim_decode_variable,
    vkml_sim_decode_composite, vkml_sim_decode_arithmetic, vkml_sim_decode_conversion,
    vkml_sim_decode_algebra, vkml_sim_decode_pointer, vkml_sim_decode_memory,
    vkml_sim_decode_subgroup, vkml_sim_decode_extended, vkml_sim_decode_image,
    vkml_sim_decode_coopmat, vkml_sim_decode_coopvec, vkml_sim_decode_tensor;

/* ---- decoder.c: faults, memory and ids */

/* "needs WHAT, which the simulator lacks". */
_Noreturn void vkml_sim_refuse(sim_decoder *d, const char *format, ...) VKML_PRINTF(2, 3);
_Noreturn void vkml_sim_malformed(sim_decoder *d);

static inline void sim_expect(sim_decoder *d, bool holds)
{
    if (!holds) {
        vkml_sim_malformed(d);
    }
}

void vkml_sim_spend(sim_decoder *d, uint64_t work);
void *vkml_sim_allocate(sim_decoder *d, vkml_arena *arena, uint64_t count, size_t item_bytes);

/* Memory that lasts as long as the decoder, and as long as the program. */
#define SIM_NEW(d, type, count) ((type *)vkml_sim_allocate(d, &(d)->scratch, count, sizeof(type)))
#define SIM_KEEP(d, type, count) ((type *)vkml_sim_allocate(d, (d)->arena, count, sizeof(type)))

sim_id *vkml_sim_id(sim_decoder *d, uint32_t id);

static inline uint32_t sim_word(const sim_decoder *d, uint32_t index)
{
    return vkml_word(d->instruction, index);
}

static inline bool sim_has_word(const sim_decoder *d, uint32_t index)
{
    return index < vkml_word_count(d->instruction);
}

/* These give what a word of the instruction at hand refers to. */
const sim_type *vkml_sim_type_at(sim_decoder *d, uint32_t word);
sim_value vkml_sim_symbol_at(sim_decoder *d, uint32_t word); /* a pointer may have no slots */
uint64_t vkml_sim_constant_at(sim_decoder *d, uint32_t word);
const char *vkml_sim_string_at(sim_decoder *d, uint32_t word);

/* The slot of scalar `index`. A lone scalar stands for every one. */
sim_slot vkml_sim_slot(sim_decoder *d, sim_value value, uint32_t index);

/* Gives the instruction's result its value. */
void vkml_sim_define(sim_decoder *d, sim_value value);

/* Likewise, with the instruction's type and slots for the caller to fill in. */
sim_slot *vkml_sim_result(sim_decoder *d);

/* A copy for the program to keep, of `limit` scalars at most. */
sim_operand vkml_sim_operand(sim_decoder *d, sim_value value, uint32_t limit);

/* ---- emit.c: slots and ops */

vkml_dtype vkml_sim_integer(uint32_t size_bytes, bool is_signed);

/* A unit of new slots. */
sim_slot vkml_sim_reserve(sim_decoder *d, uint32_t count);

/* Makes a unit of the variable that starts here. */
void vkml_sim_pin(sim_decoder *d, sim_slot variable);

sim_slot vkml_sim_preset(sim_decoder *d, sim_preset preset);
sim_slot vkml_sim_constant(sim_decoder *d, vkml_dtype dtype, uint64_t bits);
sim_slot vkml_sim_float(sim_decoder *d, vkml_dtype dtype, double value);

/* `values` is the program's, and has `count` items. */
sim_slot vkml_sim_table(sim_decoder *d, const uint32_t *values, uint32_t count);

static inline sim_slot sim_u32_constant(sim_decoder *d, uint32_t value)
{
    return vkml_sim_constant(d, VKML_U32, value);
}

static inline const sim_slot_info *sim_about(const sim_decoder *d, sim_slot slot)
{
    return &d->slots.items[slot];
}

void vkml_sim_emit(sim_decoder *d, sim_op op);

/* Reserves the op's result, as `is_result_wide` says, and emits it. */
sim_slot vkml_sim_emit_value(sim_decoder *d, sim_op op);

/* One op, or none if the operands are constants. */
sim_slot vkml_sim_compute(sim_decoder *d, sim_operation operation, bool wide, sim_slot a,
                          sim_slot b, sim_slot c);

static inline sim_slot sim_compute32(sim_decoder *d, sim_operation operation, sim_slot a,
                                     sim_slot b)
{
    return vkml_sim_compute(d, operation, false, a, b, SIM_ZERO);
}

static inline sim_slot sim_compute64(sim_decoder *d, sim_operation operation, sim_slot a,
                                     sim_slot b)
{
    return vkml_sim_compute(d, operation, true, a, b, SIM_ZERO);
}

/* With a constant. */
static inline sim_slot sim_immediate(sim_decoder *d, sim_operation operation, sim_slot a,
                                     uint32_t b)
{
    return sim_compute32(d, operation, a, sim_u32_constant(d, b));
}

/* Whether an operation whose result is a bool is known to be false. */
bool vkml_sim_never(sim_decoder *d, sim_operation test, bool wide, sim_slot a, sim_slot b,
                    sim_slot c);

/* Copies for the active lanes only. */
void vkml_sim_move(sim_decoder *d, sim_slot to, sim_slot from, bool wide, const sim_step *path);

void vkml_sim_set_site(sim_decoder *d, const char *file, uint32_t line, uint32_t column);

/* Ops name labels, which become places once all is decoded. */
uint32_t vkml_sim_label(sim_decoder *d);
void vkml_sim_jump(sim_decoder *d, uint32_t label);
void vkml_sim_branch(sim_decoder *d, sim_slot condition, uint32_t if_true, uint32_t if_false);
void vkml_sim_place(sim_decoder *d, uint32_t label, bool starts_loop);
void vkml_sim_resolve_labels(sim_decoder *d);

/* allocate.c. Gives the program its ops and its presets. */
void vkml_sim_allocate_slots(sim_decoder *d);

/* ---- types.c */

extern const sim_type vkml_sim_word_type;

/* Each scalar of a type in order: its size, and in `offset` its first slot from the type's. */
const sim_leaf *vkml_sim_scalars(sim_decoder *d, const sim_type *type);

/* A value with slots of its own. */
sim_value vkml_sim_fresh(sim_decoder *d, const sim_type *type);

/* A value whose scalars are all zero, or all undefined. */
sim_value vkml_sim_filled(sim_decoder *d, const sim_type *type, sim_preset_kind kind);

void vkml_sim_move_value(sim_decoder *d, sim_value to, sim_value from);

/* ---- arithmetic.c and conversions.c: scalars of any dtype */

sim_slot vkml_sim_apply3(sim_decoder *d, sim_operation operation, vkml_dtype dtype, sim_slot a,
                         sim_slot b, sim_slot c);

static inline sim_slot sim_apply(sim_decoder *d, sim_operation operation, vkml_dtype dtype,
                                 sim_slot a, sim_slot b)
{
    return vkml_sim_apply3(d, operation, dtype, a, b, SIM_ZERO);
}

sim_slot vkml_sim_select(sim_decoder *d, sim_slot condition, bool wide, sim_slot if_true,
                         sim_slot if_false);

/* A result is undefined where `test` holds of the operands. */
typedef struct {
    sim_operation test;
    vkml_dtype dtype;
    sim_slot a, b, c;
    const char *reason;
} sim_hazard;

/* Gives the slot to use in place of `result`. */
sim_slot vkml_sim_guard(sim_decoder *d, sim_slot result, bool wide, sim_hazard hazard);

/* By value; the dtypes' signs count. Integers wrap, and floats saturate to integers. */
sim_slot vkml_sim_convert(sim_decoder *d, sim_slot slot, vkml_dtype from, vkml_dtype to);

/* ---- pointers.c and memory.c */

/* A value that has slots. */
sim_value vkml_sim_value_at(sim_decoder *d, uint32_t word);
sim_value vkml_sim_with_slots(sim_decoder *d, sim_value value);

/* A scalar integer, as 32 bits. */
sim_slot vkml_sim_u32_at(sim_decoder *d, uint32_t word);

sim_pointer vkml_sim_pointer_at(sim_decoder *d, uint32_t word);
void vkml_sim_define_pointer(sim_decoder *d, sim_pointer pointer);

/* Adds index * stride. The index is signed, and has 32 bits unless it is `wide`. */
void vkml_sim_advance(sim_decoder *d, sim_pointer *pointer, sim_step step);

/* Between the elements of the array, matrix or vector that it points to. */
uint64_t vkml_sim_stride(const sim_pointer *pointer);

/* Turns the element of a resource into its region, once no array is left to index. */
void vkml_sim_resolve(sim_decoder *d, sim_pointer *pointer);
sim_slot vkml_sim_region(sim_decoder *d, const sim_resource *resource, sim_slot element);

/* With no leaves yet. */
sim_access vkml_sim_access(sim_decoder *d, const sim_pointer *pointer);

/* Of the pointer's type. */
sim_value vkml_sim_load(sim_decoder *d, const sim_pointer *pointer);
void vkml_sim_store(sim_decoder *d, const sim_pointer *pointer, sim_value value);

/* Of scalars at the offsets of `leaves`, whatever the pointer's type. */
void vkml_sim_load_leaves(sim_decoder *d, const sim_pointer *pointer, const sim_leaf *leaves,
                          uint32_t count, sim_slot *slots);
void vkml_sim_store_leaves(sim_decoder *d, const sim_pointer *pointer, const sim_leaf *leaves,
                           uint32_t count, const sim_slot *slots);

/* Of `count` dense scalars, whatever the pointer's type. */
void vkml_sim_load_scalars(sim_decoder *d, const sim_pointer *pointer, vkml_dtype dtype,
                           uint32_t count, sim_slot *slots);
void vkml_sim_store_scalars(sim_decoder *d, const sim_pointer *pointer, sim_operand scalars);
void vkml_sim_atomic_add(sim_decoder *d, const sim_pointer *pointer, vkml_dtype dtype,
                         sim_slot value);

/* Takes note of the memory operands that start at `word`, and gives the word after them. */
uint32_t vkml_sim_memory_operands(sim_decoder *d, uint32_t word, sim_pointer *pointer);

/* ---- variables.c, subgroups.c and coopmat.c */

void vkml_sim_number_threads(sim_decoder *d);

/* Word `word` of a mask of the lanes from `first` up to `end`, which count from this lane if they
 * are 0 or 1, and stand for the subgroup's ends if they are negative. */
sim_slot vkml_sim_lane_mask(sim_decoder *d, int first, int end, uint32_t word);

/* The difference along x or y within a quad. */
sim_slot vkml_sim_derivative(sim_decoder *d, sim_slot slot, vkml_dtype dtype, uint32_t axis,
                             bool is_fine);

const sim_layout *vkml_sim_layout(sim_decoder *d, uint32_t rows, uint32_t columns, uint32_t use,
                                  vkml_dtype dtype, bool spans_group);

/* The same matrix, with its elements where `layout` has them. Only the slots change. */
sim_value vkml_sim_relayout(sim_decoder *d, sim_value matrix, const sim_layout *layout);

/* The row, for axis 0, or the column of each thread's element. */
sim_slot vkml_sim_coordinate(sim_decoder *d, const sim_layout *layout, uint32_t element,
                             uint32_t axis);

/* ---- functions.c */

/* Decodes an instruction that is no part of the control flow. */
void vkml_sim_decode_instruction(sim_decoder *d, vkml_instruction instruction);

const sim_type *vkml_sim_parameter_type(sim_decoder *d, uint32_t id, uint32_t index);

/* Inlines the function with this id. */
sim_value vkml_sim_call(sim_decoder *d, uint32_t id, const sim_value *arguments, uint32_t count);

#endif
