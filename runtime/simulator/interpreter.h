/* Runs a kernel's SPIR-V on the host, as a GPU with a given number of lanes would, and finds its
 * races and undefined behaviour. No kernel can make it touch memory that it was not given. */
#ifndef VKML_RUNTIME_SIMULATOR_INTERPRETER_H
#define VKML_RUNTIME_SIMULATOR_INTERPRETER_H

#include "compiler/spirv/kernel.h"

/* ---- Programs */

/* Which lane holds which element of a cooperative matrix. */
typedef enum {
    VKML_SIM_MATRIX_LINEAR, /* element i, row by row, is in lane i % lanes */
    VKML_SIM_MATRIX_NVIDIA, /* the fragments of mma.sync */
} vkml_sim_matrix_layout;

typedef struct {
    uint32_t lanes; /* a power of two from 4 to 128 */
    vkml_sim_matrix_layout matrix_layout;
    bool has_signed_remainders; /* which Vulkan leaves undefined without VK_KHR_maintenance8 */
} vkml_sim_target;

/* Constant once made, so threads may share it. */
typedef struct vkml_sim_program vkml_sim_program;

/* The program belongs to the arena, and points into the kernel. What the simulator lacks is
 * VKML_ERR_UNSUPPORTED, by name. */
const vkml_sim_program *vkml_sim_decode(vkml_arena *arena, const vkml_kernel *kernel,
                                        vkml_sim_target target, vkml_error *err);

/* ---- Memory */

/* In `undefined`: a byte that nothing has written. Higher values stand for other causes. */
#define VKML_SIM_UNWRITTEN 1

typedef struct {
    const char *name;
    uint8_t *bytes;
    uint64_t size_bytes;
    uint64_t address; /* of its first byte, for pointers; or 0 */
    /* For each byte, 0 if it is defined. Checked dispatches read and update it, and whoever fills
     * or copies bytes does the same here. If NULL, all bytes are defined and stay so. */
    uint8_t *undefined;
} vkml_sim_buffer;

/* With no buffer it is null: reads give zero, and writes are dropped. If it is a buffer's and has a
 * name, either is a finding. */
typedef struct {
    const char *name; /* the parameter's; NULL for the buffer's own */
    const vkml_sim_buffer *buffer;
    uint64_t offset_bytes, size_bytes;
} vkml_sim_slice;

typedef struct vkml_sim_image vkml_sim_image;
typedef struct vkml_sim_sampler vkml_sim_sampler;

/* A descriptor that gets none is null. */
typedef struct {
    uint32_t set, binding, element;
    vkml_descriptor_kind kind;
    vkml_sim_slice slice;            /* a block, a buffer, or the texels of `image` */
    const vkml_sim_image *image;     /* also of a texel buffer */
    const vkml_sim_sampler *sampler; /* NULL is the default one */
} vkml_sim_binding;

/* ---- Values, as printf, GLSL.std.450 and images get them */

enum {
    VKML_SIM_MAX_COMPONENTS = 16
};

/* A float of any width is in `f`. An integer is sign-extended in `i` if its dtype is signed, and
 * else in `u`, as a bool is. */
typedef union {
    double f;
    int64_t i;
    uint64_t u;
} vkml_sim_scalar;

/* A scalar, a vector, or a matrix column after column. */
typedef struct {
    vkml_dtype dtype;
    uint32_t count;
    vkml_sim_scalar at[VKML_SIM_MAX_COMPONENTS];
} vkml_sim_value;

/* ---- Checks */

typedef enum {
    VKML_SIM_RACE,
    VKML_SIM_OUT_OF_BOUNDS,   /* or at an address that is not aligned */
    VKML_SIM_UNDEFINED_VALUE, /* unwritten memory, an absent lane, or undefined arithmetic */
    VKML_SIM_DIVERGENCE,      /* a barrier or cooperative operation that only some threads reach */
} vkml_sim_finding_kind;

typedef struct {
    vkml_sim_finding_kind kind;
    /* Reads on from the step's name: "has a race on 'tile[3]'". Then comes an indented line for
     * each access, with its source line and thread. */
    const char *message;
} vkml_sim_finding;

typedef VKML_LIST(vkml_sim_finding) vkml_sim_findings;

/* What lasts from one checked dispatch to the next. It and its texts belong to the arena. */
typedef struct vkml_sim_checker vkml_sim_checker;

vkml_sim_checker *vkml_sim_checker_create(vkml_arena *arena, vkml_error *err);

/* In the order in which they were made; one for each source line and kind, and 16 at most. */
const vkml_sim_findings *vkml_sim_checker_findings(const vkml_sim_checker *checker);

/* Storing an undefined value is no finding, since it may be padding. For one that turns out to be
 * a result, this says where a byte of `undefined` came from: "'best[3]', which nothing wrote", and
 * then an indented line with the source line and thread. */
const char *vkml_sim_checker_cause(const vkml_sim_checker *checker, uint8_t undefined);

/* ---- Dispatches */

typedef struct {
    const vkml_sim_program *program;
    uint32_t groups[3];
    const void *push_constants;
    uint32_t push_bytes;
    const vkml_sim_binding *bindings;
    size_t binding_count;

    /* What pointers can reach: `buffers`, in rising order of address. When checked, a pointer into
     * a buffer that has `slices` must stay in the one that it came from. */
    const vkml_sim_buffer *const *buffers;
    size_t buffer_count;
    const vkml_sim_slice *slices;
    size_t slice_count;

    /* Called for each printf, in the same order each time, on the caller's thread. May be NULL. */
    void (*print)(void *context, const char *format, const vkml_sim_value *arguments, size_t count);
    void *print_context;

    vkml_sim_checker *checker; /* NULL for no checks */
    const char *step;          /* its name, for the causes of undefined values; or NULL */
    /* If set, only these groups run: x + groups[0] * (y + groups[1] * z), in rising order. Those
     * that wait for one that is left out are given up, which sets `*gave_up` unless it is NULL. */
    const uint64_t *sample;
    size_t sample_count;
    bool *gave_up;
    uint64_t max_passes; /* of loops by subgroups, after which it is VKML_ERR_UNSUPPORTED; or 0 */
    uint64_t *work; /* if set, gets a repeatable count of the ops that ran, times their lanes */
} vkml_sim_dispatch;

/* Findings are no failure, and the dispatch goes on after one. Out of bounds, a read gives zero and
 * a write is dropped. The result is that of running the groups in order, however many cores help.
 */
bool vkml_sim_run(const vkml_sim_dispatch *dispatch, vkml_error *err);

#endif
