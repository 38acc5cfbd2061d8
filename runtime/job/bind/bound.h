/* A job once it is bound to a device and its params: a plan, and what the judge needs to read the
 * plan's results. All of it is plain data, in which nothing is left to evaluate but formulas. */
#ifndef VKML_RUNTIME_JOB_BIND_BOUND_H
#define VKML_RUNTIME_JOB_BIND_BOUND_H

#include "base/tensor/random.h"
#include "base/tensor/store.h"
#include "runtime/job/bind/layout.h"
#include "runtime/job/syntax/syntax.h"
#include "runtime/job/syntax/tuning.h"
#include "runtime/plan/plan.h"

/* Contents that may be large, and so are made only once the buffer is known to fit the device. */
typedef struct {
    enum {
        VKML_RECIPE_NONE,
        VKML_RECIPE_RANGE, /* from `random.a` in steps of `random.b` */
        VKML_RECIPE_RANDOM,
        VKML_RECIPE_FILE,
    } kind;
    const vkml_json *json;
    vkml_random random;
    vkml_tensor file;
    const char *path, *tensor;
} vkml_recipe;

typedef struct {
    const char *name;
    const vkml_json *json;
    uint32_t index;   /* in the plan's buffers */
    vkml_dtype dtype; /* if it has one, `shape` counts scalars; else elements */
    vkml_shape shape; /* of scratch that a counter sizes: flat, and the most that any pass needs */
    vkml_layout layout; /* whose `type` is NULL until the buffer has one */
    vkml_recipe recipe;
    bool is_own; /* and no callee's */
    bool poisoned, reinterpret;
    bool is_image;     /* a texture or a texel buffer */
    bool opaque_alpha; /* three channels, and padding in place of the fourth, which is set to one */
    bool normalized;   /* so that "one" is its largest integer */
    struct vkml_declaration *declaration; /* the binder's */
} vkml_job_buffer;

/* A buffer, or a slice of one. */
typedef struct {
    const vkml_job_buffer *buffer;
    uint64_t first;             /* in what the buffer's shape counts */
    vkml_formula first_formula; /* by which that is refreshed; or 0 */
    vkml_shape shape;
} vkml_view;

/* A tensor on its way to a file: a `save`, or a reference under --update. */
typedef struct {
    const vkml_json *json;
    const char *path, *resolved_path;
    vkml_named_tensor content;
    vkml_view view;
    vkml_dtype dtype; /* of the file, if the job states one */
} vkml_output;

typedef struct {
    vkml_output *items;
    size_t count, capacity;
    vkml_map targets; /* what each writes, to the place in the job that says so */
} vkml_outputs;

/* Below zero, `rtol` and `atol` are the defaults of each scalar's type, and `ulp` is not used. */
typedef struct {
    double rtol, atol, ulp;
} vkml_tolerance;

typedef struct {
    enum {
        VKML_EXPECT_WRITTEN, /* any value will do */
        VKML_EXPECT_VALUES,
        VKML_EXPECT_FILL,
        VKML_EXPECT_BUFFER,
        VKML_EXPECT_BOUNDS,
    } kind;
    const vkml_json *json;
    vkml_view view, other;
    vkml_tolerance tolerance;
    vkml_layout layout; /* of the reference */
    vkml_data values;   /* all of them, or the one element of a fill */
    vkml_shape shape;   /* of a file's tensor */
    vkml_number min, max;
    bool is_image, is_written_out; /* the second, if the job itself has the values */
    vkml_output update;            /* has a path if the reference is to be rewritten */
} vkml_expectation;

/* Text, or if that is NULL a number. */
typedef struct {
    const char *text;
    vkml_amount amount;
} vkml_label_part;

typedef struct {
    VKML_LIST(vkml_label_part) label;
    vkml_view view;
} vkml_printed;

/* What is to be done where the plan stops: a print step, a check step, or the job's `expect`. */
typedef struct {
    VKML_LIST(vkml_printed) prints;
    VKML_LIST(vkml_expectation) expectations;
    bool in_loop;
    bool is_last; /* every step has run */
} vkml_stop_work;

/* A buffer or slice that the job's `gradcheck` names. */
typedef struct {
    const vkml_view_expr *name;
    vkml_view view;
} vkml_named_view;

/* A buffer and a param, as the host passes them. */
typedef struct {
    const char *name;
    vkml_gpu_buffer *gpu; /* NULL for none */
    vkml_dtype dtype;
    vkml_shape shape;
    vkml_job_buffer *bound; /* the result */
} vkml_host_buffer;

typedef struct {
    vkml_param given;
    vkml_formula variable; /* the result, if it `varies` */
} vkml_host_param;

typedef struct {
    VKML_LIST(vkml_host_buffer) buffers;
    VKML_LIST(vkml_host_param) params;
} vkml_host_call;

/* Lets a program take over the `range` and `random` values that the one before it made, which must
 * have been destroyed. Start with `{.arena = arena}`. */
typedef struct {
    vkml_arena *arena;
    vkml_map by_buffer;
} vkml_kept_values;

