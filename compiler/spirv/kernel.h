/* A compiled entry point, as plain data: running one needs neither Slang nor SPIRV-Tools. */
#ifndef VKML_COMPILER_SPIRV_KERNEL_H
#define VKML_COMPILER_SPIRV_KERNEL_H

#include "base/tensor/texel.h"

typedef enum {
    /* Ordinary data. An enum or an Atomic<T> is the scalar that it holds. */
    VKML_TYPE_SCALAR,
    VKML_TYPE_VECTOR,
    VKML_TYPE_MATRIX, /* of rows, under either layout: only the strides differ */
    VKML_TYPE_ARRAY,  /* of data or of resources; a count of 0 is unbounded */
    VKML_TYPE_STRUCT, /* likewise of either */
    VKML_TYPE_POINTER,
    VKML_TYPE_INTERFACE, /* a value whose type is known at run time */
    VKML_TYPE_HANDLE,    /* DescriptorHandle<T>: two words that index the bindless heap */
    /* Resources, which have a slot. */
    VKML_TYPE_BLOCK,  /* a constant buffer, parameter block or push-constant block */
    VKML_TYPE_BUFFER, /* structured; with no `element` it is plain bytes */
    VKML_TYPE_TEXEL_BUFFER,
    VKML_TYPE_TEXTURE,
    VKML_TYPE_SAMPLER,
    VKML_TYPE_OPAQUE, /* anything else, such as an acceleration structure: `name` says what */
} vkml_type_kind;

/* Where a resource is bound, as the SPIR-V has it. The items of arrays share one slot, in which
 * they count in row-major order. */
typedef struct {
    uint32_t set, binding;
    bool push_constants; /* a block that takes no binding */
    bool live;           /* the SPIR-V has this binding or block */
} vkml_slot;

typedef struct vkml_type vkml_type;

typedef struct {
    const char *name;
    const vkml_type *type;
    uint64_t offset_bytes; /* of its ordinary data, from the struct's */
} vkml_field;

typedef struct {
    const char *name;
    vkml_number value;
} vkml_enumerator;

/* A type as laid out in one place. Pointers may lead back to a type, so this is a graph. */
struct vkml_type {
    vkml_type_kind kind;
    const char *name;    /* in Slang's spelling, for messages: "float3", "RWTexture2D<float4>" */
    uint64_t size_bytes; /* of its ordinary data; 0 for a resource */
    vkml_dtype dtype;    /* of a scalar */

    /* What a vector, matrix, array, block, buffer or texture holds, or a pointer or handle leads
     * to. NULL where that has no type. */
    const vkml_type *element;
    uint64_t count;        /* of a vector, matrix or array */
    uint64_t stride_bytes; /* between their items, and between a buffer's or pointer's elements */

    VKML_LIST(vkml_field) fields;           /* of a struct */
    VKML_LIST(vkml_enumerator) enumerators; /* of an enum */

    /* Of a GLSL block with other members before an unbounded array, as a buffer or behind a
     * pointer: a struct of them all. Its `element` is then the one type of all its scalars, or
     * NULL. */
    const vkml_type *members;

    vkml_slot slot;
    bool writable;     /* as declared */
    vkml_slot counter; /* `live` for an append or consume buffer whose counter is used */

    /* Of a texture or texel buffer. */
    vkml_texel_format format; /* as the SPIR-V states it, if it does */
    vkml_image_kind image_kind;
    bool arrayed, multisampled, has_sampler;
};

typedef enum {
    VKML_DESCRIPTOR_UNIFORM_BUFFER,
    VKML_DESCRIPTOR_STORAGE_BUFFER,
    VKML_DESCRIPTOR_UNIFORM_TEXEL_BUFFER,
    VKML_DESCRIPTOR_STORAGE_TEXEL_BUFFER,
    VKML_DESCRIPTOR_SAMPLED_IMAGE,
    VKML_DESCRIPTOR_STORAGE_IMAGE,
    VKML_DESCRIPTOR_SAMPLER,
    VKML_DESCRIPTOR_COMBINED_IMAGE,
    VKML_DESCRIPTOR_ACCELERATION_STRUCTURE,
} vkml_descriptor_kind;

/* What a kernel does with an image that not every format allows. */
enum {
    VKML_IMAGE_USE_SAMPLES = 1 << 0,
    VKML_IMAGE_USE_ATOMICS = 1 << 1,
    VKML_IMAGE_USE_UNSTATED_READS = 1 << 2, /* of a writable one whose format it does not state */
    VKML_IMAGE_USE_UNSTATED_WRITES = 1 << 3,
};

/* A binding that the SPIR-V has. The bindless heap may list one binding under several kinds. */
typedef struct {
    uint32_t set, binding;
    uint32_t count; /* 0 is unbounded */
    vkml_descriptor_kind kind;
    bool writes;
    bool reads;          /* false only for a pure output */
    uint32_t image_uses; /* of a texture or texel buffer */
} vkml_descriptor;

