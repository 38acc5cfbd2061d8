/* What the names in a job mean at one point of one case, and JSON values evaluated there. Every
 * error has the place of the JSON value. */
#ifndef VKML_RUNTIME_JOB_SCOPE_H
#define VKML_RUNTIME_JOB_SCOPE_H

#include "runtime/job/expression.h"
#include "runtime/job/reader.h"

typedef struct vkml_job_buffer vkml_job_buffer;

/* A set of loop counters, one bit for each depth of loop. */
typedef uint64_t vkml_counter_set;

/* A buffer, or a slice of one. */
typedef struct {
    vkml_job_buffer *buffer; /* NULL for `null` */
    bool sliced;
    bool vague;       /* sliced before its shape was known */
    uint64_t first;   /* of a slice, in what the buffer's shape counts */
    vkml_shape shape; /* of a slice */
} vkml_view;

/* A job at one place in the tree of calls. Unlike a frame, it is the same on every pass. */
typedef struct {
    unsigned depth;
    VKML_LIST(vkml_job_buffer *) buffers;
} vkml_site;

typedef struct {
    enum {
        VKML_PARAM_UNREAD,
        VKML_PARAM_BUSY,
        VKML_PARAM_KNOWN
    } state;
    const vkml_json *json; /* what gives its value, unless `value` has the text of an override */
    vkml_value value;
    vkml_counter_set counters; /* that the value depends on */
} vkml_param_state;

typedef struct {
    bool given;
    vkml_view view;
    vkml_counter_set counters;
} vkml_passed;

/* One call of a job, or the case's own. Its params are evaluated as they are first read. */
typedef struct vkml_frame {
    const vkml_job *job;
    vkml_site *site;
    vkml_arena *arena;
    unsigned loops; /* around the call */
    vkml_param_state *params;
    vkml_passed *passed;     /* by each name's slot */
    struct vkml_frame *kept; /* its copy in the case's arena, once one is made */
} vkml_frame;

typedef struct vkml_counter {
    const struct vkml_counter *outer;
    const char *name;
    uint64_t value;
    vkml_counter_set bit;
} vkml_counter;

typedef struct {
    vkml_case *owner;
    vkml_frame *frame;
    vkml_arena *arena; /* for all that is made here; it may last for one pass only */
    const vkml_counter *counters;
    unsigned loops;        /* around this point, the callers' included */
    const vkml_json *step; /* or NULL */
} vkml_scope;

/* Each param starts with its default, or else the first of its values. */
vkml_frame *vkml_frame_create(vkml_arena *arena, const vkml_job *job, vkml_site *site,
                              unsigned loops, vkml_error *err);

/* The scope of the frame's top level, which sees no counters. */
vkml_scope vkml_frame_scope(vkml_case *owner, vkml_frame *frame);

/* A copy that lasts as long as the case. */
bool vkml_scope_keep(const vkml_scope *scope, vkml_scope *kept, vkml_error *err);

vkml_environment vkml_scope_environment(const vkml_scope *scope);

/* Whether a param or counter has this name. */
bool vkml_scope_has(const vkml_scope *scope, const char *name);

/* Whether a word of the text names a param, a counter or the device; or memory ran out. */
bool vkml_scope_is_mentioned(const vkml_scope *scope, const char *text, vkml_error *err);

/* The value of a param or counter. The error may have no place. */
bool vkml_scope_lookup(const vkml_scope *scope, const char *name, vkml_value *value,
                       vkml_error *err);

/* NULL unless the caller passed this buffer. */
const vkml_passed *vkml_scope_passed(const vkml_scope *scope, const char *name);

/* Here a string is text, with each ${...} replaced. */
bool vkml_scope_value(const vkml_scope *scope, const vkml_json *json, vkml_value *value,
                      vkml_error *err);
const char *vkml_scope_text(const vkml_scope *scope, const vkml_json *json, vkml_error *err);

/* A path from the job's folder. */
const char *vkml_scope_path(const vkml_scope *scope, const vkml_json *json, vkml_error *err);

/* That of a kernel or a job, which may be in the library. */
const char *vkml_scope_source_path(const vkml_scope *scope, const vkml_json *json, vkml_error *err);

/* Here a string is an expression. If `json` is NULL, the result keeps the default that it has. */
bool vkml_scope_number(const vkml_scope *scope, const vkml_json *json, vkml_number *number,
                       vkml_error *err);
bool vkml_scope_count(const vkml_scope *scope, const vkml_json *json, uint64_t *count,
                      vkml_error *err);
bool vkml_scope_flag(const vkml_scope *scope, const vkml_json *json, bool *flag, vkml_error *err);
bool vkml_scope_dtype(const vkml_scope *scope, const vkml_json *json, vkml_dtype *dtype,
                      vkml_error *err);

/* A count, or a list of them. */
bool vkml_scope_shape(const vkml_scope *scope, const vkml_json *json, vkml_shape *shape,
                      vkml_error *err);

/* The index of the text among `choices`, which end with NULL; likewise kept if `json` is NULL. */
bool vkml_scope_choice(const vkml_scope *scope, const vkml_json *json, const char *const *choices,
                       unsigned *index, vkml_error *err);

/* Fails with VKML_ERR_UNSUPPORTED if the `requires` of the scope's job is false. */
bool vkml_scope_check_requires(const vkml_scope *scope, vkml_error *err);

/* Passes `succeeded` on. If it is false, an error that has no place gets that of `json`. */
static inline bool vkml_placed(bool succeeded, const vkml_json *json, vkml_error *err)
{
    if (!succeeded && !err->path[0]) {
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
