/* Binds a job: drafts until nothing is missing, and then completes the plan. */
#include <stdio.h>
#include <string.h>

#include "runtime/job/bind/binder.h"

vkml_memo *vkml_memo_of(const vkml_scope *scope, const vkml_json *json, vkml_error *err)
{
    const void *key[] = {scope->frame->site, json};
    vkml_binder *binder = scope->binder;
    return vkml_map_make(binder->lasting, &binder->memos, key, sizeof key, sizeof(vkml_memo), err);
}

static bool is_news(vkml_bound *bound, const char *text)
{
    vkml_error ignored;
    bool *told = vkml_map_make(&bound->arena, &bound->told, text, strlen(text), 1, &ignored);
    bool news = !told || !*told;
    if (told) {
        *told = true;
    }
    return news;
}

void vkml_tell(vkml_bound *bound, vkml_event_kind kind, const char *format, ...)
{
    char text[2048];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    if (is_news(bound, text)) {
        vkml_emit(vkml_device_events(bound->device), kind, "%s", text);
    }
}

void vkml_warn_weak(vkml_bound *bound, const vkml_json *json, const char *format, ...)
{
    char text[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    if (!bound->options->strict) {
        vkml_tell(bound, VKML_EVENT_WARNING, "%s:%u:%u: warning: %s", json->path, json->line,
                  json->column, text);
    } else if (!bound->weak.status) {
        (void)vkml_json_fail(&bound->weak, json, "%s (--strict)", text);
        bound->weak.status = VKML_ERR_CHECK;
    }
}

/* The buffers that `gradcheck` names are allocated even if no step uses them. */
static bool add_gradcheck_view(const vkml_scope *scope, const vkml_view_expr *name, vkml_error *err)
{
    vkml_binder *binder = scope->binder;
    vkml_named_view it = {.name = name};
    vkml_slice slice;
    return !name || (vkml_use_slice(scope, name, &slice, err) &&
                     (!vkml_slice_is_ready(binder, &slice) ||
                      (vkml_slice_view(binder, &slice, name->json, &it.view, err) &&
                       VKML_APPEND(binder->arena, &binder->bound->gradcheck_views, it, err))));
}

static bool bind_gradcheck(const vkml_scope *scope, vkml_error *err)
{
    const vkml_gradcheck_expr *gradcheck = &scope->frame->job->gradcheck;
    bool ok = add_gradcheck_view(scope, gradcheck->loss, err) &&
              add_gradcheck_view(scope, gradcheck->cotangent, err);
    VKML_EACH(const vkml_view_member, pair, &gradcheck->wrt) {
        ok = ok && add_gradcheck_view(scope, pair->key, err) &&
             add_gradcheck_view(scope, pair->value->view, err);
    }
    return ok;
}

/* The plan ends with the reference, as a loop of one pass, and the stop for `expect`. */
static bool bind_alone(const vkml_scope *scope, vkml_commands *commands, vkml_error *err)
{
    vkml_binder *binder = scope->binder;
    const vkml_job *job = scope->frame->job;
    vkml_command reference = {VKML_COMMAND_LOOP, "reference",
                              .loop = {.count = 1, .for_stops = true}};
    vkml_stop_work last = {.is_last = true};
    if (!vkml_bind_body(scope, commands, err)) {
        return false;
    }
    binder->in_reference = true;
    return vkml_bind_steps(scope, &job->reference, &reference.loop.body, err) &&
           VKML_APPEND(binder->arena, commands, reference, err) &&
           vkml_bind_expectations(scope, &job->expect, &last, err) &&
           vkml_add_stop(scope, last, 1, commands, err) && bind_gradcheck(scope, err) &&
           vkml_bind_saves(scope, err);
}

/* Forgets all that a draft made, and keeps what it found out. */
static bool start_afresh(vkml_binder *binder, vkml_error *err)
{
    vkml_bound *bound = binder->bound;
    vkml_arena_clear(binder->arena);
    binder->formulas = VKML_NEW(binder->arena, vkml_formulas, 1, err);
    if (!binder->formulas) {
        return false;
    }
    binder->formulas->arena = binder->arena;
    binder->is_draft = binder->in_reference = false;
    binder->binding = (vkml_binding_state){.serial = ++binder->serial};
    binder->alternative_count = bound->check_count = 0;
    binder->pinned = binder->images = binder->named_calls = binder->outputs = (vkml_map){0};
    bound->saves = (vkml_outputs){0};
    memset(&bound->stops, 0, sizeof bound->stops);
    memset(&bound->gradcheck_views, 0, sizeof bound->gradcheck_views);
    bound->desc = (vkml_plan_desc){.callers = bound->desc.callers};
    return true;
}

static void release_arena(void *arena)
{
    vkml_arena_release(arena);
}

static bool start(vkml_binder *binder, vkml_bound *bound, vkml_error *err)
{
    *binder =
        (vkml_binder){bound, &bound->arena, .arena = VKML_NEW(&bound->arena, vkml_arena, 1, err)};
    bound->store = bound->options->store ? bound->options->store
                                         : vkml_store_create(&bound->arena, false, err);
    return bound->store && binder->arena &&
           vkml_arena_defer(&bound->arena, release_arena, binder->arena, err);
}

static bool check_memory(const vkml_binder *binder, vkml_error *err)
{
    return (!binder->out_of_memory && !binder->formulas->failed) ||
           vkml_fail(err, VKML_ERR_MEMORY, VKML_NOWHERE, "out of host memory for a job's loops");
}

static bool complete(const vkml_scope *scope, vkml_error *err)
{
    vkml_binder *binder = scope->binder;
    vkml_plan_desc *desc = &binder->bound->desc;
    VKML_EACH(vkml_job_kernel *const, it, &binder->kernel_list) {
        if (!VKML_APPEND(binder->arena, &desc->kernels, (*it)->kernel, err)) {
            return false;
        }
    }
    desc->formulas = binder->formulas->nodes.count ? binder->formulas : NULL;
    return vkml_buffers_describe(binder, err) &&
           (!scope->frame || (vkml_guard_reference(binder, err) && vkml_warn_of_slips(scope, err)));
}

/* A failure may be for want of a kernel, so it counts only once none is missing. */
static bool draft(vkml_binder *binder, vkml_scope *scope, vkml_error *err)
{
    vkml_commands *commands = &binder->bound->desc.commands;
    if (!start_afresh(binder, err)) {
        return false;
    }
    bool ok = binder->bound->options->host ? vkml_bind_host_call(binder, commands, err)
                                           : (scope->frame = vkml_enter_alone(binder, err)) &&
                                                 bind_alone(scope, commands, err);
    if (!check_memory(binder, err)) {
        return false;
    }
    if (binder->compiled_count < binder->kernel_list.count &&
        (ok || err->status == VKML_ERR_INPUT)) {
        return vkml_compile_requested(binder, err);
    }
    return ok && vkml_buffers_type(binder, err);
}

bool vkml_bind(vkml_bound *bound, vkml_error *err)
{
    vkml_binder binder;
    vkml_scope scope = {.binder = &binder};
    bool ok = start(&binder, bound, err);
    do {
        vkml_emit(vkml_device_events(bound->device), VKML_EVENT_ACTIVITY, "checking %s",
                  bound->job->root->path);
        ok = ok && draft(&binder, &scope, err);
    } while (ok && binder.is_draft);
    ok = ok && complete(&scope, err) && check_memory(&binder, err);
    vkml_arena_release(&binder.scratch);
    return ok;
}

bool vkml_bind_tune_space(vkml_bound *bound, vkml_tune_space *space, vkml_error *err)
{
    vkml_binder binder;
    return start(&binder, bound, err) && start_afresh(&binder, err) &&
           vkml_read_tune_space(&binder, space, err);
}
