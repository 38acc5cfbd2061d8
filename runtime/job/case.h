/* The inside of a case, for the files of this layer.
 *
 * A case's steps are lowered by one piece of code in three phases. A buffer may get its type from a
 * later step than the first to use it, so a survey comes first, which compiles the kernels and
 * finds and types the buffers. Once those have their sizes, the steps are lowered again to make the
 * commands. A step that reads a loop's counter is lowered once more for each pass, as it runs. */
#ifndef VKML_RUNTIME_JOB_CASE_H
#define VKML_RUNTIME_JOB_CASE_H

#include "runtime/job/scope.h"

typedef enum {
    VKML_PHASE_SURVEY,
    VKML_PHASE_EMIT,
    VKML_PHASE_RUN
} vkml_phase;

/* Two buffers that a step treats alike, so that either may take its type from the other. */
typedef struct {
    vkml_job_buffer *a, *b;
} vkml_likeness;

typedef struct vkml_job_file vkml_job_file;

/* A tensor on its way to a file: a `save`, or a reference under --update. */
typedef struct {
    const vkml_json *json;
    const char *path;
    const vkml_job_file *file;
    vkml_named_tensor content;
    vkml_view view;
    vkml_dtype dtype; /* of the file, if the job states one */
} vkml_output;

typedef struct {
    vkml_output *items;
    size_t count, capacity;
    vkml_map targets; /* what each writes, to the place in the job that says so */
} vkml_output_list;

/* Which counters the lowering has read. */
typedef struct {
    vkml_counter_set any;
    vkml_counter_set shaping; /* those that did more than give a value to a uniform */
} vkml_reads;

/* What one run of the plan has come to. */
typedef struct {
    vkml_arena arena;
    bool second;   /* with the other poison, to settle a doubt */
    bool doubtful; /* an integer that passed equals the poison */
    bool finished; /* every step has run */
    vkml_output_list updates;
    struct vkml_snapshot *snapshot; /* if set, results are kept in it and not judged */
} vkml_run;

struct vkml_case {
    vkml_arena arena;
    vkml_context *context;
    const vkml_case_options *options;
    vkml_store *store;
    vkml_settings stored_choice;
    vkml_scope scope;

    vkml_phase phase;
    vkml_reads reads;
    unsigned expression_depth;
    size_t site_count, check_count;
    vkml_map memos, likened, buffers_by_signature, kernels_by_request, images_by_desc;
    vkml_map jobs_by_path, files_by_path;
    VKML_LIST(vkml_job_buffer *) buffers;
    VKML_LIST(vkml_likeness) likenesses;
    vkml_output_list saves;

    vkml_plan_desc desc;
    vkml_plan *plan;
    vkml_run run;
};

/* What is remembered of one JSON value at one site, so that later passes need not work it out. */
typedef struct {
    vkml_site *site;                      /* of a call */
    const struct vkml_job_kernel *kernel; /* of a dispatch, if no counter bears on it */
    vkml_job_buffer *buffer;              /* likewise of a buffer */
    bool declaring;                       /* its keys are being evaluated */
    bool bound;                           /* an argument that has proved to be a buffer */
} vkml_memo;

static inline vkml_memo *vkml_scope_memo(const vkml_scope *scope, const vkml_json *json,
                                         vkml_error *err)
{
    const void *key[] = {scope->frame->site, json};
    vkml_case *owner = scope->owner;
    return vkml_map_make(&owner->arena, &owner->memos, key, sizeof key, sizeof(vkml_memo), err);
}

static inline void vkml_reads_add(vkml_case *owner, vkml_counter_set counters)
{
    owner->reads.any |= counters;
    owner->reads.shaping |= counters;
}

/* Starts to watch which counters are read. Pass the result to vkml_reads_end. */
static inline vkml_reads vkml_reads_begin(vkml_case *owner)
{
    vkml_reads before = owner->reads;
    owner->reads = (vkml_reads){0};
    return before;
}

/* What was read since vkml_reads_begin; it counts for any watch around this one too. */
static inline vkml_reads vkml_reads_end(vkml_case *owner, vkml_reads before)
{
    vkml_reads since = owner->reads;
    owner->reads = (vkml_reads){before.any | since.any, before.shaping | since.shaping};
    return since;
}

#endif
