/* Binds a call, by a step or by the host: the callee's steps, in a frame of their own. */
#include <string.h>

#include "runtime/job/bind/binder.h"

enum {
    MAX_SITES = 100000
};

void vkml_check_requirement(const vkml_scope *s, const vkml_expr *requirement)
{
    if (requirement && !vkml_evaluate_flag(s, requirement, true)) {
        vkml_error_set(s->err, VKML_ERR_UNSUPPORTED, VKML_NOWHERE, "\"%s\" is false here",
                       requirement->source ? requirement->source : "false");
        vkml_throw_at(s, requirement->json);
    }
}

void vkml_bind_body(const vkml_scope *s)
{
    const vkml_job *job = s->frame->job;
    vkml_check_requirement(s, job->requirement);
    VKML_EACH(vkml_take *const, take, &job->takes) {
        vkml_check_take(s, *take);
    }
    vkml_bind_steps(s, &job->asserts);
    VKML_EACH(vkml_definition *const, chooser, &job->choosers) {
        const vkml_variant_expr *variant = vkml_choose_variant(s, *chooser);
        vkml_check_requirement(s, variant->requirement);
        vkml_bind_steps(s, &variant->asserts);
    }
    vkml_bind_steps(s, &job->steps);
}

/* The scope of a callee, which has been passed nothing yet. `site` is the same on every pass and in
 * every draft, and so is the call's index. */
static vkml_scope open_call(const vkml_scope *s, const vkml_job *job, const vkml_json *site)
{
    vkml_plan_desc *desc = &s->binder->bound->desc;
    vkml_memo *memo = vkml_memo_of(s, site);
    if (!memo->call) {
        if (s->frame->calls == VKML_MAX_NESTING || desc->callers.count == MAX_SITES) {
            vkml_refuse(
                s, site,
                "calls nest more than %d deep, or number more than %d; does a job call itself?",
                VKML_MAX_NESTING, MAX_SITES);
        }
        BIND_KEEP_IN(s, &desc->callers, s->frame->call);
        memo->call = (uint32_t)desc->callers.count;
    }
    vkml_frame frame = vkml_frame_of(s, job);
    frame.call = memo->call;
    frame.calls = s->frame->calls + 1;
    frame.label = s->frame->label;
    /* Outside a loop, a step is reached again if its variant is. */
    size_t draft = s->binder->kept.draft_count;
    frame.recurs = s->loops || s->binder->bound->options->host || memo->call_draft == draft;
    memo->call_draft = draft;
    return vkml_frame_scope(s, BIND_COPY(s, &frame, 1));
}

/* "auto" leaves the choice of a variant to the callee, as if it were its default. */
static void pass_value(const vkml_scope *callee, const vkml_definition *param, vkml_value value)
{
    static const vkml_expr automatic = {VKML_EXPR_TEXT, .text = "auto"};
    bool defers = param->variants.count && value.text && strcmp(value.text, automatic.text) == 0;
    callee->frame->values[param->index] =
        defers ? (vkml_value_slot){.source = &automatic}
               : (vkml_value_slot){VKML_ALWAYS, .given = true, .value = value};
}

static void pass_slice(const vkml_scope *callee, const vkml_symbol *symbol, vkml_slice slice)
{
    callee->frame->buffers[symbol->slot] =
        (vkml_buffer_slot){VKML_ALWAYS, .given = true, BIND_COPY(callee, &slice, 1)};
}

static void check_passed(const vkml_scope *callee, const vkml_json *place)
{
    const vkml_frame *frame = callee->frame;
    VKML_EACH(vkml_take *const, take, &frame->job->takes) {
        if (!(*take)->optional && !frame->buffers[(*take)->symbol->slot].given) {
            vkml_refuse(callee, place, "%s takes the buffer '%s', which is not passed",
                        frame->job->root->path, (*take)->symbol->name);
        }
    }
}

