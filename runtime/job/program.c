/* A program: made by the tools as one case of a job, or by the host as a call of one. */
#include "runtime/job/program.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/plan/buffer.h"

/* The host's side of a call, whose lists may run ahead of what is bound. */
struct vkml_host_state {
    vkml_arena arena; /* owns the state */
    vkml_host_call call;
    VKML_LIST(vkml_gpu_buffer *) bound_buffers; /* what each of the call's was when it was bound */
    bool is_bound, buffers_changed, params_changed;
};

static vkml_program *allocate(vkml_device *device, const vkml_job *job,
                              const vkml_program_options *options, vkml_error *err)
{
    vkml_program *program = malloc(sizeof *program);
    if (!program) {
        vkml_error_set(err, VKML_ERR_MEMORY, VKML_NOWHERE, "out of host memory for a program");
        return NULL;
    }
    *program = (vkml_program){*options, .bound = {device, job, .options = &program->options},
                              .judge.bound = &program->bound};
    return program;
}

vkml_program *vkml_program_bind(vkml_device *device, const vkml_job *job,
                                const vkml_program_options *options, vkml_error *err)
{
    vkml_program *program = allocate(device, job, options, err);
    if (program && !vkml_bind(&program->bound, err)) {
        vkml_program_destroy(program);
        return NULL;
    }
    return program;
}

vkml_plan *vkml_program_load(vkml_program *program, vkml_error *err)
{
    vkml_bound *bound = &program->bound;
    if (program->judge.plan) {
        return program->judge.plan;
    }
    /* The plan comes first, so that a buffer too large for the device is never made on the host. */
    vkml_plan *plan = vkml_plan_create(bound->device, &bound->desc, program->options.mode, err);
    if (plan && !vkml_recipes_make(bound, err)) {
        vkml_plan_destroy(plan);
        return NULL;
    }
    program->judge.plan = plan;
    return plan;
}

bool vkml_program_run(vkml_program *program, vkml_error *err)
{
    return vkml_program_load(program, err) && vkml_judge_job(&program->judge, err);
}

static void unbind(vkml_program *program)
{
    vkml_bound *bound = &program->bound;
    vkml_plan_destroy(program->judge.plan);
    vkml_judge_finish(&program->judge);
    vkml_arena_release(&bound->arena);
    *bound = (vkml_bound){bound->device, bound->job, .options = bound->options};
    program->judge = (vkml_judge){.bound = bound};
}

void vkml_program_destroy(vkml_program *program)
{
    if (!program) {
        return;
    }
    unbind(program);
    vkml_arena arena = program->host ? program->host->arena : (vkml_arena){0};
    vkml_arena_release(&arena);
    free(program);
}

/* ---- The host's call */

static bool bind_call(vkml_program *program, vkml_error *err)
{
    struct vkml_host_state *host = program->host;
    unbind(program);
    host->bound_buffers.count = 0;
    bool ok = vkml_bind(&program->bound, err) && vkml_program_load(program, err) &&
              vkml_plan_reset(program->judge.plan, VKML_POISON, err);
    VKML_EACH(const vkml_host_buffer, it, &host->call.buffers) {
        ok = ok && VKML_APPEND(&host->arena, &host->bound_buffers, it->gpu, err);
    }
    program->judge.run.poison = VKML_POISON;
    host->is_bound = ok;
    host->buffers_changed = host->params_changed = false;
    return ok;
}

static bool refuse_null(const char *what, vkml_error *err)
{
    return vkml_fail(err, VKML_ERR_INPUT, VKML_NOWHERE, "%s is NULL", what);
}

static bool set_buffer(vkml_program *program, const char *name, const vkml_buffer *buffer,
                       vkml_error *err)
{
    struct vkml_host_state *host = program->host;
    if (buffer && buffer->device != program->bound.device) {
        return vkml_fail(err, VKML_ERR_INPUT, VKML_NOWHERE,
                         "the buffer for '%s' is on another device", name);
    }
    vkml_host_buffer *it = NULL;
    VKML_EACH(vkml_host_buffer, known, &host->call.buffers) {
        it = strcmp(known->name, name) == 0 ? known : it;
    }
    if (!it) {
        const vkml_symbol *symbol = vkml_job_find_buffer(program->bound.job, name, err);
        if (!symbol || !(it = VKML_PUSH(&host->arena, &host->call.buffers, err))) {
            return false;
        }
        it->name = symbol->name;
        host->is_bound = false;
    }
    vkml_host_buffer made = {it->name, .bound = it->bound};
    if (buffer) {
        made = (vkml_host_buffer){it->name, buffer->gpu, buffer->dtype, buffer->shape, it->bound};
    }
    host->is_bound &= !made.gpu == !it->gpu && made.dtype == it->dtype &&
                      made.shape.rank == it->shape.rank &&
                      memcmp(made.shape.dims, it->shape.dims, sizeof made.shape.dims) == 0;
    host->buffers_changed = true;
    *it = made;
    return true;
}

