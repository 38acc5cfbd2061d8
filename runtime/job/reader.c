#include "runtime/job/reader.h"

#include <string.h>

#include "runtime/job/expression.h"
#include "runtime/job/form.h"

static const char library_prefix[] = "vkml/";

typedef struct {
    vkml_arena *arena;
    vkml_job *job;
    vkml_error *err;
} reader;

const vkml_name *vkml_job_find(const vkml_job *job, const char *name)
{
    return vkml_map_get(&job->names, name, strlen(name));
}

const vkml_param *vkml_job_find_param(const vkml_job *job, const char *name)
{
    const vkml_name *found = vkml_job_find(job, name);
    return found && found->is_param ? &job->params.items[found->param] : NULL;
}

void vkml_job_offer_params(const vkml_job *job, vkml_suggestion *suggestion)
{
    VKML_EACH(const vkml_param, param, &job->params) {
        vkml_suggestion_offer(suggestion, param->name);
    }
}

static vkml_name *add_name(const reader *r, const char *name)
{
    return vkml_map_make(r->arena, &r->job->names, name, strlen(name), sizeof(vkml_name), r->err);
}

static bool check_param_name(const reader *r, const char *name, const vkml_json *at)
{
    return vkml_is_name(name) || vkml_json_fail(r->err, at,
                                                "'%s' cannot name a param: use letters, digits and "
                                                "'_', and none of inf, nan, true and false",
                                                name);
}

static vkml_param *add_param(const reader *r, const vkml_json *member)
{
    vkml_name *name = check_param_name(r, member->key, member) ? add_name(r, member->key) : NULL;
    if (!name) {
        return NULL;
    }
    if (!name->is_param) {
        name->is_param = true;
        name->param = r->job->params.count;
        if (!VKML_APPEND(r->arena, &r->job->params, (vkml_param){.name = member->key}, r->err)) {
            return NULL;
        }
    }
    return &r->job->params.items[name->param];
}

/* The matrix comes first, so that the params keep the order of its axes. */
static bool read_params(const reader *r)
{
    VKML_JSON_EACH(member, vkml_json_get(r->job->root, "matrix")) {
        vkml_param *param = add_param(r, member);
        if (!param) {
            return false;
        }
        param->matrix = member;
    }
    VKML_JSON_EACH(member, vkml_json_get(r->job->root, "params")) {
        vkml_param *param = add_param(r, member);
        if (!param) {
            return false;
        }
        param->value = member;
    }
    VKML_JSON_EACH(member, vkml_json_get(r->job->root, "tune")) {
        vkml_param *param = add_param(r, member);
        if (!param) {
            return false;
        }
        if (param->value || param->matrix) {
            return vkml_json_fail(r->err, member, "'%s' is in '%s' too", member->key,
                                  param->value ? "params" : "matrix");
        }
        param->tune = member;
    }
    return true;
}

static vkml_name *add_buffer(const reader *r, const char *text, const vkml_json *at)
{
    vkml_name *name = add_name(r, text);
    if (name && name->is_param) {
        (void)vkml_json_fail(r->err, at, "'%s' names both a buffer and a param", text);
        return NULL;
    }
    if (name && (!*text || strpbrk(text, "[]$"))) {
        (void)vkml_json_fail(r->err, at,
                             "a buffer's name cannot be empty, or hold '[', ']' or '$'");
        return NULL;
    }
    if (name && !name->buffer && !name->taken) {
        name->slot = r->job->slot_count++;
    }
    return name;
}

static bool read_buffers(const reader *r)
{
    VKML_JSON_EACH(member, vkml_json_get(r->job->root, "buffers")) {
        vkml_name *name = add_buffer(r, member->key, member);
        if (!name) {
            return false;
        }
        name->buffer = member;
    }
    VKML_JSON_EACH(item, vkml_json_get(r->job->root, "takes")) {
        vkml_name *name = add_buffer(r, item->string, item);
        if (!name) {
            return false;
        }
        name->taken = true;
    }
    return true;
}

