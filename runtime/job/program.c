/* A program: made by the tools as one case of a job, or by the host as a call of one. */
#include "runtime/job/program.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/plan/buffer.h"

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

static vkml_program *keep_if(bool succeeded, vkml_program *program)
{
    vkml_program_destroy(succeeded ? NULL : program);
    return succeeded ? program : NULL;
}

vkml_program *vkml_program_bind(vkml_device *device, const vkml_job *job,
                                const vkml_program_options *options, vkml_error *err)
{
    vkml_program *program = allocate(device, job, options, err);
    return keep_if(program && vkml_bind(&program->bound, err), program);
}

vkml_plan *vkml_program_load(vkml_program *program, vkml_error *err)
{
    vkml_bound *bound = &program->bound;
    if (program->judge.plan) {
        return program->judge.plan;
    }
    bound->desc.store = bound->store;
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
    if (program) {
        unbind(program);
        vkml_arena_release(&program->arena);
        free(program);
    }
}

/* ---- The host's call */

static bool bind_call(vkml_program *program, vkml_error *err)
{
    unbind(program);
    program->bound_buffers.count = 0;
    bool ok = vkml_bind(&program->bound, err) && vkml_program_load(program, err) &&
              vkml_plan_reset(program->judge.plan, VKML_POISON, err);
    VKML_EACH(const vkml_host_buffer, it, &program->call.buffers) {
        ok = ok && VKML_APPEND(&program->arena, &program->bound_buffers, it->gpu, err);
    }
    program->judge.run.poison = VKML_POISON;
    program->is_bound = ok;
    program->buffers_changed = program->params_changed = false;
    return ok;
}

static bool is_given(const void *pointer, const char *what, vkml_error *err)
{
    return pointer || vkml_fail(err, VKML_ERR_INPUT, VKML_NOWHERE, "%s is NULL", what);
}

static bool set_buffer(vkml_program *program, const char *name, const vkml_buffer *buffer,
                       vkml_error *err)
{
    if (buffer && buffer->device != program->bound.device) {
        return vkml_fail(err, VKML_ERR_INPUT, VKML_NOWHERE,
                         "the buffer for '%s' is on another device", name);
    }
    vkml_host_buffer *it = NULL;
    VKML_EACH(vkml_host_buffer, known, &program->call.buffers) {
        it = strcmp(known->name, name) == 0 ? known : it;
    }
    if (!it) {
        const vkml_symbol *symbol = vkml_job_find_buffer(program->bound.job, name, err);
        if (!symbol || !(it = VKML_PUSH(&program->arena, &program->call.buffers, err))) {
            return false;
        }
        it->name = symbol->name;
        program->is_bound = false;
    }
    vkml_host_buffer made = {it->name, .bound = it->bound};
    if (buffer) {
        made = (vkml_host_buffer){it->name, buffer->gpu, buffer->dtype, buffer->shape, it->bound};
    }
    program->is_bound &= !made.gpu == !it->gpu && made.dtype == it->dtype &&
                         made.shape.rank == it->shape.rank &&
                         memcmp(made.shape.dims, it->shape.dims, sizeof made.shape.dims) == 0;
    program->buffers_changed = true;
    *it = made;
    return true;
}

/* NULL if the job has no such param. */
static vkml_host_param *find_param(vkml_program *program, const char *name, vkml_error *err)
{
    VKML_EACH(vkml_host_param, known, &program->call.params) {
        if (strcmp(known->given.name, name) == 0) {
            return known;
        }
    }
    const vkml_definition *param = vkml_job_need_param(program->bound.job, name, err);
    vkml_host_param *it = param ? VKML_PUSH(&program->arena, &program->call.params, err) : NULL;
    if (it) {
        it->given.name = param->symbol->name;
    }
    return it;
}

static bool set_param(vkml_program *program, vkml_param param, vkml_error *err)
{
    vkml_host_param *it = find_param(program, param.name, err);
    if (!it ||
        (param.text && !(param.text = vkml_format(&program->arena, err, "%s", param.text)))) {
        return false;
    }
    param.name = it->given.name;
    it->given = param;
    program->is_bound &= it->variable != 0;
    program->params_changed = true;
    if (program->is_bound) {
        vkml_formula_set(program->bound.desc.formulas, it->variable,
                         vkml_number_from_double(param.number));
    }
    return true;
}

static bool read_desc(vkml_program *program, const vkml_program_desc *desc, vkml_error *err)
{
    static const char list[] = "a list that has a count";
    bool ok = true;
    for (size_t i = 0; ok && i < desc->arg_count; i++) {
        ok = is_given(desc->args, list, err) &&
             is_given(desc->args[i].name, "the name of an argument", err) &&
             set_buffer(program, desc->args[i].name, desc->args[i].buffer, err);
    }
    for (size_t i = 0; ok && i < desc->param_count; i++) {
        ok = is_given(desc->params, list, err) &&
             is_given(desc->params[i].name, "the name of a param", err) &&
             set_param(program, desc->params[i], err);
    }
    return ok;
}

