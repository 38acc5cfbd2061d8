/* What a plan is made of. Jobs and test directives are both lowered to this plain data, in which
 * kernels, buffers and images go by their index in the vkml_plan_desc. */
#ifndef VKML_RUNTIME_PLAN_COMMANDS_H
#define VKML_RUNTIME_PLAN_COMMANDS_H

#include "compiler/spirv/kernel.h"
#include "runtime/device/info.h"

#define VKML_NO_BUFFER UINT32_MAX

/* A part of a buffer; with VKML_NO_BUFFER, a null pointer or descriptor. */
typedef struct {
    uint32_t buffer;
    uint64_t offset_bytes, size_bytes;
} vkml_span;

static inline bool vkml_spans_overlap(vkml_span a, vkml_span b)
{
    return a.buffer == b.buffer && a.offset_bytes < b.offset_bytes + b.size_bytes &&
           b.offset_bytes < a.offset_bytes + a.size_bytes;
}

/* Eight bytes that become the device address of `target`, once there is one. */
typedef struct {
    uint64_t offset_bytes;
    vkml_span target;
} vkml_relocation;

/* Bytes in the device's layout. */
typedef struct {
    const void *bytes;
    uint64_t size_bytes;
    VKML_LIST(vkml_relocation) relocations;
} vkml_data;

/* Starts 256-byte aligned, and may be empty. */
typedef struct {
    const char *name;
    vkml_loc origin;
    uint64_t size_bytes;
    vkml_data contents; /* repeated if shorter than the buffer; zeros if empty */
    bool poisoned;      /* an output: it starts with the poison of vkml_plan_reset instead */
    vkml_dtype dtype;   /* of all its bytes, where they have one */
} vkml_buffer_desc;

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
    vkml_arguments arguments;
    uint64_t groups[3];
    bool indirect;
    vkml_span counts;    /* if indirect: three u32, in place of `groups` */
    double flops, bytes; /* what the step says that it does, for `bench`; or 0 */
} vkml_dispatch;

/* Whether it has no group to run. */
static inline bool vkml_dispatch_is_empty(const vkml_dispatch *dispatch)
{
    return !dispatch->indirect &&
           (!dispatch->groups[0] || !dispatch->groups[1] || !dispatch->groups[2]);
}

typedef struct vkml_plan vkml_plan;
typedef struct vkml_command vkml_command;
typedef VKML_LIST(vkml_command) vkml_commands;

typedef enum {
    VKML_COMMAND_DISPATCH,
    VKML_COMMAND_FILL,
    VKML_COMMAND_COPY,
    VKML_COMMAND_RESET,
    VKML_COMMAND_LOOP,
    VKML_COMMAND_DEFERRED,
    VKML_COMMAND_HOST,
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
            uint32_t buffer; /* goes back to how it started */
        } reset;
        struct {
            uint64_t count;
            vkml_commands body;
            bool for_host; /* only serves host commands, and is left out when they are */
        } loop;
        /* Commands that differ with each pass of the loop around them, and so are made only as
         * they are recorded. `scratch` lasts until they have been. */
        struct {
            bool (*expand)(void *context, uint64_t pass, vkml_arena *scratch,
                           vkml_commands *commands, vkml_error *err);
            void *context;
        } deferred;
        /* Called once all earlier commands have finished; it may read and write buffers. */
        struct {
            bool (*call)(void *context, vkml_plan *plan, uint64_t pass, vkml_error *err);
            void *context;
            uint64_t every; /* above 1: only when that divides pass + 1 */
        } host;
    };
};

typedef struct {
    VKML_LIST(const vkml_kernel *) kernels;
    VKML_LIST(vkml_buffer_desc) buffers;
    VKML_LIST(vkml_image_desc) images;
    vkml_commands commands;
} vkml_plan_desc;

static inline vkml_span vkml_span_whole(const vkml_plan_desc *desc, uint32_t buffer)
{
    return (vkml_span){buffer, 0, desc->buffers.items[buffer].size_bytes};
}

#endif
