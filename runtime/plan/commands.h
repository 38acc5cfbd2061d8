/* What a plan is made of. Jobs and test directives are both lowered to this plain data, in which
 * kernels, buffers and images go by their index in the vkml_plan_desc.
 *
 * A number that changes from pass to pass of a loop has a formula beside it, by which it is
 * refreshed in place before the command is used. */
#ifndef VKML_RUNTIME_PLAN_COMMANDS_H
#define VKML_RUNTIME_PLAN_COMMANDS_H

#include "base/tensor/store.h"
#include "runtime/device/gpu.h"
#include "runtime/plan/formula.h"

#define VKML_NO_BUFFER UINT32_MAX

/* A part of a buffer; with VKML_NO_BUFFER, a null pointer or descriptor. */
typedef struct {
    uint32_t buffer;
    uint64_t offset_bytes, size_bytes;
    vkml_formula offset_formula, size_formula;
} vkml_span;

static inline bool vkml_span_is_null(vkml_span span)
{
    return span.buffer == VKML_NO_BUFFER || !span.size_bytes;
}

static inline bool vkml_spans_overlap(vkml_span a, vkml_span b)
{
    return a.buffer == b.buffer && a.offset_bytes < b.offset_bytes + b.size_bytes &&
           b.offset_bytes < a.offset_bytes + a.size_bytes;
}

/* Eight bytes that become the device address of `target`, once there is one. */
typedef struct {
    uint64_t offset_bytes;
    vkml_span target;
    bool writes; /* the kernel may, through it; the plan fills this in */
} vkml_relocation;

/* A scalar that is the value of a formula. */
typedef struct {
    uint64_t offset_bytes;
    vkml_dtype dtype;
    vkml_formula formula;
    vkml_loc origin;
} vkml_patch;

/* Bytes in the device's layout. */
typedef struct {
    const void *bytes;
    uint64_t size_bytes;
    VKML_LIST(vkml_relocation) relocations;
    VKML_LIST(vkml_patch) patches;
} vkml_data;

/* Starts 256-byte aligned, and may be empty. */
typedef struct {
    const char *name;
    vkml_loc origin;
    uint64_t size_bytes;
    vkml_data contents; /* repeated if shorter than the buffer; zeros if empty */
    bool poisoned;      /* an output: it starts with the poison of vkml_plan_reset instead */
    vkml_dtype dtype;   /* of all its bytes, where they have one */
    uint32_t call;      /* whose scratch it is; 0 for a buffer of the whole plan */
    bool transient;     /* it is cheap to fill and unused after the call, so others may share it */
    /* If not 0, one more than the index of an earlier buffer with the same contents. The caller
     * writes neither, so unless a command does, they can be one. */
    uint32_t twin;
    vkml_gpu_buffer *external; /* if set, it is the host's: the plan neither makes nor fills it */
} vkml_plan_buffer_desc;

/* A view of a span as an image. The plan keeps the two alike, whichever is written. The span holds
 * dense texels: all layers of level 0, then of level 1, and so on. */
typedef struct {
    vkml_span texels;
    vkml_image_kind kind;
    bool arrayed;
    vkml_texel_format format;
    uint32_t extent[3], layers; /* each at least 1; a cube has 6 layers */
    uint32_t levels;
    uint32_t stored_levels; /* in the span; each later level is the average of the one before */
    uint32_t samples;       /* above 1, the image is cleared to the span's first texel */
} vkml_image_desc;

/* What one descriptor gets. The kind of the kernel's descriptor says which members count. */
typedef struct {
    const char *name; /* the parameter's, for messages */
    uint32_t set, binding, element;
    vkml_descriptor_kind kind;
    /* A uniform buffer; or an acceleration structure's opaque triangles, of nine floats each and
     * under 64 KiB in all. */
    vkml_data *block;
    vkml_span span;           /* a storage or texel buffer */
    vkml_texel_format format; /* a texel buffer */
    uint32_t image;
    vkml_sampler_desc sampler;
} vkml_binding;

/* A binding that the kernel lacks is ignored. A descriptor that gets none is null, a block that
 * gets none is zero, and a sampler that gets none is the zeroed vkml_sampler_desc. */
typedef struct {
    vkml_data *push_constants;
    VKML_LIST(vkml_binding) bindings;
} vkml_arguments;

typedef struct {
    uint32_t kernel;
    uint32_t call; /* that it is made in, or 0; with its origin, that says which step it is */
    vkml_arguments arguments;
    uint64_t groups[3];
    vkml_formula group_formulas[3];
    bool indirect;
    vkml_span counts;    /* if indirect: three u32, in place of `groups` */
    double flops, bytes; /* what the step says that it does, for `bench`; or 0 */
    vkml_cost cost;      /* the stream's */
} vkml_dispatch;

/* Whether it has no group to run. */
static inline bool vkml_dispatch_is_empty(const vkml_dispatch *dispatch)
{
    return !dispatch->indirect &&
           (!dispatch->groups[0] || !dispatch->groups[1] || !dispatch->groups[2]);
}

typedef struct vkml_command vkml_command;
typedef VKML_LIST(vkml_command) vkml_commands;

/* A tree of questions about the counters, whose answers lead to commands. */
typedef struct vkml_branch {
    vkml_formula question;
    vkml_number first_answer;
    struct vkml_branch *first;
    vkml_map others;         /* by answer */
    vkml_commands *commands; /* of a leaf */
} vkml_branch;

/* A step of a loop, bound once for each distinct choice that the counters lead to. */
typedef struct {
    vkml_branch root;
    VKML_LIST(vkml_commands *) alternatives;
    vkml_levels decided_by; /* all that its questions read, and those of the choices inside it */
} vkml_choice;