vkml_program *vkml_program_create_sized(vkml_device *device, const vkml_job *job,
                                        const vkml_program_desc *desc, size_t desc_bytes,
                                        vkml_error *err)
{
    VKML_IN_C_LOCALE;
    vkml_program_desc whole;
    if (!is_given(device, "the device", err) || !is_given(job, "the job", err) ||
        !vkml_desc_read(&whole, sizeof whole, desc, desc_bytes, err)) {
        return NULL;
    }
    vkml_program_options options = {.mode = whole.check ? VKML_PLAN_CHECKED : VKML_PLAN_SAFE};
    vkml_program *program = allocate(device, job, &options, err);
    if (!program) {
        return NULL;
    }
    program->options.host = &program->call;
    return keep_if(read_desc(program, &whole, err) && bind_call(program, err), program);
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
    return set_param(program, (vkml_param){name, .number = number, .varies = true}, err);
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
    VKML_EACH(const vkml_host_buffer, it, &program->call.buffers) {
        uint32_t index = 0;
        if (strcmp(it->name, name) == 0) {
            return !program->is_bound || (find_index(program, it, &index) &&
                                          vkml_plan_writes(program->judge.plan, index));
        }
    }
    return false;
}

/* Arguments that were one buffer must still be, and the others apart: the job may have asked. */
static bool replace_buffers(vkml_program *program, vkml_error *err)
{
    const vkml_host_buffer *now = program->call.buffers.items;
    vkml_gpu_buffer **before = program->bound_buffers.items;
    size_t count = program->call.buffers.count;
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < i; j++) {
            program->is_bound &= (now[i].gpu == now[j].gpu) == (before[i] == before[j]);
        }
    }
    bool ok = true;
    for (size_t i = 0; ok && program->is_bound && i < count; i++) {
        uint32_t index = 0;
        ok = now[i].gpu == before[i] || !find_index(program, &now[i], &index) ||
             vkml_plan_replace(program->judge.plan, index, now[i].gpu, err);
        before[i] = now[i].gpu;
    }
    program->is_bound &= ok;
    return ok;
}

bool vkml_program_update(vkml_program *program, vkml_error *err)
{
    const vkml_plan_desc *desc = &program->bound.desc;
    if (program->is_bound && program->params_changed) {
        program->is_bound = vkml_commands_are_bound(desc->formulas, &desc->commands);
    }
    if (program->is_bound && program->buffers_changed && !replace_buffers(program, err)) {
        return false;
    }
    program->buffers_changed = program->params_changed = false;
    return program->is_bound || bind_call(program, err);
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

/* Gives the job the arena that its source is in; or releases that, if there is no job. */
static vkml_job *read_job(vkml_arena *arena, vkml_job_source source, vkml_error *err)
{
    bool has_source = source.root || source.path || source.bundle;
    vkml_job *job = has_source ? vkml_job_read(arena, source, err) : NULL;
    if (job) {
        job->arena = *arena;
    } else {
        vkml_arena_release(arena);
    }
    return job;
}

vkml_job *vkml_job_load(const char *path, vkml_error *err)
{
    VKML_IN_C_LOCALE;
    return is_given(path, "the path", err)
               ? read_job(&(vkml_arena){0}, (vkml_job_source){.path = path}, err)
               : NULL;
}

vkml_job *vkml_job_parse(const char *text, const char *path, vkml_error *err)
{
    VKML_IN_C_LOCALE;
    vkml_arena arena = {0};
    bool ok = is_given(text, "the text", err) && is_given(path, "the path", err) &&
              (path = vkml_format(&arena, err, "%s", path));
    const vkml_json *root = ok ? vkml_json_parse(&arena, text, path, err) : NULL;
    return read_job(&arena, (vkml_job_source){.root = root}, err);
}

vkml_job *vkml_job_load_memory(const void *bytes, size_t size_bytes, const char *path,
                               vkml_error *err)
{
    VKML_IN_C_LOCALE;
    vkml_arena arena = {0};
    bool ok = is_given(bytes, "the bundle", err) && is_given(path, "the path", err) &&
              (bytes = vkml_arena_copy(&arena, bytes, size_bytes, err));
    vkml_bundle *bundle =
        ok ? vkml_bundle_decode(&arena, (vkml_bytes){bytes, size_bytes}, path, err) : NULL;
    return read_job(&arena, (vkml_job_source){.bundle = bundle}, err);
}

void vkml_job_destroy(vkml_job *job)
{
    vkml_arena arena = job ? job->arena : (vkml_arena){0};
    vkml_arena_release(&arena);
}
