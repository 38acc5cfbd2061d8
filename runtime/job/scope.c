#include "runtime/job/scope.h"

#include <string.h>

#include "runtime/job/questions.h"
#include "runtime/job/view.h"

vkml_frame *vkml_frame_create(vkml_arena *arena, const vkml_job *job, vkml_site *site,
                              unsigned loops, vkml_error *err)
{
    vkml_frame *frame = VKML_NEW(arena, vkml_frame, 1, err);
    vkml_param_state *params = VKML_NEW(arena, vkml_param_state, job->params.count, err);
    vkml_passed *passed = VKML_NEW(arena, vkml_passed, job->slot_count, err);
    if (!frame || !params || !passed) {
        return NULL;
    }
    for (size_t i = 0; i < job->params.count; i++) {
        const vkml_param *param = &job->params.items[i];
        const vkml_json *values = param->matrix ? param->matrix : param->tune;
        params[i].json = param->value ? param->value : values->items;
    }
    *frame = (vkml_frame){job, site, arena, loops, .params = params, .passed = passed};
    return frame;
}

vkml_scope vkml_frame_scope(vkml_case *owner, vkml_frame *frame)
{
    return (vkml_scope){owner, frame, frame->arena, .loops = frame->loops};
}

static vkml_frame *copy_frame(vkml_arena *arena, const vkml_frame *frame, vkml_error *err)
{
    vkml_frame *copy = vkml_frame_create(arena, frame->job, frame->site, frame->loops, err);
    for (size_t i = 0; copy && i < frame->job->params.count; i++) {
        vkml_param_state *param = &copy->params[i];
        if (frame->params[i].state == VKML_PARAM_KNOWN) {
            *param = frame->params[i];
        }
        if (param->value.text &&
            !(param->value.text = vkml_format(arena, err, "%s", param->value.text))) {
            return NULL;
        }
    }
    if (copy) {
        memcpy(copy->passed, frame->passed, frame->job->slot_count * sizeof *copy->passed);
    }
    return copy;
}

bool vkml_scope_keep(const vkml_scope *scope, vkml_scope *kept, vkml_error *err)
{
    vkml_arena *arena = &scope->owner->arena;
    *kept = *scope;
    kept->arena = arena;
    for (const vkml_counter **link = &kept->counters; *link;) {
        vkml_counter *copy = vkml_arena_copy(arena, *link, sizeof **link, err);
        if (!copy) {
            return false;
        }
        *link = copy;
        link = &copy->outer;
    }
    vkml_frame *frame = scope->frame;
    if (frame->arena != arena) {
        frame->kept = frame->kept ? frame->kept : copy_frame(arena, frame, err);
        kept->frame = frame->kept;
    }
    return kept->frame != NULL;
}

static const vkml_counter *find_counter(const vkml_scope *scope, const char *name)
{
    const vkml_counter *counter = scope->counters;
    while (counter && strcmp(counter->name, name) != 0) {
        counter = counter->outer;
    }
    return counter;
}

bool vkml_scope_has(const vkml_scope *scope, const char *name)
{
    return find_counter(scope, name) || vkml_job_find_param(scope->frame->job, name);
}

bool vkml_scope_is_mentioned(const vkml_scope *scope, const char *text, vkml_error *err)
{
    const char *start = NULL;
    for (size_t length = 0; vkml_next_name(&text, &start, &length);) {
        const char *name = vkml_arena_copy(scope->arena, start, length, err);
        if (!name || vkml_scope_has(scope, name) || strcmp(name, "device") == 0) {
            return true;
        }
    }
    return false;
}

const vkml_passed *vkml_scope_passed(const vkml_scope *scope, const char *name)
{
    const vkml_name *found = vkml_job_find(scope->frame->job, name);
    if (!found || !(found->buffer || found->taken) || !scope->frame->passed[found->slot].given) {
        return NULL;
    }
    const vkml_passed *passed = &scope->frame->passed[found->slot];
    vkml_reads_add(scope->owner, passed->counters);
    return passed;
}

