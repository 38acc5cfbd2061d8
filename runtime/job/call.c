/* Lowers a call: the callee's steps, in a frame of their own. */
#include <string.h>

#include "runtime/job/steps.h"
#include "runtime/job/view.h"

enum {
    MAX_SITES = 100000
};

static const vkml_job *load_callee(const vkml_lowering *l)
{
    vkml_case *owner = l->scope.owner;
    const vkml_json *json = l->step->subject;
    const char *path = vkml_scope_source_path(&l->scope, json, l->err);
    const vkml_job **job = path ? vkml_map_make(&owner->arena, &owner->jobs_by_path, path,
                                                strlen(path), sizeof *job, l->err)
                                : NULL;
    if (job && !*job) {
        vkml_emit(vkml_context_events(owner->context), VKML_EVENT_FILE_READ, "%s", path);
        path = vkml_arena_copy(&owner->arena, path, strlen(path), l->err);
        const vkml_json *root = path ? vkml_json_load(&owner->arena, path, l->err) : NULL;
        *job = root ? vkml_job_read(&owner->arena, root, l->err) : NULL;
        vkml_placed_under(*job != NULL, json, l->err);
    }
    return job ? *job : NULL;
}

static vkml_site *find_site(const vkml_lowering *l)
{
    vkml_case *owner = l->scope.owner;
    vkml_memo *memo = vkml_scope_memo(&l->scope, l->step->json, l->err);
    if (!memo || memo->site) {
        return memo ? memo->site : NULL;
    }
    vkml_site site = {.depth = l->scope.frame->site->depth + 1};
    if (site.depth > VKML_MAX_NESTING || ++owner->site_count > MAX_SITES) {
        (void)vkml_json_fail(
            l->err, l->step->subject,
            "calls nest more than %d deep, or number more than %d; does a job call itself?",
            VKML_MAX_NESTING, MAX_SITES);
        return NULL;
    }
    memo->site = vkml_arena_copy(&owner->arena, &site, sizeof site, l->err);
    return memo->site;
}

/* Gives a param the value of `json`, or if that is NULL of the caller's param of the same name. */
static bool pass_param(const vkml_lowering *l, vkml_frame *frame, const vkml_param *param,
                       const vkml_json *json)
{
    /* The counters that it reads count only if the callee comes to read the param. */
    vkml_case *owner = l->scope.owner;
    vkml_reads before = vkml_reads_begin(owner);
    vkml_param_state *state = &frame->params[param - frame->job->params.items];
    bool passed = json ? vkml_scope_value(&l->scope, json, &state->value, l->err)
                       : vkml_scope_lookup(&l->scope, param->name, &state->value, l->err);
    state->state = VKML_PARAM_KNOWN;
    state->counters = owner->reads.any;
    owner->reads = before;
    return vkml_placed(passed, l->step->json, l->err);
}

static bool mentions(const vkml_json *json, const char *name)
{
    VKML_JSON_EACH(item, json) {
        if (mentions(item, name)) {
            return true;
        }
    }
    return json->kind == VKML_JSON_STRING && strstr(json->string, name);
}

static bool pass_params(const vkml_lowering *l, vkml_frame *frame)
{
    /* A call at a job's top level shares `params` with the job, which may use some itself. */
    const vkml_json *step = l->step->json;
    bool shared = !step->parent;
    VKML_JSON_EACH(member, vkml_json_get(step, "params")) {
        const vkml_param *param = vkml_job_find_param(frame->job, member->key);
        if (!param && !(shared && mentions(step, member->key))) {
            vkml_suggestion suggestion = {.wrong = member->key};
            vkml_job_offer_params(frame->job, &suggestion);
            (void)vkml_json_fail(l->err, member, "%s has no param '%s'", frame->job->root->path,
                                 member->key);
            vkml_suggestion_append(&suggestion, l->err);
            return false;
        }
        if (!shared && !pass_param(l, frame, param, member)) {
            return false;
        }
    }
    VKML_EACH(const vkml_param, param, &frame->job->params) {
        if (shared && vkml_scope_has(&l->scope, param->name) &&
            !pass_param(l, frame, param, NULL)) {
            return false;
        }
    }
    return true;
}