/* For a frame whose params and buffers have been passed. */
static void enter(const vkml_scope *callee)
{
    const vkml_frame *frame = callee->frame;
    vkml_command call = {VKML_COMMAND_CALL, "call", .call = {frame->call, frame->recurs}};
    vkml_tune_callee(callee);
    BIND_APPEND(callee, callee->commands, call);
    vkml_bind_body(callee);
}

/* ---- A step's call */

static const vkml_job *load_callee(const vkml_scope *s)
{
    vkml_binder *binder = s->binder;
    const char *path = vkml_evaluate_path(s, s->step->call.path, vkml_bundle_source_path);
    const vkml_job **job =
        vkml_kept_entry(s, &binder->kept.callees, path, strlen(path), sizeof *job);
    if (!*job) {
        vkml_tell(binder->bound, VKML_EVENT_FILE_READ, path);
        vkml_job_source source = {.path = path,
                                  .bundle = s->frame->job->bundle,
                                  .events = *vkml_device_events(binder->bound->device)};
        *job = vkml_job_read(binder->kept.arena, source, s->err);
        bind_must(s, vkml_placed_under(*job, s->step->subject, s->err));
    }
    return *job;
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

/* NULL if the caller has no param that it means for this one. */
static const vkml_definition *find_shared(const vkml_scope *s, const vkml_job *callee,
                                          const vkml_definition *param)
{
    const char *name = param->symbol->name;
    const vkml_definition *own = param->is_param ? vkml_job_find_param(s->frame->job, name) : NULL;
    VKML_JSON_EACH(listed, own && own->symbol->mentioned ? callee->explicit_params : NULL) {
        if (strcmp(listed->string, name) == 0) {
            vkml_warn(s->binder->bound, own->json,
                      "'%s' is not passed to the param of that name in %s, since this job uses it "
                      "too; write the call in 'steps' to say which is meant",
                      name, callee->root->path);
            return NULL;
        }
    }
    return own;
}

/* A call at a job's top level shares `params` with the job, which may use some itself. */
static void share_params(const vkml_scope *s, const vkml_scope *callee)
{
    const vkml_job *caller = s->frame->job, *job = callee->frame->job;
    VKML_JSON_EACH(member, vkml_json_get(caller->root, "params")) {
        bind_must_at(s, member,
                     vkml_job_find(caller, member->key)->mentioned ||
                         mentions(caller->root, member->key) ||
                         vkml_job_need_param(job, member->key, s->err));
    }
    VKML_EACH(vkml_definition *const, param, &job->definitions) {
        const vkml_definition *own = find_shared(s, job, *param);
        if (own) {
            pass_value(callee, *param, vkml_evaluate(s, BIND_NAME(own->symbol, caller->root)));
        }
    }
}

static void pass_arguments(const vkml_scope *s, const vkml_scope *callee)
{
    const vkml_job *job = callee->frame->job;
    vkml_exprs params = vkml_items_of(s->step->call.params);
    VKML_EACH(const vkml_expr, member, &params) {
        const vkml_definition *param = vkml_job_need_param(job, member->json->key, s->err);
        bind_must_at(s, member->json, param);
        pass_value(callee, param, vkml_evaluate(s, member));
    }
    if (s->step->json == s->frame->job->root) {
        share_params(s, callee);
    }
    const vkml_literal *args = s->step->args;
    for (size_t i = 0; args && i < args->json->count; i++) {
        const vkml_literal *member = &args->items[i];
        const vkml_symbol *symbol = vkml_job_find_buffer(job, member->json->key, s->err);
        bind_must_at(s, member->json, symbol);
        pass_slice(callee, symbol, vkml_read_slice(s, member));
    }
    check_passed(callee, vkml_arguments_place(s->step));
}

static void attempt_entry(void *callee)
{
    enter(callee);
}

void vkml_bind_call(const vkml_scope *s)
{
    const vkml_step *step = s->step;
    vkml_scope callee = open_call(s, load_callee(s), step->subject);
    callee.frame->caller = step->json->path;
    const char *name = vkml_evaluate_text(s, step->name);
    if (name) {
        vkml_frame **named =
            vkml_draft_entry(s, &s->frame->named_calls, name, strlen(name), sizeof *named);
        *named = callee.frame;
        callee.frame->label = BIND_FORMAT(s, "%s%s/", s->frame->label, name);
    }
    pass_arguments(s, &callee);
    if (!vkml_catch(&s->binder->escape, attempt_entry, &callee)) {
        /* The user's own call leads the message, unless the fault is in that file anyway. */
        vkml_placed_under(strcmp(s->err->path, step->json->path) == 0, step->subject, s->err);
        vkml_throw_at(s, NULL);
    }
    vkml_frame_leave(&callee);
}

static vkml_job_buffer *find_in_callee(const vkml_scope *callee, const char *name)
{
    const char *path = callee->frame->job->root->path;
    const vkml_symbol *symbol = vkml_job_find(callee->frame->job, name);
    if (!symbol || !symbol->buffer) {
        vkml_job_buffer *inner = vkml_find_in_call(callee, name);
        if (!inner) {
            bind_must(callee, vkml_job_find_buffer(callee->frame->job, name, callee->err));
            vkml_refuse(callee, NULL,
                        "%s takes '%s' from its caller, so use the caller's name for it", path,
                        name);
        }
        return inner;
    }
    const vkml_memo *memo = vkml_memo_of(callee, symbol->buffer->json);
    if (!memo->buffer || !memo->buffer->declaration->used) {
        vkml_refuse(callee, NULL, "the call of %s does not use its buffer '%s'", path, name);
    }
    if (memo->buffer_count > 1 || memo->buffer->declaration->sized_by_counter) {
        vkml_refuse(callee, NULL,
                    "'%s' of %s changes with a loop's counter; pass a buffer in its place", name,
                    path);
    }
    memo->buffer->declaration->used_by_caller = true;
    return memo->buffer;
}

vkml_job_buffer *vkml_find_in_call(const vkml_scope *s, const char *name)
{
    for (const char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.')) {
        vkml_frame *const *named = vkml_map_get(&s->frame->named_calls, name, (size_t)(dot - name));
        if (named) {
            vkml_scope callee = vkml_frame_scope(s, *named);
            return find_in_callee(&callee, dot + 1);
        }
    }
    return NULL;
}

/* ---- The host's call */

static void pass_host_param(const vkml_scope *s, vkml_host_param *it)
{
    const vkml_param *given = &it->given;
    const vkml_definition *param =
        bind_must_have(s, vkml_job_need_param(s->frame->job, given->name, s->err));
    vkml_value value = given->text
                           ? vkml_evaluate(s, vkml_read_typed(s, given->text))
                           : (vkml_value){.amount.number = vkml_number_from_double(given->number)};
    it->variable = given->varies && !value.text && !value.list ? vkml_variable(s, 0) : 0;
    if (it->variable) {
        vkml_formula_set(s->binder->formulas, it->variable, value.amount.number);
        value.amount.formula = it->variable;
        s->binder->has_variables = true;
    }
    pass_value(s, param, value);
}

static void pass_host_buffer(const vkml_scope *s, vkml_host_buffer *it)
{
    const vkml_symbol *symbol =
        bind_must_have(s, vkml_job_find_buffer(s->frame->job, it->name, s->err));
    const vkml_json *json = symbol->take ? symbol->take->json : symbol->buffer->json;
    it->bound = it->gpu ? vkml_declare_external(s, it, json) : NULL;
    pass_slice(s, symbol, vkml_slice_whole(it->bound, json));
}

void vkml_bind_host_call(const vkml_scope *host)
{
    vkml_host_call *call = host->binder->bound->options->host;
    vkml_scope callee = open_call(host, host->frame->job, host->frame->job->root);
    VKML_EACH(vkml_host_buffer, it, &call->buffers) {
        pass_host_buffer(&callee, it);
    }
    VKML_EACH(vkml_host_param, it, &call->params) {
        pass_host_param(&callee, it);
    }
    check_passed(&callee, NULL);
    vkml_bind_for_host(&callee, enter);
}