/* NULL if the job has no such param. */
static vkml_host_param *find_param(vkml_program *program, const char *name, vkml_error *err)
{
    struct vkml_host_state *host = program->host;
    VKML_EACH(vkml_host_param, known, &host->call.params) {
        if (strcmp(known->given.name, name) == 0) {
            return known;
        }
    }
    const vkml_definition *param = vkml_job_need_param(program->bound.job, name, err);
    vkml_host_param *it = param ? VKML_PUSH(&host->arena, &host->call.params, err) : NULL;
    if (it) {
        it->given.name = param->symbol->name;
    }
    return it;
}

static bool read_desc(vkml_program *program, const vkml_program_desc *desc, vkml_error *err)
{
    bool ok = ((desc->args || !desc->arg_count) && (desc->params || !desc->param_count)) ||
              refuse_null("a list that has a count", err);
    for (size_t i = 0; ok && i < desc->arg_count; i++) {
        const vkml_arg *arg = &desc->args[i];
        ok = arg->name ? set_buffer(program, arg->name, arg->buffer, err)
                       : refuse_null("the name of an argument", err);
    }
    for (size_t i = 0; ok && i < desc->param_count; i++) {
        vkml_param param = desc->params[i];
        vkml_host_param *it = NULL;
        ok = (param.name || refuse_null("the name of a param", err)) &&
             (it = find_param(program, param.name, err)) &&
             (!param.text ||
              (param.text = vkml_format(&program->host->arena, err, "%s", param.text)));
        if (ok) {
            it->given = (vkml_param){it->given.name, param.text, param.number, param.varies};
        }
    }
    return ok;
}

static bool add_host_state(vkml_program *program, vkml_error *err)
{
    vkml_arena arena = {0};
    program->host = VKML_NEW(&arena, struct vkml_host_state, 1, err);
    if (program->host) {
        program->host->arena = arena;
        program->options.host = &program->host->call;
    }
    return program->host != NULL;
}

vkml_program *vkml_program_create_sized(vkml_device *device, const vkml_job *job,
                                        const vkml_program_desc *desc, size_t desc_bytes,
                                        vkml_error *err)
{
    VKML_IN_C_LOCALE;
    vkml_program_desc whole;
    if (!((device && job) || refuse_null(device ? "the job" : "the device", err)) ||
        !vkml_desc_read(&whole, sizeof whole, desc, desc_bytes, err)) {
        return NULL;
    }
    vkml_program_options options = {.mode = whole.check ? VKML_PLAN_CHECKED : VKML_PLAN_SAFE};
    vkml_program *program = allocate(device, job, &options, err);
    if (program && !(add_host_state(program, err) && read_desc(program, &whole, err) &&
                     bind_call(program, err))) {
        vkml_program_destroy(program);
        return NULL;
    }
    return program;
}

bool vkml_program_set_buffer(vkml_program *program, const char *name, vkml_buffer *buffer,
                             vkml_error *err)
{
    VKML_IN_C_LOCALE;
    return set_buffer(program, name, buffer, err);
}

bool vkml_program_set_param(vkml_program *program, const char *name, double number, vkml_error *err)
{
    VKML_IN_C_LOCALE;
    struct vkml_host_state *host = program->host;
    vkml_host_param *it = find_param(program, name, err);
    if (!it) {
        return false;
    }
    it->given = (vkml_param){it->given.name, .number = number, .varies = true};
    host->is_bound &= it->variable != 0;
    host->params_changed = true;
    if (host->is_bound) {
        vkml_formula_set(program->bound.desc.formulas, it->variable,
                         vkml_number_from_double(number));
    }
    return true;
}

/* The plan's buffer for an argument; false if no step uses it. */
static bool find_index(const vkml_program *program, const vkml_host_buffer *it, uint32_t *index)
{
    *index = it->bound ? it->bound->index : UINT32_MAX;
    return *index < program->bound.buffers.count &&
           program->bound.buffers.items[*index] == it->bound;
}

