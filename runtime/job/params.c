#include "runtime/job/params.h"

#include "runtime/job/matrix.h"

static bool enter(vkml_case *owner, const vkml_job *job, const vkml_settings *tuning,
                  vkml_error *err)
{
    const vkml_case_options *options = owner->options;
    vkml_site *site = VKML_NEW(&owner->arena, vkml_site, 1, err);
    vkml_frame *frame = site ? vkml_frame_create(&owner->arena, job, site, 0, err) : NULL;
    if (!frame) {
        return false;
    }
    for (size_t i = 0; i < job->params.count; i++) {
        const vkml_param *param = &job->params.items[i];
        vkml_param_state *state = &frame->params[i];
        const char *given = vkml_settings_find(&options->overrides, param->name);
        given = given || !param->tune ? given : vkml_settings_find(tuning, param->name);
        if (given) {
            state->value = vkml_value_read(given);
            state->state = state->value.text ? VKML_PARAM_UNREAD : VKML_PARAM_KNOWN;
        } else if (param->matrix) {
            state->json = vkml_matrix_value(job, &options->overrides, options->index, param);
        }
    }
    owner->scope = vkml_frame_scope(owner, frame);
    return true;
}

static bool read_axis(const vkml_scope *scope, const vkml_param *param, vkml_arena *arena,
                      vkml_tune_axis *axis, vkml_error *err)
{
    const char *given = vkml_settings_find(&scope->owner->options->overrides, param->name);
    axis->name = param->name;
    if (given) {
        return VKML_APPEND(arena, &axis->values, given, err);
    }
    VKML_JSON_EACH(item, param->tune) {
        const char *text = vkml_scope_text(scope, item, err);
        text = text ? vkml_format(arena, err, "%s", text) : NULL;
        if (!text || (!vkml_strings_contain(&axis->values, text) &&
                      !VKML_APPEND(arena, &axis->values, text, err))) {
            return false;
        }
    }
    return true;
}

static bool read_space(const vkml_scope *scope, vkml_arena *arena, vkml_tune_space *space,
                       vkml_error *err)
{
    VKML_EACH(const vkml_param, param, &scope->frame->job->params) {
        vkml_tune_axis axis = {0};
        if (param->tune &&
            !(read_axis(scope, param, arena, &axis, err) && VKML_APPEND(arena, space, axis, err))) {
            return false;
        }
    }
    return true;
}

static bool make_key(vkml_context *context, const vkml_job *job, const vkml_case_options *options,
                     vkml_arena *arena, vkml_tuning_key *key, vkml_error *err)
{
    const vkml_gpu_info *device = vkml_context_device_info(context, err);
    if (!device) {
        return false;
    }
    *key = (vkml_tuning_key){.job_path = job->root->path, .device = device->name};
    VKML_EACH(const vkml_param, param, &job->params) {
        vkml_setting setting = {param->name, vkml_settings_find(&options->overrides, param->name)};
        if (setting.value && !param->matrix && !VKML_APPEND(arena, &key->point, setting, err)) {
            return false;
        }
    }
    return vkml_matrix_point(job, &options->overrides, options->index, arena, &key->point, err);
}

bool vkml_job_tune_space(vkml_context *context, const vkml_job *job,
                         const vkml_case_options *options, vkml_arena *arena,
                         vkml_tune_space *space, vkml_tuning_key *key, vkml_error *err)
{
    vkml_case untuned = {.context = context, .options = options};
    bool read = enter(&untuned, job, &(vkml_settings){0}, err) &&
                vkml_scope_check_requires(&untuned.scope, err) &&
                read_space(&untuned.scope, arena, space, err) &&
                make_key(context, job, options, arena, key, err);
    vkml_arena_release(&untuned.arena);
    return read;
}

static bool is_in_space(const vkml_settings *choice, const vkml_tune_space *space)
{
    VKML_EACH(const vkml_tune_axis, axis, space) {
        const char *value = vkml_settings_find(choice, axis->name);
        if (!value || !vkml_strings_contain(&axis->values, value)) {
            return false;
        }
    }
    return true;
}

static bool load_choice(vkml_case *owner, const vkml_job *job, vkml_settings *choice,
                        vkml_error *err)
{
    const vkml_events *events = vkml_context_events(owner->context);
    const char *path = vkml_tuning_path(&owner->arena, job->root->path, err);
    if (!path) {
        return false;
    }
    vkml_emit(events, VKML_EVENT_FILE_READ, "%s", path);
    if (!vkml_file_exists(path)) {
        return true;
    }
    vkml_tune_space space = {0};
    vkml_tuning_key key;
    if (!vkml_job_tune_space(owner->context, job, owner->options, &owner->arena, &space, &key,
                             err) ||
        !vkml_tuning_load(&owner->arena, &key, choice, err)) {
        return false;
    }
    if (choice->count && !is_in_space(choice, &space)) {
        vkml_emit(events, VKML_EVENT_WARNING,
                  "%s: the stored choice is no longer among the job's 'tune' values, so the first "
                  "are used; run `vkml tune` again",
                  path);
        choice->count = 0;
    }
    VKML_EACH(const vkml_setting, setting, choice) {
        vkml_emit(events, VKML_EVENT_DETAIL, "%s = %s, from %s", setting->name, setting->value,
                  path);
    }
    return true;
}

bool vkml_case_enter(vkml_case *owner, const vkml_job *job, vkml_error *err)
{
    const vkml_settings *given = &owner->options->tuning;
    bool stored = !given->count && vkml_json_get(job->root, "tune");
    return (!stored || load_choice(owner, job, &owner->stored_choice, err)) &&
           enter(owner, job, stored ? &owner->stored_choice : given, err);
}