static bool evaluate_param(const vkml_scope *scope, vkml_param_state *param, vkml_error *err)
{
    vkml_scope top = vkml_frame_scope(scope->owner, scope->frame);
    vkml_environment environment = vkml_scope_environment(&top);
    vkml_reads before = vkml_reads_begin(scope->owner);
    vkml_value value = {0};
    param->state = VKML_PARAM_BUSY;
    bool known = param->value.text ? vkml_interpolate(&environment, param->value.text, &value, err)
                                   : vkml_scope_value(&top, param->json, &value, err);
    param->counters = vkml_reads_end(scope->owner, before).any;
    param->state = known ? VKML_PARAM_KNOWN : VKML_PARAM_UNREAD;
    param->value = known ? value : param->value;
    return known;
}

static bool refuse_name(const vkml_scope *scope, const char *name, vkml_error *err)
{
    if (vkml_view_exists(scope, name)) {
        return vkml_fail(err, VKML_ERR_INPUT, VKML_NOWHERE,
                         "'%s' is a buffer, where a number is wanted; did you mean 'size(%s)'?",
                         name, name);
    }
    vkml_suggestion suggestion = {.wrong = name};
    vkml_job_offer_params(scope->frame->job, &suggestion);
    for (const vkml_counter *counter = scope->counters; counter; counter = counter->outer) {
        vkml_suggestion_offer(&suggestion, counter->name);
    }
    vkml_error_set(err, VKML_ERR_INPUT, VKML_NOWHERE, "unknown name '%s'", name);
    vkml_suggestion_append(&suggestion, err);
    return false;
}

bool vkml_scope_lookup(const vkml_scope *scope, const char *name, vkml_value *value,
                       vkml_error *err)
{
    const vkml_counter *counter = find_counter(scope, name);
    if (counter) {
        vkml_reads_add(scope->owner, counter->bit);
        *value = (vkml_value){.number = vkml_number_from_uint(counter->value)};
        return true;
    }
    const vkml_name *found = vkml_job_find(scope->frame->job, name);
    if (!found || !found->is_param) {
        return refuse_name(scope, name, err);
    }
    vkml_param_state *param = &scope->frame->params[found->param];
    if (param->state == VKML_PARAM_BUSY) {
        return vkml_fail(err, VKML_ERR_INPUT, VKML_NOWHERE, "param '%s' depends on itself", name);
    }
    if (param->state == VKML_PARAM_UNREAD && !evaluate_param(scope, param, err)) {
        return false;
    }
    vkml_reads_add(scope->owner, param->counters);
    *value = param->value;
    return true;
}

vkml_environment vkml_scope_environment(const vkml_scope *scope)
{
    return (vkml_environment){vkml_answer, scope, scope->arena,
                              .depth = &scope->owner->expression_depth};
}

bool vkml_scope_value(const vkml_scope *scope, const vkml_json *json, vkml_value *value,
                      vkml_error *err)
{
    if (json->kind != VKML_JSON_STRING) {
        *value = (vkml_value){0};
        return vkml_scope_number(scope, json, &value->number, err);
    }
    vkml_environment environment = vkml_scope_environment(scope);
    return vkml_placed(vkml_interpolate(&environment, json->string, value, err), json, err);
}

const char *vkml_scope_text(const vkml_scope *scope, const vkml_json *json, vkml_error *err)
{
    vkml_value value;
    return vkml_scope_value(scope, json, &value, err) ? vkml_value_text(scope->arena, value, err)
                                                      : NULL;
}

/* Passes `path` on, unless it leads nowhere because `text` was written for Windows or a shell. In
 * JSON, "data\new.npy" holds a newline. */
static const char *check_spelling(const char *path, const char *text, const vkml_json *json,
                                  vkml_error *err)
{
    const char *problem = strpbrk(text, "\\\b\f\n\r\t")  ? "write / between folders, not \\"
                          : vkml_starts_with(text, "~/") ? "only a shell knows ~"
                                                         : NULL;
    if (!problem || vkml_file_exists(path)) {
        return path;
    }
    (void)vkml_json_fail(err, json, "%s: %s", text, problem);
    return NULL;
}

const char *vkml_scope_path(const vkml_scope *scope, const vkml_json *json, vkml_error *err)
{
    const char *text = vkml_scope_text(scope, json, err);
    const char *path = text ? vkml_path_beside(scope->arena, json->path, text, err) : NULL;
    return path ? check_spelling(path, text, json, err) : NULL;
}

