/* The flat form of a kernel, which decode/ makes and execute/ runs.
 *
 * Every call is inlined and every composite taken apart, so that an op works on scalars. A scalar
 * lives in a *slot*: 32 bits for each lane of a subgroup. One of 64 bits is *wide* and takes two
 * slots; one of 8 or 16 bits is extended with zeros. Local variables are slots too.
 *
 * Blocks lie in structured order: a construct's merge block after all that is inside it. Running
 * the lanes that are furthest behind first is then all that it takes to reconverge there.
 *
 * SIM_OP_COMPUTE ignores which lanes are active: decode/allocate.c sees to it that no waiting lane
 * needs the slot. */
#ifndef VKML_RUNTIME_SIMULATOR_PROGRAM_H
#define VKML_RUNTIME_SIMULATOR_PROGRAM_H

#include "runtime/simulator/maths.h"
#include "runtime/simulator/operations.h"

enum {
    SIM_MAX_LANES = 128,
    SIM_MAX_THREADS = 1 << 11,
    SIM_MAX_SITES = 1 << 19,
    SIM_MAX_PATH_STEPS = 32, /* that a finding shows */
    SIM_ZERO = 0,            /* a wide slot of zeros, which also stands for an absent operand */
    SIM_REGION_SHIFT = 40    /* a pointer that is no device address has its region above this bit */
};

typedef uint32_t sim_slot;

static inline bool sim_is_wide(vkml_dtype dtype)
{
    return dtype == VKML_F64 || dtype == VKML_I64 || dtype == VKML_U64;
}

/* The bytes of a slot that a scalar takes. */
static inline uint32_t sim_size(vkml_dtype dtype)
{
    return dtype == VKML_BOOL || dtype == VKML_DTYPE_NONE ? 4 : (uint32_t)vkml_dtype_size(dtype);
}

static inline bool sim_is_float(vkml_dtype dtype)
{
    return dtype >= VKML_F16 && dtype <= VKML_F8E5M2;
}

static inline bool sim_is_signed(vkml_dtype dtype)
{
    return dtype >= VKML_I8 && dtype <= VKML_I64;
}

/* A place in the source. Site 0 is unknown. */
typedef struct {
    const char *file;
    uint32_t line, column;
} sim_site;

/* A scalar, a vector or a matrix, for ops that take it whole. */
typedef struct {
    vkml_dtype dtype;
    uint32_t count;
    const sim_slot *slots;
} sim_operand;

/* ---- Memory */

typedef enum {
    SIM_LOCAL,    /* measured in slots; all others in bytes */
    SIM_SHARED,   /* a region is one of the program's `shared`, from 1 */
    SIM_BOUND,    /* a region is one of those below */
    SIM_PHYSICAL, /* by device address */
} sim_space;

enum {
    SIM_NULL_REGION,
    SIM_PUSH_REGION,
    SIM_FIRST_BINDING, /* the dispatch's bindings follow in order */
};

/* The last step of a path such as `tile[i].x`. The first step names the variable. */
typedef struct sim_step {
    const struct sim_step *before;
    const char *name; /* NULL for an index */
    sim_slot index;
    bool wide;
    bool is_hidden; /* the source has no such index */
    uint64_t stride;
    uint64_t count; /* that the index must stay below; 0 for any */
} sim_step;

/* One scalar of what is loaded or stored. */
typedef struct {
    uint64_t offset;
    sim_slot slot;
    uint32_t size_bytes;
} sim_leaf;

/* Each lane accesses `extent` from address + offset + the sum of index * stride over `terms`. */
typedef struct {
    sim_space space;
    /* Holds the region; or, wide, the device address that the pointer came from, or 0. For a local
     * variable it is the first slot itself. */
    sim_slot base;
    sim_slot address;                         /* wide */
    bool is_base_uniform, is_address_uniform; /* known to be the same in all lanes */
    uint64_t offset, extent;
    uint32_t align_bytes; /* that the kernel promises of a device address, or 0 */
    VKML_LIST(sim_step) terms;
    VKML_LIST(sim_leaf) leaves;
    const sim_step *path;
    bool is_volatile; /* counts as a relaxed atomic */
    bool may_poll;    /* may be waiting for another thread to write */
} sim_access;

