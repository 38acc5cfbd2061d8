/* JSON jobs: reading one, listing its cases, and running a case to a verdict. */
#ifndef VKML_RUNTIME_JOB_JOB_H
#define VKML_RUNTIME_JOB_JOB_H

#include "base/json.h"
#include "base/map.h"
#include "base/tensor/store.h"
#include "runtime/job/tuning.h"
#include "runtime/plan/plan.h"

#define VKML_MAX_CASES 100000

typedef struct vkml_job vkml_job;

/* Whether a JSON file means to be a job, rightly written or not. */
bool vkml_job_recognize(const vkml_json *root);

/* These check the job's form, which needs no compiler or device. It belongs to the arena. A path
 * that starts with "vkml/" names the library, unless there is such a file. */
const vkml_job *vkml_job_load(vkml_arena *arena, const char *path, vkml_error *err);
const vkml_job *vkml_job_read(vkml_arena *arena, const vkml_json *root, vkml_error *err);

/* The file as parsed, for the keys that tools read. */
const vkml_json *vkml_job_json(const vkml_job *job);

/* Names the cases, as "T=half n=3"; the only case of a job without a matrix is "". An override
 * (-p) replaces a param or a tune value, or pins an axis of the matrix; any other is an error. */
bool vkml_job_list_cases(const vkml_job *job, const vkml_settings *overrides, vkml_arena *arena,
                         vkml_strings *names, vkml_error *err);

/* Lets a case take over the `range` and `random` values that the case before it made, which must
 * have been destroyed. Start with `{.arena = arena}`. */
typedef struct {
    vkml_arena *arena;
    vkml_map by_buffer;
} vkml_kept_values;

typedef struct {
    vkml_settings overrides;
    size_t index;         /* among the names of vkml_job_list_cases */
    vkml_settings tuning; /* tune values to use in place of the stored or first ones */
    vkml_plan_mode mode;
    bool save;               /* write the `save` files */
    bool update;             /* rewrite the `file` references */
    const char *diff_folder; /* where a failed image comparison leaves a picture; or NULL */
    vkml_store *store;       /* needed with `save` or `update` */
    vkml_kept_values *kept;  /* or NULL */
} vkml_case_options;

/* One case of a job: compiled, bound, and checked against the device. */
typedef struct vkml_case vkml_case;

/* Allocates nothing on the device. The job, the options and the context must outlive the case. */
vkml_case *vkml_case_create(vkml_context *context, const vkml_job *job,
                            const vkml_case_options *options, vkml_error *err);
void vkml_case_destroy(vkml_case *job_case);

/* Runs from the initial buffers, checks every expectation (VKML_ERR_CHECK), then writes files. */
bool vkml_case_run(vkml_case *job_case, vkml_error *err);

/* How many expectations the case has. */
size_t vkml_case_check_count(const vkml_case *job_case);

/* For the tools that drive a case. The plan is made on the first call, and is the case's. */
vkml_plan *vkml_case_plan(vkml_case *job_case, vkml_error *err);
const vkml_plan_desc *vkml_case_desc(const vkml_case *job_case);

/* Appends how the contents are made that the description lacks until there is a plan. */
bool vkml_case_append_recipes(const vkml_case *job_case, vkml_text *text, vkml_error *err);

/* The stored choice of `vkml tune` that the case uses; empty if it uses none. */
const vkml_settings *vkml_case_stored_choice(const vkml_case *job_case);

/* An axis of the `tune` space, with its values worked out for one case and none repeated. */
typedef struct {
    const char *name;
    vkml_strings values;
} vkml_tune_axis;

typedef VKML_LIST(vkml_tune_axis) vkml_tune_space;

/* Needs the device, but compiles nothing. An overridden axis has that one value. `key` is where
 * the case looks for a stored choice. */
bool vkml_job_tune_space(vkml_context *context, const vkml_job *job,
                         const vkml_case_options *options, vkml_arena *arena,
                         vkml_tune_space *space, vkml_tuning_key *key, vkml_error *err);

#endif
