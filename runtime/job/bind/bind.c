/* Binds a job: drafts until nothing is missing, and then completes the plan. */
#include <string.h>

#include "runtime/job/bind/binder.h"

/* The buffers that `gradcheck` names are allocated even if no step uses them. */
static void add_gradcheck_view(const vkml_scope *s, const vkml_view_expr *name)
{
    if (name) {
        vkml_named_view it = {name, vkml_slice_view(s, vkml_use_slice(s, name))};
        BIND_APPEND(s, &s->binder->bound->gradcheck_views, it);
    }
}

/* The plan ends with the reference, as a loop of one pass, and the stop for `expect`. */
static void bind_alone(const vkml_scope *s)
{
    const vkml_job *job = s->frame->job;
    vkml_tune_alone(s);
    vkml_bind_body(s);

    vkml_command reference = {VKML_COMMAND_LOOP, "reference",
                              .loop = {.count = 1, .for_stops = true}};
    vkml_scope in_reference = *s;
    in_reference.commands = &reference.loop.body;
    s->binder->in_reference = true;
    vkml_bind_steps(&in_reference, &job->reference);
    vkml_add_command(s, reference);

    vkml_stop_work last = vkml_bind_expectations(s, &job->expect);
    last.is_last = true;
    vkml_add_stop(s, last, 1);

    add_gradcheck_view(s, job->gradcheck.loss);
    add_gradcheck_view(s, job->gradcheck.cotangent);
    VKML_EACH(const vkml_view_member, pair, &job->gradcheck.wrt) {
        add_gradcheck_view(s, pair->key);
        add_gradcheck_view(s, pair->value->view);
    }
    VKML_EACH(const vkml_save_expr, save, &job->saves) {
        vkml_bind_save(s, save);
    }
}

/* Forgets all that a draft made, and keeps what it found out. */
static void start_afresh(const vkml_scope *s)
{
    vkml_binder *binder = s->binder;
    vkml_bound *bound = binder->bound;
    vkml_arena_clear(binder->arena);
    *binder = (vkml_binder){bound, binder->arena, binder->escape, .kept = binder->kept};
    binder->formulas = BIND_NEW(s, vkml_formulas, 1);
    binder->formulas->arena = binder->key.arena = binder->arena;
    binder->binding.serial = ++binder->serial;
    binder->kept.draft_count++;
    *s->frame = vkml_frame_of(s, bound->job);

    bound->desc = (vkml_plan_desc){.kernels = bound->desc.kernels, .callers = bound->desc.callers};
    VKML_EACH(vkml_job_buffer *const, it, &bound->buffers) {
        (*it)->declaration->used = (*it)->declaration->followed = false;
    }
    bound->buffers.count = bound->check_count = 0;
    bound->saves = (vkml_outputs){0};
    memset(&bound->stops, 0, sizeof bound->stops);
    memset(&bound->gradcheck_views, 0, sizeof bound->gradcheck_views);
}

static void draft(void *scope)
{
    const vkml_scope *s = scope;
    start_afresh(s);
    (s->binder->bound->options->host ? vkml_bind_host_call : bind_alone)(s);
}

/* A fault may be for want of a kernel, so it counts only once none is missing. */
static void bind_job(vkml_scope *s)
{
    vkml_binder *binder = s->binder;
    vkml_bound *bound = binder->bound;
    do {
        vkml_emit(vkml_device_events(bound->device), VKML_EVENT_ACTIVITY, "checking %s",
                  bound->job->root->path);
        bool ok = vkml_catch(&s->binder->escape, draft, s);
        if (binder->batches.count && (ok || s->err->status == VKML_ERR_INPUT)) {
            vkml_compile_batches(s);
        } else if (ok && binder->kept.failure) {
            /* With the types that it now knows, the job no longer asks for that kernel. */
            *s->err = *binder->kept.failure;
            vkml_throw_at(s, NULL);
        } else {
            bind_must(s, ok);
            vkml_buffers_type(s);
        }
    } while (binder->is_draft);

    bound->desc.formulas = binder->formulas->nodes.count ? binder->formulas : NULL;
    vkml_buffers_describe(s);
    if (!bound->options->host) {
        vkml_guard_reference(s);
        vkml_warn_of_slips(s);
    }
}

typedef struct {
    vkml_scope top;
    vkml_tune_space *space; /* to be read in place of binding; or NULL */
} task;

static void perform(void *context)
{
    task *it = context;
    if (it->space) {
        start_afresh(&it->top);
        *it->space = vkml_read_tune_space(&it->top);
    } else {
        bind_job(&it->top);
    }
}

static void release_arena(void *arena)
{
    vkml_arena_release(arena);
}

static bool run(vkml_bound *bound, vkml_tune_space *space, vkml_error *err)
{
    vkml_arena *arena = &bound->arena;
    vkml_binder binder = {
        bound, VKML_NEW(arena, vkml_arena, 1, err), {.err = err}, .kept.arena = arena};
    task it = {{&binder, err, &(vkml_frame){0}, .commands = &bound->desc.commands}, space};
    bound->store =
        bound->options->store ? bound->options->store : vkml_store_create(arena, false, err);
    return bound->store && binder.arena &&
           vkml_arena_defer(arena, release_arena, binder.arena, err) &&
           vkml_try(&binder.escape, perform, &it);
}

bool vkml_bind(vkml_bound *bound, vkml_error *err)
{
    return run(bound, NULL, err);
}

bool vkml_bind_tune_space(vkml_bound *bound, vkml_tune_space *space, vkml_error *err)
{
    return run(bound, space, err);
}
