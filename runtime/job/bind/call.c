/* Binds a call, by a step or by the host: the callee's steps, in a frame of their own. */
#include <string.h>

#include "runtime/job/bind/binder.h"

enum {
    MAX_SITES = 100000
};

/* A call that has a `name`, through which its caller may reach its buffers. */
typedef struct {
    vkml_frame *frame;
} named_call;

vkml_frame *vkml_frame_create(vkml_binder *binder, const vkml_job *job, const vkml_site *site,
                              unsigned loops, vkml_error *err)
{
    vkml_frame frame = {
        job, site, loops,
        .values = VKML_NEW(binder->arena, vkml_value_slot, job->definitions.count, err),
        .buffers = VKML_NEW(binder->arena, vkml_buffer_slot, job->slots.count, err)};
    return frame.values && frame.buffers ? vkml_arena_copy(binder->arena, &frame, sizeof frame, err)
                                         : NULL;
}

bool vkml_check_requirement(const vkml_scope *scope, const vkml_expr *requirement, vkml_error *err)
{
    bool met = true;
    if (!vkml_evaluate_flag(scope, requirement, &met, err)) {
        return false;
    }
    return met ||
           vkml_placed(vkml_fail(err, VKML_ERR_UNSUPPORTED, VKML_NOWHERE, "\"%s\" is false here",
                                 requirement->source ? requirement->source : "false"),
                       requirement->json, err);
}

bool vkml_bind_body(const vkml_scope *scope, vkml_commands *commands, vkml_error *err)
{
    const vkml_job *job = scope->frame->job;
    bool ok = vkml_check_requirement(scope, job->requirement, err) &&
              vkml_check_takes(scope, err) && vkml_bind_steps(scope, &job->asserts, commands, err);
    VKML_EACH(vkml_definition *const, chooser, &job->choosers) {
        size_t index = 0;
        ok = ok && vkml_choose_variant(scope, *chooser, &index, err) &&
             vkml_check_requirement(scope, (*chooser)->variants.items[index].requirement, err) &&
             vkml_bind_steps(scope, &(*chooser)->variants.items[index].asserts, commands, err);
    }
    return ok && vkml_bind_steps(scope, &job->steps, commands, err);
}

static const vkml_job *load_callee(const vkml_scope *scope, vkml_error *err)
{
    vkml_binder *binder = scope->binder;
    const char *path = NULL;
    const vkml_job **job =
        vkml_evaluate_source_path(scope, scope->step->call.path, &path, err)
            ? vkml_map_make(binder->lasting, &binder->callees, path, strlen(path), sizeof *job, err)
            : NULL;
    if (!job || *job) {
        return job ? *job : NULL;
    }
    vkml_tell(binder->bound, VKML_EVENT_FILE_READ, "%s", path);
    vkml_job_source source = {.path = path,
                              .bundle = scope->frame->job->bundle,
                              .events = *vkml_device_events(binder->bound->device)};
    *job = vkml_job_read(binder->lasting, source, err);
    vkml_placed_under(*job != NULL, scope->step->subject, err);
    return *job;
}

static vkml_site *make_site(vkml_binder *binder, const vkml_site *caller, const vkml_json *json,
                            vkml_error *err)
{
    vkml_plan_desc *desc = &binder->bound->desc;
    vkml_site site = {caller->depth + 1, (uint32_t)desc->callers.count + 1};
    if (site.depth > VKML_MAX_NESTING || site.call > MAX_SITES) {
        (void)vkml_json_fail(
            err, json,
            "calls nest more than %d deep, or number more than %d; does a job call itself?",
            VKML_MAX_NESTING, MAX_SITES);
        return NULL;
    }
    return VKML_APPEND(binder->lasting, &desc->callers, caller->call, err)
               ? vkml_arena_copy(binder->lasting, &site, sizeof site, err)
               : NULL;
}