/* How atomics and subgroup operations make one value of two. The dtype gives the sign. */
typedef enum {
    SIM_COMBINE_ADD,
    SIM_COMBINE_MUL,
    SIM_COMBINE_MIN,
    SIM_COMBINE_MAX,
    SIM_COMBINE_AND,
    SIM_COMBINE_OR,
    SIM_COMBINE_XOR,
    SIM_COMBINE_FIRST,  /* an atomic load */
    SIM_COMBINE_SECOND, /* an atomic store or exchange */
} sim_combiner;

/* What a barrier, a fence or an atomic orders. */
enum {
    SIM_ORDERS_SHARED = 1,
    SIM_ORDERS_BUFFERS = 2,
    SIM_ACQUIRES = 4,
    SIM_RELEASES = 8,
};

typedef struct {
    sim_access access; /* its one leaf gets the old value */
    sim_combiner combiner;
    vkml_dtype dtype;
    bool compares, only_stores;
} sim_atomic;

typedef enum {
    SIM_WANTS_BUFFER,
    SIM_WANTS_IMAGE,
    SIM_WANTS_SAMPLER,
} sim_wants;

/* A descriptor, or an array of them. */
typedef struct {
    const char *name;
    uint32_t set, binding;
    uint64_t count; /* 0 for any */
    sim_wants wants;
} sim_resource;

typedef struct {
    const char *name;
    uint64_t offset_bytes, size_bytes;
    bool is_zeroed;
} sim_shared_variable;

/* ---- The details of other ops */

typedef enum {
    SIM_REDUCE,
    SIM_INCLUSIVE_SCAN,
    SIM_EXCLUSIVE_SCAN,
} sim_scan;

typedef struct {
    sim_combiner combiner;
    vkml_dtype dtype;
    sim_scan scan;
    uint32_t cluster;      /* lanes, a power of two */
    sim_operand partition; /* if it has them, four words that say which lanes go with each */
} sim_fold;

typedef struct {
    vkml_sim_function *function; /* or NULL, for printf */
    const char *format;
    VKML_LIST(sim_operand) arguments;
    sim_operand results[2];
} sim_call;

typedef enum {
    SIM_TEXEL_READ,
    SIM_TEXEL_WRITE,
    SIM_TEXEL_POINTER,
    SIM_IMAGE_SAMPLE,
    SIM_IMAGE_MEASURE, /* gives four sizes, the levels and the samples */
} sim_image_action;

/* Operands that an instruction lacks have no components. */
typedef struct {
    sim_image_action action;
    sim_slot image, sampler; /* regions */
    sim_operand texel, at, level, sample, dx, dy, min_level, reference, offsets, component;
    bool gathers, has_four_offsets;
} sim_image_access;

/* How a cooperative matrix is dealt out to the threads of a subgroup or of a group. */
typedef struct {
    uint32_t rows, columns;
    uint32_t threads, elements; /* for each thread */
    bool spans_group;
    const uint32_t *places;         /* row * columns + column, at [element * threads + thread] */
    const uint32_t *coordinates[2]; /* the row and the column, likewise */
} sim_layout;

typedef struct {
    const sim_layout *layout;
    sim_operand elements;
} sim_matrix;

/* result = a * b + c; or with `sources`, result[place] = a[sources[place]]. */
typedef struct {
    sim_matrix result, a, b, c;
    bool saturates;
    const uint32_t *sources;
} sim_collective;

/* ---- Ops */