typedef enum {
    VKML_COMMAND_DISPATCH,
    VKML_COMMAND_FILL,
    VKML_COMMAND_COPY,
    VKML_COMMAND_CALL, /* the scratch of a call starts afresh */
    VKML_COMMAND_LOOP,
    VKML_COMMAND_UNTIL, /* ends the loop around it, if an integer on the device is not zero */
    VKML_COMMAND_CHOICE,
    VKML_COMMAND_STOP, /* the run returns to its caller */
} vkml_command_kind;

struct vkml_command {
    vkml_command_kind kind;
    const char *name; /* the step's, for messages and timings */
    vkml_loc origin;
    union {
        vkml_dispatch dispatch;
        struct {
            vkml_span span; /* of any alignment */
            vkml_data pattern;
        } fill;
        struct {
            vkml_span from, to; /* of one size, and apart */
        } copy;
        struct {
            uint32_t index;
            bool recurs; /* so it may find its scratch used */
        } call;
        struct {
            uint64_t count;
            vkml_formula count_formula, counter;
            vkml_commands body;
            uint64_t passes_taken; /* in the last run with stops, if it ended early; else 0 */
            bool for_stops;        /* it only serves them, and is left out when they are */
        } loop;
        vkml_span until;
        vkml_choice *choice;
        struct {
            uint32_t index; /* which means something to the caller alone */
            uint64_t every; /* above 1: only when that divides pass + 1 */
        } stop;
    };
};

typedef struct {
    VKML_LIST(const vkml_kernel *) kernels;
    VKML_LIST(vkml_plan_buffer_desc) buffers;
    VKML_LIST(vkml_image_desc) images;
    /* For calls 1, 2 and so on: the earlier call that each is made from, or 0. */
    VKML_LIST(uint32_t) callers;
    vkml_formulas *formulas; /* or NULL */
    const vkml_store *store; /* in whose files the contents of buffers may lie; or NULL */
    vkml_commands commands;
} vkml_plan_desc;

static inline vkml_span vkml_span_whole(const vkml_plan_desc *desc, uint32_t buffer)
{
    return (vkml_span){buffer, .size_bytes = desc->buffers.items[buffer].size_bytes};
}

/* ---- refresh.c: commands for the values that the counters have now. */

/* These fail if a scalar cannot hold its value. `*moved` is set if a span or a count of groups has
 * a formula. A loop's body and a choice's alternatives are left alone. */
bool vkml_command_refresh(vkml_formulas *formulas, vkml_command *command, bool *moved,
                          vkml_error *err);
bool vkml_data_refresh(vkml_formulas *formulas, const vkml_data *data, vkml_error *err);

/* Whether it has a formula. */
bool vkml_span_refresh(vkml_formulas *formulas, vkml_span *span);

/* The error says why the type cannot hold the value, and has no place. */
bool vkml_store_number(vkml_dtype dtype, vkml_number value, void *address, vkml_error *err);

/* Where an answer leads; NULL if nowhere yet. */
vkml_branch *vkml_branch_follow(const vkml_branch *branch, vkml_number answer);

/* Makes the place that an answer leads to. */
vkml_branch *vkml_branch_grow(vkml_arena *arena, vkml_branch *branch, vkml_number answer,
                              vkml_error *err);

/* NULL if no alternative was bound for these values. */
vkml_commands *vkml_choice_select(vkml_formulas *formulas, const vkml_choice *choice);

/* Whether every pass has an alternative, now that the host has changed its variables. */
bool vkml_commands_are_bound(vkml_formulas *formulas, const vkml_commands *commands);

/* ---- access.c: what commands read and write. */

/* Visits each command, with those in loops and in every alternative of a choice. */
bool vkml_commands_visit(const vkml_commands *commands,
                         bool (*visit)(void *context, vkml_command *command, vkml_error *err),
                         void *context, vkml_error *err);

/* The kernel's descriptor that a binding fills; NULL if there is none. */
const vkml_descriptor *vkml_binding_descriptor(const vkml_binding *binding,
                                               const vkml_kernel *kernel);

/* The span that a binding gives a descriptor of this kind, itself or as an image. May be null. */
vkml_span vkml_binding_span(const vkml_plan_desc *desc, const vkml_binding *binding,
                            vkml_descriptor_kind kind);

static inline bool vkml_descriptor_is_image(vkml_descriptor_kind kind)
{
    return kind == VKML_DESCRIPTOR_SAMPLED_IMAGE || kind == VKML_DESCRIPTOR_STORAGE_IMAGE ||
           kind == VKML_DESCRIPTOR_COMBINED_IMAGE;
}

static inline bool vkml_descriptor_is_span(vkml_descriptor_kind kind)
{
    return kind == VKML_DESCRIPTOR_STORAGE_BUFFER || kind == VKML_DESCRIPTOR_UNIFORM_TEXEL_BUFFER ||
           kind == VKML_DESCRIPTOR_STORAGE_TEXEL_BUFFER;
}

typedef struct {
    vkml_span span;
    bool reads, writes;
    bool escapes;                /* its address goes where it cannot be followed */
    vkml_relocation *relocation; /* if it is through a pointer */
} vkml_access;

/* Tells of each access of one command, to a span that has a buffer. */
void vkml_command_accesses(const vkml_plan_desc *desc, const vkml_command *command,
                           void (*tell)(void *context, vkml_access access), void *context);

/* What some commands may do to a buffer on any pass. Each span covers all such accesses. */
typedef struct {
    vkml_span read, written;
    bool escapes; /* so any kernel whose pointers are not traced may read and write it */
} vkml_footprint;

/* One for each of the plan's buffers. Those that the contents of another point to escape. */
vkml_footprint *vkml_commands_footprints(const vkml_plan_desc *desc, const vkml_commands *commands,
                                         vkml_arena *arena, vkml_error *err);

#endif
