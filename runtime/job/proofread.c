#include "runtime/job/proofread.h"

#include <string.h>

#include "runtime/job/questions.h"
#include "runtime/job/view.h"

#define warn(scope, json, format, ...)                                                             \
    vkml_emit(vkml_context_events((scope)->owner->context), VKML_EVENT_WARNING,                    \
              "%s:%u:%u: warning: " format, (json)->path, (json)->line, (json)->column,            \
              __VA_ARGS__)

typedef bool read_fn(const vkml_environment *environment, const char *source, vkml_value *value,
                     vkml_error *err);

/* Passes over a name that the job has, since its value may be wrong only where it is not needed. */
static bool ask_for_name(const void *context, vkml_question question, const char *subject,
                         vkml_value *value, vkml_error *err)
{
    const vkml_scope *scope = context;
    if (question == VKML_ASK_NAME || question == VKML_ASK_FEATURE) {
        return (question == VKML_ASK_NAME && vkml_scope_has(scope, subject)) ||
               vkml_answer(scope, question, subject, value, err);
    }
    const char *name = vkml_arena_copy(scope->arena, subject, strcspn(subject, "["), err);
    if (!name) {
        return false;
    }
    const vkml_name *found = vkml_job_find(scope->frame->job, name);
    return strchr(name, '$') || (found && found->taken) || vkml_view_exists(scope, name) ||
           vkml_view_find(scope, name, &(vkml_view){0}, err);
}

static void warn_of_error(const vkml_scope *scope, const vkml_json *json, const vkml_error *fault)
{
    if (fault->status == VKML_ERR_INPUT) {
        warn(scope, json, "%s (this case does not evaluate it)", fault->message);
    }
}

/* Looks for what is wrong with any values: the syntax, and the names. */
static void read_strings(const vkml_scope *scope, const vkml_json *json, read_fn *read,
                         vkml_error *fault)
{
    VKML_JSON_EACH(item, json) {
        read_strings(scope, item, read, fault);
    }
    if (json && json->kind == VKML_JSON_STRING) {
        vkml_environment environment = vkml_scope_environment(scope);
        environment.ask = ask_for_name;
        environment.dry = true;
        if (!read(&environment, json->string, &(vkml_value){0}, fault)) {
            warn_of_error(scope, json, fault);
        }
    }
}

static void read_buffer(const vkml_scope *scope, const vkml_json *buffer, vkml_error *fault)
{
    static const char *const numbers[] = {"shape", "range", "random", "reinterpret", "mips"};
    static const char *const texts[] = {"dtype", "file", "tensor", "format", "layers"};
    for (size_t i = 0; i < VKML_COUNT(numbers); i++) {
        read_strings(scope, vkml_json_get(buffer, numbers[i]), vkml_evaluate, fault);
    }
    for (size_t i = 0; i < VKML_COUNT(texts); i++) {
        read_strings(scope, vkml_json_get(buffer, texts[i]), vkml_interpolate, fault);
    }
    const vkml_json *type = vkml_json_get(buffer, "dtype"), *fill = vkml_json_get(buffer, "fill");
    vkml_dtype dtype = VKML_DTYPE_NONE;
    if (type && !strstr(type->string, "${") && !vkml_dtype_parse(type->string, &dtype, fault)) {
        warn_of_error(scope, type, fault);
    }
    /* Any other string among the contents could name an enum's case, or a pointer's buffer. */
    if (dtype && dtype != VKML_U64 && fill && fill->kind == VKML_JSON_STRING) {
        read_strings(scope, fill, vkml_evaluate, fault);
    }
}

static bool has_key(const vkml_json *json, const char *key)
{
    return json->key && strcmp(json->key, key) == 0;
}

/* Whether another case could run other steps or kernels, or give them other buffers. A kernel takes
 * params and buffers by name, so only one that is compiled tells which it needs. */