bool vkml_program_writes(const vkml_program *program, const char *name)
{
    VKML_EACH(const vkml_host_buffer, it, &program->host->call.buffers) {
        uint32_t index = 0;
        if (strcmp(it->name, name) == 0) {
            return !program->host->is_bound || (find_index(program, it, &index) &&
                                                vkml_plan_writes(program->judge.plan, index));
        }
    }
    return false;
}

/* Arguments that were one buffer must still be, and the others apart: the job may have asked. */
static bool replace_buffers(vkml_program *program, vkml_error *err)
{
    struct vkml_host_state *host = program->host;
    const vkml_host_buffer *now = host->call.buffers.items;
    vkml_gpu_buffer **before = host->bound_buffers.items;
    size_t count = host->call.buffers.count;
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < i; j++) {
            host->is_bound &= (now[i].gpu == now[j].gpu) == (before[i] == before[j]);
        }
    }
    bool ok = true;
    for (size_t i = 0; ok && host->is_bound && i < count; i++) {
        uint32_t index = 0;
        ok = now[i].gpu == before[i] || !find_index(program, &now[i], &index) ||
             vkml_plan_replace(program->judge.plan, index, now[i].gpu, err);
        before[i] = now[i].gpu;
    }
    host->is_bound &= ok;
    return ok;
}

bool vkml_program_update(vkml_program *program, vkml_error *err)
{
    struct vkml_host_state *host = program->host;
    const vkml_plan_desc *desc = &program->bound.desc;
    if (host->is_bound && host->params_changed) {
        host->is_bound = vkml_commands_are_bound(desc->formulas, &desc->commands);
    }
    if (host->is_bound && host->buffers_changed && !replace_buffers(program, err)) {
        return false;
    }
    host->buffers_changed = host->params_changed = false;
    return host->is_bound || bind_call(program, err);
}

bool vkml_program_submit(vkml_program *program, vkml_error *err)
{
    VKML_IN_C_LOCALE;
    return vkml_program_update(program, err) &&
           vkml_plan_restart_checks(program->judge.plan, err) &&
           vkml_judge_run(&program->judge, &(vkml_run_options){.bare = true}, err) &&
           vkml_stream_submit(vkml_device_gpu(program->bound.device, err), err);
}

/* ---- The host's jobs */

/* Gives the job its arena; or releases that, if there is no job. */
static vkml_job *adopt(vkml_arena arena, vkml_job *job)
{
    if (job) {
        job->arena = arena;
    } else {
        vkml_arena_release(&arena);
    }
    return job;
}

vkml_job *vkml_job_load(const char *path, vkml_error *err)
{
    VKML_IN_C_LOCALE;
    vkml_arena arena = {0};
    vkml_job *job = path || refuse_null("the path", err)
                        ? vkml_job_read_file(&arena, path, VKML_JOB_CALLED, &(vkml_events){0}, err)
                        : NULL;
    return adopt(arena, job);
}

vkml_job *vkml_job_parse(const char *text, const char *path, vkml_error *err)
{
    VKML_IN_C_LOCALE;
    vkml_arena arena = {0};
    path = (text && path) || refuse_null(text ? "the path" : "the text", err)
               ? vkml_format(&arena, err, "%s", path)
               : NULL;
    const vkml_json *root = path ? vkml_json_parse(&arena, text, path, err) : NULL;
    vkml_job *job =
        root ? vkml_job_read(&arena, root, VKML_JOB_CALLED, &(vkml_events){0}, err) : NULL;
    return adopt(arena, job);
}

vkml_job *vkml_job_load_memory(const void *bytes, size_t size_bytes, const char *path,
                               vkml_error *err)
{
    VKML_IN_C_LOCALE;
    vkml_arena arena = {0};
    vkml_bytes copy = {(bytes && path) || refuse_null(bytes ? "the path" : "the bundle", err)
                           ? vkml_arena_copy(&arena, bytes, size_bytes, err)
                           : NULL,
                       size_bytes};
    vkml_bundle *bundle = copy.data ? vkml_bundle_decode(&arena, copy, path, err) : NULL;
    vkml_job *job =
        bundle ? vkml_job_read_bundle(&arena, bundle, VKML_JOB_CALLED, &(vkml_events){0}, err)
               : NULL;
    return adopt(arena, job);
}

void vkml_job_destroy(vkml_job *job)
{
    vkml_arena arena = job ? job->arena : (vkml_arena){0};
    vkml_arena_release(&arena);
}