static bool refuse_argument(const vkml_job *callee, const vkml_json *member, vkml_error *err)
{
    if (vkml_job_find_param(callee, member->key)) {
        return vkml_json_fail(err, member, "'%s' is a param of %s, and goes in 'params'",
                              member->key, callee->root->path);
    }
    vkml_suggestion suggestion = {.wrong = member->key};
    VKML_JSON_EACH(item, vkml_json_get(callee->root, "takes")) {
        vkml_suggestion_offer(&suggestion, item->string);
    }
    VKML_JSON_EACH(buffer, vkml_json_get(callee->root, "buffers")) {
        vkml_suggestion_offer(&suggestion, buffer->key);
    }
    (void)vkml_json_fail(err, member, "%s has no buffer '%s'", callee->root->path, member->key);
    vkml_suggestion_append(&suggestion, err);
    return false;
}

static bool pass_buffers(const vkml_lowering *l, vkml_frame *frame)
{
    const vkml_json *args = vkml_json_get(l->step->json, "args");
    VKML_JSON_EACH(member, args) {
        const vkml_name *name = vkml_job_find(frame->job, member->key);
        if (!name || !(name->taken || name->buffer)) {
            return refuse_argument(frame->job, member, l->err);
        }
        vkml_passed *passed = &frame->passed[name->slot];
        vkml_reads before = vkml_reads_begin(l->scope.owner);
        passed->given = vkml_view_read(&l->scope, member, &passed->view, l->err);
        passed->counters = vkml_reads_end(l->scope.owner, before).any;
        if (!passed->given) {
            return false;
        }
    }
    VKML_JSON_EACH(item, vkml_json_get(frame->job->root, "takes")) {
        if (!frame->passed[vkml_job_find(frame->job, item->string)->slot].given) {
            return vkml_json_fail(l->err, args ? args : l->step->json,
                                  "%s takes the buffer '%s', which is not passed",
                                  frame->job->root->path, item->string);
        }
    }
    return true;
}

/* Each site has scratch of its own, so only a call in a loop can find it used. */
static bool reset_scratch(vkml_lowering *l, const vkml_site *site)
{
    l->command.kind = VKML_COMMAND_RESET;
    for (size_t i = 0; l->scope.loops && i < site->buffers.count; i++) {
        const vkml_job_buffer *buffer = site->buffers.items[i];
        l->command.reset.buffer = buffer->index;
        if (buffer->settled && vkml_shape_count(&buffer->shape) && !vkml_lowering_add(l)) {
            return false;
        }
    }
    return true;
}

bool vkml_lower_call(vkml_lowering *lowering)
{
    const vkml_scope *scope = &lowering->scope;
    vkml_error *err = lowering->err;
    const vkml_job *callee = load_callee(lowering);
    vkml_site *site = callee ? find_site(lowering) : NULL;
    vkml_frame *frame =
        site ? vkml_frame_create(scope->arena, callee, site, scope->loops, err) : NULL;
    if (!frame || !pass_params(lowering, frame) || !pass_buffers(lowering, frame) ||
        !reset_scratch(lowering, site)) {
        return false;
    }
    vkml_scope inner = vkml_frame_scope(scope->owner, frame);
    bool lowered = vkml_scope_check_requires(&inner, err) &&
                   vkml_lower_steps(&inner, &callee->steps, lowering->commands, err);
    /* The user's own call leads the message, unless the fault is in that file anyway. */
    if (!lowered && strcmp(err->path, lowering->step->json->path) != 0) {
        vkml_placed_under(false, lowering->step->subject, err);
    }
    return lowered;
}
