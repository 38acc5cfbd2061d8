#include "runtime/job/case.h"

#include <stdlib.h>

#include "runtime/job/contents.h"
#include "runtime/job/expect.h"
#include "runtime/job/output.h"
#include "runtime/job/params.h"
#include "runtime/job/poison.h"
#include "runtime/job/proofread.h"
#include "runtime/job/steps.h"
#include "runtime/job/view.h"

static bool note_finish(void *context, vkml_plan *plan, uint64_t pass, vkml_error *err)
{
    (void)plan;
    (void)pass;
    (void)err;
    vkml_run *run = context;
    run->finished = true;
    return true;
}

/* The buffers that `gradcheck` names are allocated even if no step uses them. */
static bool use_gradcheck_buffers(const vkml_scope *scope, const vkml_json *gradcheck,
                                  vkml_error *err)
{
    vkml_view view;
    VKML_JSON_EACH(member, gradcheck) {
        if (member->kind == VKML_JSON_STRING &&
            !vkml_view_use(scope, member->string, member, &view, err)) {
            return false;
        }
        VKML_JSON_EACH(pair, member) {
            if (!vkml_view_use(scope, pair->key, pair, &view, err) ||
                !vkml_view_use(scope, pair->string, pair, &view, err)) {
                return false;
            }
        }
    }
    return true;
}

static bool lower(vkml_case *owner, vkml_arena *arena, vkml_commands *commands, vkml_error *err)
{
    vkml_scope scope = owner->scope;
    scope.arena = arena;
    const vkml_job *job = scope.frame->job;
    const vkml_json *root = job->root, *expect = vkml_json_get(root, "expect");
    vkml_loc origin = vkml_json_loc(arena, expect ? expect : root);
    vkml_command finish = {VKML_COMMAND_HOST, "finish", origin,
                           .host = {note_finish, &owner->run, 0}};
    vkml_command judge = {.name = "expect", .origin = origin};
    vkml_command reference = {VKML_COMMAND_LOOP, "reference", origin,
                              .loop = {.count = 1, .for_host = true}};
    return vkml_scope_check_requires(&scope, err) &&
           vkml_lower_steps(&scope, &job->steps, commands, err) &&
           vkml_lower_steps(&scope, &job->reference, &reference.loop.body, err) &&
           (!reference.loop.body.count || VKML_APPEND(arena, commands, reference, err)) &&
           vkml_lower_expectations(&scope, expect, &judge, err) &&
           VKML_APPEND(arena, commands, finish, err) && VKML_APPEND(arena, commands, judge, err) &&
           use_gradcheck_buffers(&scope, vkml_json_get(root, "gradcheck"), err) &&
           vkml_output_read_saves(owner, err);
}

static bool survey(vkml_case *owner, vkml_error *err)
{
    vkml_arena scratch = {0};
    bool surveyed = lower(owner, &scratch, &(vkml_commands){0}, err);
    vkml_arena_release(&scratch);
    return surveyed;
}

vkml_case *vkml_case_create(vkml_context *context, const vkml_job *job,
                            const vkml_case_options *options, vkml_error *err)
{
    vkml_case *owner = malloc(sizeof *owner);
    if (!owner) {
        vkml_error_set(err, VKML_ERR_MEMORY, VKML_NOWHERE, "out of host memory for a case");
        return NULL;
    }
    *owner = (vkml_case){.context = context, .options = options};
    vkml_emit(vkml_context_events(context), VKML_EVENT_ACTIVITY, "checking %s", job->root->path);
    owner->store = options->store ? options->store : vkml_store_create(&owner->arena, false, err);
    if (!owner->store || !vkml_case_enter(owner, job, err) || !survey(owner, err) ||
        !vkml_case_settle_buffers(owner, err) ||
        !lower(owner, &owner->arena, &owner->desc.commands, err) ||
        !vkml_case_proofread(owner, err)) {
        vkml_case_destroy(owner);
        return NULL;
    }
    owner->phase = VKML_PHASE_RUN;
    return owner;
}

void vkml_case_destroy(vkml_case *job_case)
{
    if (!job_case) {
        return;
    }
    vkml_plan_destroy(job_case->plan);
    vkml_arena_release(&job_case->run.arena);
    vkml_arena_release(&job_case->arena);
    free(job_case);
}

vkml_plan *vkml_case_plan(vkml_case *job_case, vkml_error *err)
{
    if (job_case->plan) {
        return job_case->plan;
    }
    /* The plan comes first, so that a buffer too large for the device is never made on the host. */
    vkml_plan *plan =
        vkml_plan_create(job_case->context, &job_case->desc, job_case->options->mode, err);
    for (size_t i = 0; plan && i < job_case->buffers.count; i++) {
        const vkml_job_buffer *buffer = job_case->buffers.items[i];
        if (buffer->settled &&
            !vkml_contents_generate(buffer, &job_case->desc.buffers.items[buffer->index], err)) {
            vkml_plan_destroy(plan);
            plan = NULL;
        }
    }
    job_case->plan = plan;
    return plan;
}

static bool run_once(vkml_case *owner, bool second, vkml_error *err)
{
    vkml_arena_release(&owner->run.arena);
    owner->run = (vkml_run){.second = second};
    return vkml_plan_reset(owner->plan, vkml_run_poison(&owner->run), err) &&
           vkml_plan_run(owner->plan, &(vkml_run_options){.quiet = second}, err);
}

bool vkml_case_run(vkml_case *job_case, vkml_error *err)
{
    const vkml_case_options *options = job_case->options;
    if (!vkml_case_plan(job_case, err)) {
        return false;
    }
    bool passed = run_once(job_case, false, err) &&
                  (!job_case->run.doubtful || run_once(job_case, true, err));
    /* Results that fail their final expectations are saved too: those are the ones to look at. */
    bool has_results = passed || (job_case->run.finished && err->status == VKML_ERR_CHECK);
    if (has_results && options->save && !vkml_output_write_saves(job_case, err)) {
        return false;
    }
    return passed && (!options->update || vkml_output_write_updates(job_case, err));
}

size_t vkml_case_check_count(const vkml_case *job_case)
{
    return job_case->check_count;
}

const vkml_plan_desc *vkml_case_desc(const vkml_case *job_case)
{
    return &job_case->desc;
}

bool vkml_case_append_recipes(const vkml_case *job_case, vkml_text *text, vkml_error *err)
{
    for (size_t i = 0; i < job_case->buffers.count; i++) {
        const vkml_job_buffer *buffer = job_case->buffers.items[i];
        if (buffer->settled && !vkml_contents_append_recipe(buffer, text, err)) {
            return false;
        }
    }
    return true;
}

const vkml_settings *vkml_case_stored_choice(const vkml_case *job_case)
{
    return &job_case->stored_choice;
}
