/* A job as read: its form is checked and its names are indexed, but nothing is evaluated. */
#ifndef VKML_RUNTIME_JOB_READER_H
#define VKML_RUNTIME_JOB_READER_H

#include "base/map.h"
#include "runtime/job/job.h"

typedef enum {
    VKML_STEP_DISPATCH,
    VKML_STEP_CALL,
    VKML_STEP_LOOP,
    VKML_STEP_FILL,
    VKML_STEP_COPY,
    VKML_STEP_PRINT,
    VKML_STEP_CHECK,
    VKML_STEP_ASSERT,
} vkml_step_kind;

typedef struct vkml_step vkml_step;
typedef VKML_LIST(vkml_step) vkml_steps;

struct vkml_step {
    vkml_step_kind kind;
    const vkml_json *json;
    const vkml_json *subject; /* the member that gives the kind: "kernel", "repeat", ... */
    vkml_loc origin;
    vkml_steps body; /* of a loop */
};

/* A param, from whichever of three keys declare it. Only `value` and `matrix` may meet. */
typedef struct {
    const char *name;
    const vkml_json *value, *matrix, *tune;
} vkml_param;

/* Arguments of one name that could be inline buffers. Only reflection can tell. */
typedef VKML_LIST(const vkml_json *) vkml_inlined;

/* What a name means in a job. */
typedef struct {
    bool is_param;
    size_t param;            /* its index */
    bool taken;              /* a caller must pass it */
    const vkml_json *buffer; /* in `buffers` */
    size_t slot;             /* among the buffers that are taken or in `buffers` */
    vkml_inlined inlined;
    vkml_map inlined_by_step; /* the same, under the address of each step's JSON */
} vkml_name;

struct vkml_job {
    const vkml_json *root;
    VKML_LIST(vkml_param) params;
    vkml_steps steps, reference;
    vkml_map names;
    size_t slot_count;
};

/* NULL if the job has no such name. */
const vkml_name *vkml_job_find(const vkml_job *job, const char *name);

/* NULL if it has no such param. */
const vkml_param *vkml_job_find_param(const vkml_job *job, const char *name);

void vkml_job_offer_params(const vkml_job *job, vkml_suggestion *suggestion);

/* The file that a job means by the path of a kernel or of another job. */
const char *vkml_job_source_path(vkml_arena *arena, const char *job_path, const char *path,
                                 vkml_error *err);

#endif
