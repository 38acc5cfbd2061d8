/* The inside of a plan, shared by the files of runtime/plan/. */
#ifndef VKML_RUNTIME_PLAN_PRIVATE_STATE_H
#define VKML_RUNTIME_PLAN_PRIVATE_STATE_H

#include "runtime/plan/plan.h"
#include "runtime/simulator/monitor.h"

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
    uint64_t offset_bytes; /* in its call's frame, if it is shared */
    vkml_mirror *mirrors;
    bool escapes, written; /* as in its vkml_footprint; the first implies the second */
    bool shared;           /* with the scratch of other calls, on the stack */
    bool is_alias;         /* of its twin, whose memory it has */
} vkml_plan_buffer;

/* The scratch of one call. What is shared lies together, in a frame on the stack. */
typedef struct {
    uint64_t offset_bytes, size_bytes; /* of the frame, which may move each time the call starts */
    uint64_t callee_bytes;             /* the most that the calls inside it need, above that */
    bool has_poison;                   /* some buffer of the frame starts as poison */
    VKML_LIST(uint32_t) others;        /* all its other buffers that something writes */
} vkml_plan_call;

/* A list of commands that a walk is in, and where that is among the loops. */
typedef struct {
    const vkml_commands *commands;
    size_t next;
    vkml_command *loop;            /* whose body it is; or NULL */
    const vkml_command *outermost; /* the loop of several passes around all others; or NULL */
    uint64_t pass;                 /* of the innermost loop */
    bool repeated;                 /* some loop is past its first pass */
} vkml_walk_level;

/* Each leaves out more than the one before. */
typedef enum {
    VKML_WALK_ALL,
    VKML_WALK_NO_STOPS,     /* nor what only serves them */
    VKML_WALK_NO_UNTILS,    /* a loop takes as many passes as in the last walk of all */
    VKML_WALK_FIRST_PASSES, /* of each loop, and no others */
} vkml_walk_mode;

/* Goes through a plan's commands in the order in which they run. */
typedef struct {
    vkml_formulas *formulas;
    vkml_walk_mode mode;
    bool moved; /* the latest command has a span or a count of groups that it had not before */
    unsigned depth;
    vkml_walk_level levels[2 * VKML_MAX_NESTING + 3]; /* a loop and a choice for each nesting */
} vkml_walk;

/* The run that is under way. */
typedef struct {
    vkml_run_options options;
    vkml_walk walk;
    uint64_t solos_left, progress_ns;
    char looped[160]; /* as many dispatches of the outermost loop as there is room to name */
    char oldest[256]; /* the first dispatch or loop that may still be running; or empty */
    const vkml_command *named_loop; /* that `looped` is for */
    bool loop_is_announced;
    uint64_t flag;        /* of an `until` */
    bool flag_is_fetched; /* or on its way, for the `until` that comes next */
} vkml_run;

struct vkml_plan {
    vkml_arena arena; /* owns the plan, and all that it has on the device */
    vkml_device *device;
    const vkml_events *events;
    vkml_gpu *gpu;
    const vkml_plan_desc *desc;
    vkml_plan_mode mode;
    vkml_monitor *monitor; /* of a checked plan, whose `gpu` it then is */
    bool unwatched;
    bool holds_device, was_reset;
    vkml_plan_kernel *kernels;
    vkml_plan_buffer *buffers;
    vkml_plan_call *calls; /* by index, from 0 */
    vkml_gpu_range stack;
    uint64_t used_bytes; /* of the stack; all above holds poison */
    vkml_mirror *mirrors;
    uint32_t poison;
    vkml_run run;

    bool warned_of_reload;
    vkml_arena scratch;                   /* for one command */
    VKML_LIST(vkml_gpu_binding) bindings; /* of the latest dispatch */
    VKML_LIST(vkml_pointee) pointees;     /* likewise */
    char activity[512];                   /* what the device may be busy with */
};

void vkml_plan_announce(vkml_plan *plan, const char *format, ...) VKML_PRINTF(2, 3);

/* Passes on the result of a call to the stream; a failure then says what was announced. */
bool vkml_plan_blame(const vkml_plan *plan, bool ok, vkml_error *err);

/* validate.c */

/* Holds the whole plan against the device, and sizes its kernels' unbounded arrays. */
bool vkml_plan_validate(vkml_plan *plan, vkml_error *err);

/* For a dispatch that has moved since. */
bool vkml_plan_check_dispatch(const vkml_plan *plan, const vkml_command *command, vkml_error *err);

/* memory.c */

/* Decides which buffers share memory, and holds the total against the device. */
bool vkml_plan_lay_out(vkml_plan *plan, vkml_error *err);

bool vkml_plan_allocate(vkml_plan *plan, vkml_error *err);

/* Places the frame of a call that starts; if `poisons`, in memory that holds poison. */
bool vkml_plan_push_frame(vkml_plan *plan, uint32_t index, bool poisons, vkml_error *err);

/* Where a span lies on the device. That of a call's scratch holds until the call ends. */
vkml_gpu_range vkml_plan_locate(const vkml_plan *plan, vkml_span span);

/* walk.c */

void vkml_walk_start(vkml_walk *walk, const vkml_plan_desc *desc, vkml_walk_mode mode);

/* Gives the next command that is no loop or choice, refreshed; or NULL at the end. */
bool vkml_walk_next(vkml_walk *walk, vkml_command **command, vkml_error *err);

/* The next command, refreshed, if that is an `until`; else NULL. */
const vkml_command *vkml_walk_peek_until(const vkml_walk *walk);

/* Ends the innermost loop. */
void vkml_walk_break(vkml_walk *walk);

static inline const vkml_walk_level *vkml_walk_place(const vkml_walk *walk)
{
    return &walk->levels[walk->depth - 1];
}

/* mirror.c */

vkml_image_shape vkml_image_desc_shape(const vkml_image_desc *desc);

/* Readies a span for a command that reads or writes it, and gives its place on the device. */
bool vkml_plan_use_span(vkml_plan *plan, vkml_span span, bool writes, vkml_gpu_range *range,
                        vkml_error *err);

bool vkml_plan_use_image(vkml_plan *plan, vkml_mirror *mirror, vkml_error *err);

/* Readies the buffers of images for what may read and write them unseen: those that have escaped,
 * for a kernel whose pointers are not traced; or else the external ones, for the host. */
bool vkml_plan_share_images(vkml_plan *plan, bool escaped, vkml_error *err);

/* These follow the recording of a dispatch that writes a span, or an image. */
void vkml_plan_wrote_span(vkml_plan *plan, vkml_span span);
void vkml_plan_wrote_image(vkml_plan *plan, vkml_mirror *mirror);

/* record.c */

/* Records a dispatch, fill, copy or call. Unless `poisons`, scratch with no contents is left as it
 * is. */
bool vkml_plan_record(vkml_plan *plan, vkml_command *command, bool poisons, vkml_error *err);

bool vkml_plan_reset_buffer(vkml_plan *plan, uint32_t buffer, vkml_error *err);

#endif