typedef enum {
    SIM_OP_COMPUTE, /* result = loop(a, b, c), of the operation `variant` */
    SIM_OP_HAZARD,  /* where the operation `variant` holds, result is undefined, as `detail` says */
    SIM_OP_MOVE,    /* result = a; `detail` is its path, if it is a variable */
    SIM_OP_DECLARE, /* result becomes unwritten. Up to here, ops do nothing but write it */

    SIM_OP_JUMP,        /* to op b */
    SIM_OP_BRANCH,      /* to op b where a holds, else to op c */
    SIM_OP_EXIT,        /* the lanes are done */
    SIM_OP_UNREACHABLE, /* likewise, and should not have come here */

    SIM_OP_GROUP_BARRIER, /* `variant` says what these three order */
    SIM_OP_SUBGROUP_BARRIER,
    SIM_OP_FENCE,

    SIM_OP_LOAD,    /* sim_access */
    SIM_OP_STORE,   /* sim_access */
    SIM_OP_ATOMIC,  /* sim_atomic, with the value a, if the old one is b; `variant` orders */
    SIM_OP_RESOLVE, /* result = the region of element a of a sim_resource */
    SIM_OP_MEASURE, /* result = the bytes of region a */
    SIM_OP_IMAGE,   /* sim_image_access */

    SIM_OP_SHUFFLE, /* result = a of lane b */
    SIM_OP_BALLOT,  /* four slots from result on = the lanes where a holds */
    SIM_OP_MATCH,   /* likewise, the lanes whose a is this lane's */
    SIM_OP_FOLD,    /* result = a sim_fold of a */

    SIM_OP_CONVERGE,   /* all threads of a sim_layout must be here */
    SIM_OP_COLLECTIVE, /* sim_collective */

    SIM_OP_CALL,  /* sim_call */
    SIM_OP_CLOCK, /* result, wide = a count that rises */
} sim_opcode;

typedef struct {
    uint8_t code;
    bool wide, is_result_wide;
    uint8_t variant;
    uint32_t site;
    sim_slot result, a, b, c;
    union {
        sim_loop *loop;
        const void *detail;
    };
} sim_op;

static inline bool sim_has_targets(const sim_op *op)
{
    return op->code == SIM_OP_JUMP || op->code == SIM_OP_BRANCH;
}

/* A slot that is filled before any op runs, and that none writes. */
typedef enum {
    SIM_PRESET_CONSTANT,
    SIM_PRESET_UNDEFINED,
    SIM_PRESET_TABLE,  /* `detail` has a uint32_t for each thread, which repeat after `value` */
    SIM_PRESET_PUSH,   /* the push constant at byte `value` */
    SIM_PRESET_REGION, /* of element `value` of the sim_resource `detail` */
    SIM_PRESET_GROUP_COUNT, /* along the axis `value` */
    SIM_PRESET_SLOT,        /* the number that slot `value` gets in the end; only while decoding */
} sim_preset_kind;

typedef struct {
    sim_preset_kind kind;
    uint32_t size_bytes;
    uint64_t value;
    const void *detail;
    sim_slot slot;
} sim_preset;

struct vkml_sim_program {
    const vkml_kernel *kernel;
    uint32_t lanes;
    uint32_t width; /* of a slot: the lanes, or SIM_CHUNK if that is more */
    uint32_t threads;
    const uint32_t *thread_ids[3]; /* of each thread, along each axis */

    VKML_LIST(sim_op) ops;
    VKML_LIST(sim_site) sites;
    VKML_LIST(sim_preset) presets;
    uint32_t slot_count; /* the last is no value's, so any slot in use may be read as wide */
    sim_slot group_id;   /* the first of three */

    VKML_LIST(sim_shared_variable) shared;
    uint64_t shared_bytes;
    uint64_t largest_matrix; /* in elements */
    uint64_t most_arguments; /* of a printf */

    bool writes_by_address;
    bool has_atomics;  /* or volatile accesses */
    bool has_coherent; /* accesses, which see what others released with no fence of their own */
    bool is_ordered;   /* groups can tell in which order they run, so it must be one by one */
};

#endif
