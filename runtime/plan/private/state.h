/* The inside of a plan, shared by the files of runtime/plan/. */
#ifndef VKML_RUNTIME_PLAN_PRIVATE_STATE_H
#define VKML_RUNTIME_PLAN_PRIVATE_STATE_H

#include "runtime/device/gpu.h"
#include "runtime/plan/plan.h"

typedef struct {
    vkml_pipeline *pipeline;
    uint32_t unbounded_count; /* the length of each of its unbounded arrays */
} vkml_plan_kernel;

/* An image and the span that it mirrors are made alike only when the other is needed. */
typedef struct vkml_mirror {
    const vkml_image_desc *desc;
    vkml_gpu_image *gpu;
    bool stale;               /* it must be loaded before it is used */
    bool ahead;               /* it must be stored before its buffer is used */
    struct vkml_mirror *next; /* of the same buffer */
} vkml_mirror;

typedef struct {
    vkml_gpu_buffer *gpu;
    vkml_gpu_buffer *surround; /* with the guards, in a checked plan */
    vkml_mirror *mirrors;
    bool addressed;  /* a pointer has led to it */
    bool pointed_to; /* one in another buffer has */
    bool written;    /* other than through a pointer, since the timer last looked */
} vkml_plan_buffer;

/* A span with a guarded buffer to itself, in a checked plan. */
typedef struct {
    vkml_span span;
    vkml_gpu_buffer *gpu, *surround;
} vkml_enclosure;

typedef struct {
    vkml_arena arena; /* owns their buffers */
    VKML_LIST(vkml_enclosure) slices;
} vkml_isolation;

struct vkml_plan {
    vkml_arena arena; /* owns the plan, and all that it has on the device */
    vkml_context *context;
    const vkml_events *events;
    vkml_gpu *device;
    const vkml_plan_desc *desc;
    vkml_plan_mode mode;
    bool opened;
    vkml_plan_kernel *kernels;
    vkml_plan_buffer *buffers;
    vkml_mirror *mirrors;
    /* One byte, which a checked plan binds in place of null: the layer passes over null. */
    vkml_gpu_buffer *nothing;
    uint32_t poison;
    bool pointers_used; /* since the timer last looked */

    vkml_arena scratch;                   /* for one command */
    VKML_LIST(vkml_gpu_binding) bindings; /* of the latest dispatch */
    vkml_isolation isolated;              /* for the dispatch under way */
    char activity[512];                   /* what the device may be busy with */
};

/* Chooses the device on the first call. */
vkml_gpu *vkml_context_device(vkml_context *context, vkml_error *err);

void vkml_plan_announce(vkml_plan *plan, const char *format, ...) VKML_PRINTF(2, 3);

/* Passes on the result of a call to the stream; a failure then says what was announced. */
bool vkml_plan_blame(const vkml_plan *plan, bool ok, vkml_error *err);

/* survey.c */

typedef struct {
    /* `passes` is the product of the counts of the loops around the command. */
    bool (*visit)(void *context, const vkml_command *command, uint64_t passes, vkml_error *err);
    void *context;
    bool skip_host; /* leaves out the loops that only serve the host */
} vkml_visitor;

/* Visits each command but loops and deferred ones, which are entered for their first pass. */
bool vkml_plan_visit(const vkml_plan *plan, vkml_visitor visitor, vkml_error *err);

/* Holds the whole plan against the device, and sizes its kernels' unbounded arrays. */
bool vkml_plan_survey(vkml_plan *plan, vkml_error *err);

/* For a dispatch that the survey may not have seen. */
bool vkml_plan_check_dispatch(const vkml_plan *plan, const vkml_command *command, vkml_error *err);

/* The kernel's descriptor that a binding fills; NULL if there is none. */
const vkml_descriptor *vkml_binding_descriptor(const vkml_binding *binding,
                                               const vkml_kernel *kernel);

/* The span that a binding gives a descriptor of this kind, itself or as an image. May be null. */
vkml_span vkml_plan_bound_span(const vkml_plan *plan, const vkml_binding *binding,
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

static inline bool vkml_span_is_null(vkml_span span)
{
    return span.buffer == VKML_NO_BUFFER || !span.size_bytes;
}

/* mirror.c */

vkml_image_shape vkml_image_desc_shape(const vkml_image_desc *desc);

/* Readies a span for a command that reads or writes it, and gives its place on the device. */
bool vkml_plan_use_span(vkml_plan *plan, vkml_span span, bool writes, vkml_gpu_range *range,
                        vkml_error *err);

bool vkml_plan_use_image(vkml_plan *plan, vkml_mirror *mirror, vkml_error *err);

/* These follow the recording of a dispatch that writes a span, or an image. */
void vkml_plan_wrote_span(vkml_plan *plan, vkml_span span);
void vkml_plan_wrote_image(vkml_plan *plan, vkml_mirror *mirror);

/* record.c */

/* Records a dispatch, fill, copy or reset. */
bool vkml_plan_record(vkml_plan *plan, const vkml_command *command, vkml_error *err);

bool vkml_plan_reset_buffer(vkml_plan *plan, uint32_t buffer, vkml_error *err);

/* run.c */

/* As vkml_plan_run, but it never waits for the end, and leaves out all that is no part of the work:
 * host commands, and the poisoning of scratch buffers. */
bool vkml_plan_record_for_timing(vkml_plan *plan, vkml_error *err);

/* Whether a timed run leaves the command out. */
bool vkml_plan_is_untimed(const vkml_plan *plan, const vkml_command *command);

/* isolate.c */

/* Copies each slice that the dispatch takes as a pointer, if it could not tell the difference. */
bool vkml_plan_isolate_slices(vkml_plan *plan, const vkml_dispatch *dispatch, vkml_error *err);

/* The copy that holds a pointer's target; or NULL. */
const vkml_enclosure *vkml_plan_find_isolated(const vkml_plan *plan, vkml_span target);

/* Records the copies back. */
bool vkml_plan_return_slices(vkml_plan *plan, vkml_error *err);

/* Frees the copies, however far the dispatch got. */
void vkml_plan_end_isolation(vkml_plan *plan);

/* bounds.c */

bool vkml_plan_list_reaches(const vkml_plan *plan, const vkml_dispatch *dispatch, vkml_arena *arena,
                            vkml_reaches *reaches, vkml_error *err);

static inline vkml_enclosure vkml_plan_enclosure(const vkml_plan *plan, uint32_t buffer)
{
    vkml_span whole = vkml_span_whole(plan->desc, buffer);
    return (vkml_enclosure){whole, plan->buffers[buffer].gpu, plan->buffers[buffer].surround};
}

bool vkml_plan_fill_guards(vkml_plan *plan, const vkml_enclosure *enclosure, vkml_error *err);

/* Fails with VKML_ERR_CHECK if the dispatch, which has ended, went out of bounds. */
bool vkml_plan_check_bounds(vkml_plan *plan, const vkml_command *command,
                            const vkml_reaches *reaches, vkml_error *err);

#endif