const char *vkml_scope_source_path(const vkml_scope *scope, const vkml_json *json, vkml_error *err)
{
    const char *text = vkml_scope_text(scope, json, err);
    const char *path = text ? vkml_job_source_path(scope->arena, json->path, text, err) : NULL;
    return path ? check_spelling(path, text, json, err) : NULL;
}

bool vkml_scope_number(const vkml_scope *scope, const vkml_json *json, vkml_number *number,
                       vkml_error *err)
{
    if (!json) {
        return true;
    }
    if (json->kind == VKML_JSON_NUMBER || json->kind == VKML_JSON_BOOL) {
        *number = json->number;
        return true;
    }
    if (json->kind != VKML_JSON_STRING) {
        return vkml_json_fail(err, json, "expected a number, not %s",
                              vkml_json_kind_name(json->kind));
    }
    vkml_environment environment = vkml_scope_environment(scope);
    vkml_value value = {0};
    if (!vkml_placed(vkml_evaluate(&environment, json->string, &value, err), json, err)) {
        return false;
    }
    *number = value.number;
    return !value.text || vkml_json_fail(err, json,
                                         "\"%s\" is the text '%s', where a number is wanted; in "
                                         "params, only \"${...}\" is evaluated",
                                         json->string, value.text);
}

bool vkml_scope_count(const vkml_scope *scope, const vkml_json *json, uint64_t *count,
                      vkml_error *err)
{
    vkml_number number = vkml_number_from_uint(*count);
    if (!vkml_scope_number(scope, json, &number, err)) {
        return false;
    }
    *count = number.magnitude;
    return (number.exact && number.real >= 0) ||
           vkml_json_fail(err, json, "expected a whole number from 0 to 2^64 - 1, not %s",
                          vkml_number_format(number).text);
}

bool vkml_scope_flag(const vkml_scope *scope, const vkml_json *json, bool *flag, vkml_error *err)
{
    vkml_number number = vkml_number_from_int(*flag);
    bool evaluated = vkml_scope_number(scope, json, &number, err);
    *flag = number.real != 0;
    return evaluated;
}

bool vkml_scope_dtype(const vkml_scope *scope, const vkml_json *json, vkml_dtype *dtype,
                      vkml_error *err)
{
    if (!json) {
        return true;
    }
    const char *name = vkml_scope_text(scope, json, err);
    return name && vkml_placed(vkml_dtype_parse(name, dtype, err), json, err);
}

bool vkml_scope_shape(const vkml_scope *scope, const vkml_json *json, vkml_shape *shape,
                      vkml_error *err)
{
    *shape = (vkml_shape){0};
    if (json->kind != VKML_JSON_ARRAY) {
        return vkml_scope_count(scope, json, &shape->dims[shape->rank++], err);
    }
    if (json->count > VKML_MAX_RANK) {
        return vkml_json_fail(err, json, "a shape has at most %d axes", VKML_MAX_RANK);
    }
    VKML_JSON_EACH(item, json) {
        if (!vkml_scope_count(scope, item, &shape->dims[shape->rank++], err)) {
            return false;
        }
    }
    return true;
}

bool vkml_scope_choice(const vkml_scope *scope, const vkml_json *json, const char *const *choices,
                       unsigned *index, vkml_error *err)
{
    if (!json) {
        return true;
    }
    const char *text = vkml_scope_text(scope, json, err);
    if (!text) {
        return false;
    }
    for (*index = 0; choices[*index]; ++*index) {
        if (strcasecmp(text, choices[*index]) == 0) {
            return true;
        }
    }
    (void)vkml_json_fail(err, json, "expected '%s'", choices[0]);
    while (*++choices) {
        vkml_error_append(err, " or '%s'", *choices);
    }
    vkml_error_append(err, ", not '%s'", text);
    return false;
}

bool vkml_scope_check_requires(const vkml_scope *scope, vkml_error *err)
{
    const vkml_json *requirement = vkml_json_get(scope->frame->job->root, "requires");
    bool met = true;
    if (!vkml_scope_flag(scope, requirement, &met, err)) {
        return false;
    }
    if (!met) {
        vkml_error_set(err, VKML_ERR_UNSUPPORTED, VKML_NOWHERE, "\"%s\" is false here",
                       requirement->kind == VKML_JSON_STRING ? requirement->string : "false");
    }
    return vkml_placed(met, requirement, err);
}