static bool may_vary(const vkml_scope *scope, const vkml_json *json, vkml_error *ignored)
{
    const vkml_json *root = scope->frame->job->root;
    if (json->parent == root && (has_key(json, "params") || has_key(json, "buffers"))) {
        return false;
    }
    VKML_JSON_EACH(item, json) {
        if (may_vary(scope, item, ignored)) {
            return true;
        }
    }
    return has_key(json, "if") || (json->kind == VKML_JSON_STRING &&
                                   (has_key(json, "repeat") || strstr(json->string, "${") ||
                                    (has_key(json->parent, "specialize") &&
                                     vkml_scope_is_mentioned(scope, json->string, ignored))));
}

static bool collect_words(vkml_arena *arena, const vkml_json *json, vkml_map *words,
                          vkml_error *err)
{
    VKML_JSON_EACH(item, json) {
        if (!collect_words(arena, item, words, err)) {
            return false;
        }
    }
    const char *text = json->kind == VKML_JSON_STRING ? json->string : "", *word = NULL;
    for (size_t length = 0; vkml_next_name(&text, &word, &length);) {
        if (!vkml_map_make(arena, words, word, length, 1, err)) {
            return false;
        }
    }
    return true;
}

/* A name in any string may be in a branch that another case takes. */
static bool find_unused(const vkml_scope *scope, vkml_error *err)
{
    const vkml_job *job = scope->frame->job;
    vkml_map words = {0};
    if (!collect_words(scope->arena, job->root, &words, err)) {
        return false;
    }
    for (size_t i = 0; i < job->params.count; i++) {
        const vkml_param *param = &job->params.items[i];
        if (param->value && !param->matrix && scope->frame->params[i].state != VKML_PARAM_KNOWN &&
            !vkml_map_get(&words, param->name, strlen(param->name))) {
            warn(scope, param->value, "nothing uses the param '%s'", param->name);
        }
    }
    VKML_JSON_EACH(buffer, vkml_json_get(job->root, "buffers")) {
        const vkml_memo *memo = vkml_scope_memo(scope, buffer, err);
        if (!memo) {
            return false;
        }
        if (!memo->buffer && vkml_is_name(buffer->key) &&
            !vkml_map_get(&words, buffer->key, strlen(buffer->key))) {
            warn(scope, buffer, "nothing uses the buffer '%s'", buffer->key);
        }
    }
    return true;
}

static void find_idle_texture_keys(const vkml_scope *scope)
{
    const vkml_site *site = scope->frame->site;
    for (size_t i = 0; i < site->buffers.count; i++) {
        const vkml_job_buffer *buffer = site->buffers.items[i];
        /* A loop may make many from one description. */
        if (i && buffer->json == site->buffers.items[i - 1]->json) {
            continue;
        }
        VKML_JSON_EACH(key, buffer->json) {
            if ((has_key(key, "format") && !buffer->is_image) ||
                (has_key(key, "mips") && !buffer->is_texture)) {
                warn(scope, key, "'%s' has no effect, as no step binds '%s' to a texture", key->key,
                     buffer->name);
            }
        }
    }
}

bool vkml_case_proofread(vkml_case *owner, vkml_error *err)
{
    vkml_arena scratch = {0};
    vkml_scope scope = owner->scope;
    scope.arena = &scratch;
    const vkml_job *job = scope.frame->job;
    VKML_EACH(const vkml_param, param, &job->params) {
        read_strings(&scope, param->value, vkml_interpolate, err);
        read_strings(&scope, param->tune, vkml_interpolate, err);
    }
    VKML_JSON_EACH(buffer, vkml_json_get(job->root, "buffers")) {
        read_buffer(&scope, buffer, err);
    }
    bool fixed = !may_vary(&scope, job->root, err);
    /* A callee may bind a buffer under a condition of its own. */
    if (fixed && !owner->site_count) {
        find_idle_texture_keys(&scope);
    }
    bool ok = !fixed || find_unused(&scope, err);
    vkml_arena_release(&scratch);
    return ok;
}