/* A cooperative matrix product that the SPIR-V has, or that a device offers. */
typedef struct {
    uint32_t m, n, k;
    vkml_dtype input, sum; /* of A, and of the result */
    bool workgroup_scope;
    vkml_dtype b, c; /* none, unless they differ from those two */
    bool saturates;
} vkml_coopmat;

static inline bool vkml_coopmats_equal(const vkml_coopmat *a, const vkml_coopmat *b)
{
    return a->m == b->m && a->n == b->n && a->k == b->k && a->input == b->input &&
           a->sum == b->sum && a->workgroup_scope == b->workgroup_scope && a->b == b->b &&
           a->c == b->c && a->saturates == b->saturates;
}

/* A type of cooperative matrix that the SPIR-V has, whether or not it is multiplied. */
typedef struct {
    uint32_t rows, columns;
    vkml_dtype dtype;
    enum {
        VKML_MATRIX_A,
        VKML_MATRIX_B,
        VKML_MATRIX_ACCUMULATOR
    } use;
    bool workgroup_scope;
} vkml_coopmat_type;

/* A specialization constant. */
typedef struct {
    const char *name;
    uint32_t id;
    const vkml_type *type; /* a scalar or an enum */
    bool live;             /* the SPIR-V has it */
    vkml_number value;     /* that the SPIR-V has for it */
} vkml_constant;

/* A pointer in a uniform or push-constant block, and what is done through it and through all that
 * derives from it. Either flag may be set without need, but neither is missing. */
typedef struct {
    vkml_slot block;
    uint64_t offset_bytes;
    bool reads, writes;
} vkml_pointer;

/* A type that the request asked about. */
typedef struct {
    const char *name;
    const vkml_type *type;
    uint32_t witness_id; /* for the interface that the request named with it */
} vkml_named_type;

/* A plain function's kernel calls it once on each thread. Its groups lie in rows along x, of which
 * all but the last have this many. */
#define VKML_FUNCTION_GROUP_SIZE 64
#define VKML_FUNCTION_ROW_GROUPS 32768

/* What goes into such a kernel or comes out: a parameter of the function, its `this` or its result,
 * or the differential of one.
 *
 * The kernel's parameters are the block `vkml_map`, and then these. That block has the number of
 * calls, and then a uint2 (repeat, count) for each argument that is mapped: call i takes element
 * i / repeat % count. An output or a differential with a count of 0 is left out. */
typedef struct {
    const char *name;   /* "x", "d_x", "this", "result" */
    uint32_t parameter; /* counts the function's, with `this` first and the result last */
    bool is_differential;
    bool in, out;
    bool is_mapped; /* it is a structured buffer; else all calls share it, as a resource */
} vkml_function_argument;

typedef VKML_LIST(vkml_function_argument) vkml_function_arguments;

typedef struct {
    const char *path, *entry;
    const uint32_t *spirv; /* specialization constants have their values in it */
    size_t spirv_words;
    const char *spirv_entry; /* the name in OpEntryPoint */

    /* Blocks that each hold a struct, even an empty one. System values are left out. */
    const vkml_type *globals, *parameters;
    VKML_LIST(vkml_named_type) types;
    uint32_t bindless_set;
    VKML_LIST(vkml_constant) constants;
    bool has_empty_array; /* with their defaults: it cannot run until some are set */
    bool is_function;
    vkml_function_arguments arguments;

    VKML_LIST(vkml_pointer) pointers;
    /* It touches no memory by address but through those. A kernel that follows a pointer from a
     * buffer, stores one, or makes one of a number may touch any. */
    bool pointers_are_traced;

    /* What it asks of a device, read from the SPIR-V. */
    uint32_t group_size[3];
    uint32_t subgroup_size; /* 0 for any */
    uint32_t push_bytes;
    uint64_t shared_bytes;
    VKML_LIST(vkml_descriptor) descriptors;
    VKML_LIST(uint32_t) capabilities; /* SpvCapability */
    vkml_strings extensions;
    vkml_strings features; /* Vulkan's names for those that no capability is enough to tell */
    VKML_LIST(vkml_coopmat) coopmats;
    VKML_LIST(vkml_coopmat_type) coopmat_types;
    bool uses_pointers, prints;

    const char *warnings; /* the front end's from loading the module, as it wrote them; or "" */
    const char *link_warnings;  /* from everything after that */
    vkml_strings files;         /* every source file that was read */
    vkml_strings specializable; /* the names that a request's `specialize` may set */
} vkml_kernel;

/* The kernel's parameter for one of its `arguments`. */
static inline const vkml_field *vkml_function_field(const vkml_kernel *kernel,
                                                    const vkml_function_argument *argument)
{
    return &kernel->parameters->element->fields.items[1 + (argument - kernel->arguments.items)];
}

/* Whether all of its ordinary data lies within `room_bytes` of its start. */
bool vkml_type_fits(const vkml_type *type, uint64_t room_bytes);

/* What the kernel may do through a pointer that is put at `offset_bytes` of a block. */
vkml_pointer vkml_kernel_pointer(const vkml_kernel *kernel, vkml_slot block, uint64_t offset_bytes);

#endif