/* "auto" leaves the choice of a variant to the callee, as if it were its default. */
static void pass_value(vkml_frame *frame, const vkml_definition *param, vkml_value value)
{
    static const vkml_expr automatic = {VKML_EXPR_TEXT, .text = "auto"};
    bool defers = param->variants.count && value.text && strcmp(value.text, automatic.text) == 0;
    frame->values[param->index] =
        (vkml_value_slot){{.known = !defers, .given = !defers}, defers ? &automatic : NULL, value};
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
static const vkml_definition *find_shared(const vkml_scope *scope, const vkml_job *callee,
                                          const vkml_definition *param)
{
    const char *name = param->symbol->name;
    const vkml_definition *own =
        param->is_param ? vkml_job_find_param(scope->frame->job, name) : NULL;
    VKML_JSON_EACH(listed, own && own->symbol->mentioned ? callee->explicit_params : NULL) {
        if (strcmp(listed->string, name) == 0) {
            vkml_tell(
                scope->binder->bound, VKML_EVENT_WARNING,
                "%s:%u:%u: warning: '%s' is not passed to the param of that name in %s, since "
                "this job uses it too; write the call in 'steps' to say which is meant",
                own->json->path, own->json->line, own->json->column, name, callee->root->path);
            return NULL;
        }
    }
    return own;
}

/* A call at a job's top level shares `params` with the job, which may use some itself. */
static bool share_params(const vkml_scope *scope, vkml_frame *frame, vkml_error *err)
{
    const vkml_job *caller = scope->frame->job;
    VKML_JSON_EACH(member, vkml_json_get(caller->root, "params")) {
        if (!vkml_job_find(caller, member->key)->mentioned &&
            !mentions(caller->root, member->key) &&
            !vkml_job_need_param(frame->job, member->key, err)) {
            return vkml_placed(false, member, err);
        }
    }
    VKML_EACH(vkml_definition *const, param, &frame->job->definitions) {
        const vkml_definition *own = find_shared(scope, frame->job, *param);
        vkml_value value;
        if (own && !vkml_placed(vkml_look_up(scope, own->symbol, &value, err), caller->root, err)) {
            return false;
        }
        if (own) {
            pass_value(frame, *param, value);
        }
    }
    return true;
}

static bool pass_params(const vkml_scope *scope, vkml_frame *frame, vkml_error *err)
{
    const vkml_expr *params = scope->step->call.params;
    for (size_t i = 0; params && i < params->operands.count; i++) {
        const vkml_expr *member = &params->operands.items[i];
        const vkml_definition *param = vkml_job_need_param(frame->job, member->json->key, err);
        vkml_value value;
        if (!vkml_placed(param, member->json, err) || !vkml_evaluate(scope, member, &value, err)) {
            return false;
        }
        pass_value(frame, param, value);
    }
    return scope->step->json != scope->frame->job->root || share_params(scope, frame, err);
}

static bool pass_slice(vkml_binder *binder, vkml_frame *frame, const vkml_symbol *symbol,
                       const vkml_slice *slice, vkml_error *err)
{
    vkml_buffer_slot *slot = &frame->buffers[symbol->slot];
    *slot = (vkml_buffer_slot){{.known = true, .given = true},
                               vkml_arena_copy(binder->arena, slice, sizeof *slice, err)};
    return slot->slice != NULL;
}

/* The error has no place. */
static bool check_passed(const vkml_frame *frame, vkml_error *err)
{
    VKML_EACH(vkml_take *const, take, &frame->job->takes) {
        if (!(*take)->optional && !frame->buffers[(*take)->symbol->slot].state.given) {
            return vkml_refuse(err, "%s takes the buffer '%s', which is not passed",
                               frame->job->root->path, (*take)->symbol->name);
        }
    }
    return true;
}

static bool pass_buffers(const vkml_scope *scope, vkml_frame *frame, vkml_error *err)
{
    const vkml_literal *args = scope->step->args;
    for (size_t i = 0; args && i < args->json->count; i++) {
        const vkml_literal *member = &args->items[i];
        const vkml_symbol *symbol = vkml_job_find_buffer(frame->job, member->json->key, err);
        vkml_slice slice;
        if (!vkml_placed(symbol, member->json, err) ||
            !vkml_read_slice(scope, member, &slice, err) ||
            !pass_slice(scope->binder, frame, symbol, &slice, err)) {
            return false;
        }
    }
    return vkml_placed(check_passed(frame, err), args ? args->json : scope->step->json, err);
}

/* The key under which a site keeps the call that has the first `length` bytes of `name`. */
static vkml_text call_key(vkml_binder *binder, const vkml_site *site, const char *name,
                          size_t length)
{
    vkml_arena_clear(&binder->scratch);
    vkml_text key = {.arena = &binder->scratch};
    vkml_text_append(&key, &site->call, sizeof site->call);
    vkml_text_append(&key, name, length);
    return key;
}

static bool name_call(const vkml_scope *scope, vkml_frame *frame, vkml_error *err)
{
    vkml_binder *binder = scope->binder;
    const char *name = NULL, *outer = scope->frame->label;
    frame->label = outer;
    if (!vkml_evaluate_text(scope, scope->step->name, &name, err) || !name) {
        return !scope->step->name;
    }
    vkml_text key = call_key(binder, scope->frame->site, name, strlen(name));
    named_call *it = vkml_text_finish(&key, err)
                         ? vkml_map_make(binder->arena, &binder->named_calls, key.data, key.length,
                                         sizeof *it, err)
                         : NULL;
    if (!it) {
        return false;
    }
    it->frame = frame;
    frame->label = vkml_format(binder->arena, err, "%s%s/", outer ? outer : "", name);
    return frame->label != NULL;
}

static bool find_in_frame(const vkml_scope *callee, const char *name, vkml_job_buffer **buffer,
                          vkml_error *err)
{
    const vkml_frame *frame = callee->frame;
    const vkml_symbol *symbol = vkml_job_find(frame->job, name);
    if (!symbol || !symbol->buffer) {
        return vkml_find_in_call(callee, name, buffer, err) &&
               (*buffer ||
                vkml_refuse(err, "%s has no buffer '%s' of its own", frame->job->root->path, name));
    }
    const vkml_memo *memo = vkml_memo_of(callee, symbol->buffer->json, err);
    if (!memo || !memo->buffer || !memo->buffer->declaration->used) {
        return memo && vkml_refuse(err, "the call of %s does not use its buffer '%s'",
                                   frame->job->root->path, name);
    }
    if (memo->buffer_count > 1 || memo->buffer->declaration->sized_by_counter) {
        return vkml_refuse(err,
                           "'%s' of %s changes with a loop's counter; pass a buffer in its place",
                           name, frame->job->root->path);
    }
    *buffer = memo->buffer;
    memo->buffer->declaration->used_by_caller = true;
    return true;
}

bool vkml_find_in_call(const vkml_scope *scope, const char *name, vkml_job_buffer **buffer,
                       vkml_error *err)
{
    vkml_binder *binder = scope->binder;
    for (const char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.')) {
        vkml_text key = call_key(binder, scope->frame->site, name, (size_t)(dot - name));
        if (!vkml_text_finish(&key, err)) {
            return false;
        }
        const named_call *it = vkml_map_get(&binder->named_calls, key.data, key.length);
        if (it) {
            vkml_scope callee = vkml_frame_scope(binder, it->frame);
            return find_in_frame(&callee, dot + 1, buffer, err);
        }
    }
    return true;
}

/* For a frame whose params and buffers have been passed. */
static bool enter(const vkml_scope *callee, vkml_commands *commands, vkml_error *err)
{
    vkml_command call = {
        VKML_COMMAND_CALL, "call",
        .call = {callee->frame->site->call, callee->loops || callee->binder->bound->options->host}};
    return vkml_tune_callee(callee, err) &&
           VKML_APPEND(callee->binder->arena, commands, call, err) &&
           vkml_bind_body(callee, commands, err);
}

bool vkml_bind_call(const vkml_scope *scope, vkml_commands *commands, vkml_error *err)
{
    vkml_binder *binder = scope->binder;
    const vkml_step *step = scope->step;
    const vkml_job *job = load_callee(scope, err);
    vkml_memo *memo = job ? vkml_memo_of(scope, step->json, err) : NULL;
    if (!memo || (!memo->site &&
                  !(memo->site = make_site(binder, scope->frame->site, step->subject, err)))) {
        return false;
    }
    vkml_frame *frame = vkml_frame_create(binder, job, memo->site, scope->loops, err);
    if (!frame || !name_call(scope, frame, err) || !pass_params(scope, frame, err) ||
        !pass_buffers(scope, frame, err)) {
        return false;
    }
    frame->caller = step->json->path;
    vkml_scope callee = vkml_frame_scope(binder, frame);
    bool ok = enter(&callee, commands, err);
    /* The user's own call leads the message, unless the fault is in that file anyway. */
    if (!ok && strcmp(err->path, step->json->path) != 0) {
        vkml_placed_under(false, step->subject, err);
    }
    return ok;
}

static bool pass_host_param(const vkml_scope *callee, vkml_host_param *it, vkml_error *err)
{
    vkml_binder *binder = callee->binder;
    const vkml_param *given = &it->given;
    const vkml_definition *param = vkml_job_need_param(callee->frame->job, given->name, err);
    vkml_value value = {.amount.number = vkml_number_from_double(given->number)};
    if (!param) {
        return false;
    }
    if (given->text) {
        vkml_names names = vkml_scope_names(callee, &(vkml_map){0});
        vkml_expr typed;
        if (!vkml_parse_typed(&names, given->text, &typed, err) ||
            !vkml_evaluate(callee, &typed, &value, err)) {
            return false;
        }
    }
    it->variable = given->varies && !value.text && !value.list
                       ? vkml_formula_variable(binder->formulas, 0)
                       : 0;
    if (it->variable) {
        vkml_formula_set(binder->formulas, it->variable, value.amount.number);
        value.amount.formula = it->variable;
        binder->has_variables = true;
    }
    pass_value(callee->frame, param, value);
    return true;
}

static bool pass_host_buffer(const vkml_scope *callee, vkml_host_buffer *it, vkml_error *err)
{
    const vkml_symbol *symbol = vkml_job_find_buffer(callee->frame->job, it->name, err);
    if (!symbol) {
        return false;
    }
    const vkml_json *json = symbol->take ? symbol->take->json : symbol->buffer->json;
    it->bound = it->gpu ? vkml_declare_external(callee, it, json, err) : NULL;
    return (!it->gpu || it->bound) &&
           pass_slice(callee->binder, callee->frame, symbol,
                      &(vkml_slice){it->bound, .first = vkml_amount_of(0)}, err);
}

bool vkml_bind_host_call(vkml_binder *binder, vkml_commands *commands, vkml_error *err)
{
    const vkml_job *job = binder->bound->job;
    vkml_host_call *host = binder->bound->options->host;
    if (!binder->site && !(binder->site = make_site(binder, &(vkml_site){0}, job->root, err))) {
        return false;
    }
    vkml_frame *frame = vkml_frame_create(binder, job, binder->site, 0, err);
    if (!frame) {
        return false;
    }
    vkml_scope callee = vkml_frame_scope(binder, frame);
    bool ok = true;
    VKML_EACH(vkml_host_buffer, it, &host->buffers) {
        ok = ok && pass_host_buffer(&callee, it, err);
    }
    VKML_EACH(vkml_host_param, it, &host->params) {
        ok = ok && pass_host_param(&callee, it, err);
    }
    return ok && check_passed(frame, err) && vkml_bind_for_host(&callee, enter, commands, err);
}