static bool add_inlined(const reader *r, const vkml_json *step, const vkml_json *member)
{
    vkml_name *name = add_name(r, member->key);
    const void *key[] = {step};
    vkml_inlined *own =
        name ? vkml_map_make(r->arena, &name->inlined_by_step, key, sizeof key, sizeof *own, r->err)
             : NULL;
    return own && VKML_APPEND(r->arena, own, member, r->err) &&
           VKML_APPEND(r->arena, &name->inlined, member, r->err);
}

static bool index_inline_buffers(const reader *r, const vkml_json *step, const vkml_json *object)
{
    VKML_JSON_EACH(member, object) {
        if (vkml_form_resembles_buffer(member)
                ? !add_inlined(r, step, member)
                : member->kind == VKML_JSON_OBJECT && !index_inline_buffers(r, step, member)) {
            return false;
        }
    }
    return true;
}

static bool check_counter(const reader *r, const vkml_json *counter)
{
    const vkml_name *name = vkml_job_find(r->job, counter->string);
    if (name && (name->is_param || name->buffer || name->taken)) {
        return vkml_json_fail(r->err, counter, "'%s' already names a %s", counter->string,
                              name->is_param ? "param" : "buffer");
    }
    return check_param_name(r, counter->string, counter);
}

static bool read_step(const reader *r, const vkml_json *json, vkml_steps *steps);

static bool read_steps(const reader *r, const vkml_json *list, vkml_steps *steps)
{
    VKML_JSON_EACH(item, list) {
        if (!read_step(r, item, steps)) {
            return false;
        }
    }
    return true;
}

static bool read_step(const reader *r, const vkml_json *json, vkml_steps *steps)
{
    vkml_step step = {.json = json, .origin = vkml_json_loc(r->arena, json)};
    if (!vkml_form_check_step(&step, r->err) ||
        !index_inline_buffers(r, json, vkml_json_get(json, "args"))) {
        return false;
    }
    const vkml_json *counter = vkml_json_get(json, "as");
    return (!counter || check_counter(r, counter)) &&
           read_steps(r, vkml_json_get(json, "steps"), &step.body) &&
           VKML_APPEND(r->arena, steps, step, r->err);
}

bool vkml_job_recognize(const vkml_json *root)
{
    return vkml_json_get(root, "kernel") || vkml_json_get(root, "job") ||
           vkml_json_get(root, "steps");
}

const vkml_job *vkml_job_read(vkml_arena *arena, const vkml_json *root, vkml_error *err)
{
    reader r = {arena, VKML_NEW(arena, vkml_job, 1, err), err};
    if (!r.job || !vkml_form_check_job(root, err)) {
        return NULL;
    }
    r.job->root = root;
    const vkml_json *steps = vkml_json_get(root, "steps");
    bool read =
        read_params(&r) && read_buffers(&r) &&
        (steps ? read_steps(&r, steps, &r.job->steps) : read_step(&r, root, &r.job->steps)) &&
        read_steps(&r, vkml_json_get(root, "reference"), &r.job->reference);
    return read ? r.job : NULL;
}

const char *vkml_job_source_path(vkml_arena *arena, const char *job_path, const char *path,
                                 vkml_error *err)
{
    if (!vkml_starts_with(path, library_prefix)) {
        return vkml_path_beside(arena, job_path, path, err);
    }
    const char *name = vkml_format(arena, err, "kernels/%s", path + strlen(library_prefix));
    return name ? vkml_path_home(arena, name, err) : NULL;
}

const vkml_job *vkml_job_load(vkml_arena *arena, const char *path, vkml_error *err)
{
    if (!vkml_file_exists(path)) {
        path = vkml_job_source_path(arena, "", path, err);
    }
    const vkml_json *root = path ? vkml_json_load(arena, path, err) : NULL;
    return root ? vkml_job_read(arena, root, err) : NULL;
}

const vkml_json *vkml_job_json(const vkml_job *job)
{
    return job->root;
}