typedef struct {
    vkml_host_call *host; /* if the host calls the job; else it runs alone, as the next three say */
    vkml_settings overrides;
    size_t index;          /* among the names of vkml_job_list_cases */
    vkml_settings tuning;  /* tune values to use in place of the stored or first ones */
    const char *tuned_for; /* the device whose stored choices are taken; NULL for the one in use */
    vkml_plan_mode mode;
    bool save;               /* write the `save` files */
    bool update;             /* rewrite the `file` references */
    bool strict;             /* a check that proves little fails */
    const char *diff_folder; /* where a failed image comparison leaves a picture; or NULL */
    vkml_store *store;       /* needed with `save` or `update` */
    vkml_kept_values *kept;  /* or NULL */
} vkml_program_options;

/* Start with the first three members. */
typedef struct {
    vkml_device *device;
    const vkml_job *job;
    const vkml_program_options *options;

    vkml_arena arena;
    vkml_store *store;
    vkml_plan_desc desc;
    VKML_LIST(vkml_job_buffer *) buffers; /* by their index; the plan may have more after them */
    VKML_LIST(vkml_stop_work) stops;      /* by their index */
    vkml_outputs saves;
    VKML_LIST(vkml_named_view) gradcheck_views;
    vkml_settings stored_choice; /* of `vkml tune`, if the job itself uses one */
    size_t check_count;
    bool reads_outputs; /* a step reads a buffer that starts with no contents */

    vkml_map told;   /* the warnings so far */
    vkml_error weak; /* the first check that proves little; or VKML_OK */
} vkml_bound;

/* ---- bind.c and binder.c */

/* Compiles the kernels, and allocates nothing on the device. Release the arena whatever happens. */
bool vkml_bind(vkml_bound *bound, vkml_error *err);

/* Warns, once, of a check that proves little. */
void vkml_warn_weak(vkml_bound *bound, const vkml_json *json, const char *format, ...)
    VKML_PRINTF(3, 4);

/* An axis of the `tune` space, with its values worked out for one case and none repeated. */
typedef struct {
    const char *name;
    vkml_strings values;
} vkml_tune_axis;

typedef struct {
    VKML_LIST(vkml_tune_axis) axes; /* an overridden one has that one value */
    const char *path;               /* of the file that is to get the choice */
    vkml_tuning tuning;             /* all but the choice and its time */
} vkml_tune_space;

/* In place of vkml_bind. It needs the device, but compiles nothing. */
bool vkml_bind_tune_space(vkml_bound *bound, vkml_tune_space *space, vkml_error *err);

/* ---- recipe.c */

/* Gives the plan's buffers the contents of their recipes. */
bool vkml_recipes_make(vkml_bound *bound, vkml_error *err);

/* Appends a line that differs wherever the values of two recipes would. */
void vkml_recipe_describe(const vkml_job_buffer *buffer, vkml_text *text);

/* ---- view.c, for buffers that have their layout. */

/* How many scalars each unit of its shape has. */
static inline uint64_t vkml_job_buffer_unit(const vkml_job_buffer *buffer)
{
    return buffer->dtype ? 1 : buffer->layout.leaves.count;
}

static inline uint64_t vkml_buffer_scalars(const vkml_job_buffer *buffer)
{
    return vkml_shape_count(&buffer->shape) * vkml_job_buffer_unit(buffer);
}

static inline vkml_view vkml_view_whole(const vkml_job_buffer *buffer)
{
    return (vkml_view){buffer, .shape = buffer->shape};
}

/* The index of its first scalar in the buffer, and how many it has. */
uint64_t vkml_view_first(const vkml_view *view);
uint64_t vkml_view_scalars(const vkml_view *view);

/* Where `count` scalars lie, from its scalar `first` on. Both are multiples of an element's. */
vkml_span vkml_view_span(const vkml_view *view, uint64_t first, uint64_t count);

/* Its shape as a tensor of scalars, in which vectors and matrices add their axes. */
vkml_shape vkml_view_tensor_shape(const vkml_view *view);

/* The view as a tensor with no data. Structs that mix types are packed bytes, with no dtype, as a
 * raw file holds them. */
vkml_tensor vkml_view_describe(const vkml_view *view);

/* Appends "w[3, 1].position[2]": the place in the whole buffer, even for a slice of it. */
void vkml_view_describe_scalar(const vkml_view *view, uint64_t scalar, vkml_text *text);

/* Adds an output, unless another writes to the same place. */
bool vkml_outputs_add(vkml_arena *arena, vkml_outputs *outputs, const vkml_output *output,
                      vkml_error *err);

/* Passes `succeeded` on. If it is false, an error that has no place gets that of `json`. */
static inline bool vkml_placed(bool succeeded, const vkml_json *json, vkml_error *err)
{
    if (!succeeded && !err->path[0] && json) {
        vkml_json_locate(json, err);
    }
    return succeeded;
}

/* The same, but an error in another file is put under `json` too. */
static inline bool vkml_placed_under(bool succeeded, const vkml_json *json, vkml_error *err)
{
    if (!succeeded && err->status != VKML_ERR_COMPILE) {
        vkml_json_locate(json, err);
    }
    return succeeded;
}

#endif
