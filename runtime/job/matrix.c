#include "runtime/job/matrix.h"

#include <string.h>

const char *vkml_settings_find(const vkml_settings *settings, const char *name)
{
    const char *value = NULL;
    VKML_EACH(const vkml_setting, setting, settings) {
        value = strcmp(setting->name, name) == 0 ? setting->value : value;
    }
    return value;
}

static size_t axis_length(const vkml_param *param, const vkml_settings *overrides)
{
    return param->matrix && !vkml_settings_find(overrides, param->name) ? param->matrix->count : 1;
}

const vkml_json *vkml_matrix_value(const vkml_job *job, const vkml_settings *overrides,
                                   size_t index, const vkml_param *axis)
{
    /* The last axis varies fastest. */
    const vkml_param *end = job->params.items + job->params.count;
    for (const vkml_param *later = axis + 1;
         axis->matrix->count > 1 && later < end && later->matrix; later++) {
        index /= axis_length(later, overrides);
    }
    return &axis->matrix->items[index % axis->matrix->count];
}

static const char *written(vkml_arena *arena, const vkml_json *value, vkml_error *err)
{
    if (value->kind == VKML_JSON_NUMBER) {
        return vkml_format(arena, err, "%s", vkml_number_format(value->number).text);
    }
    if (value->kind == VKML_JSON_BOOL) {
        return value->number.real != 0 ? "true" : "false";
    }
    return value->string;
}

bool vkml_matrix_point(const vkml_job *job, const vkml_settings *overrides, size_t index,
                       vkml_arena *arena, vkml_settings *point, vkml_error *err)
{
    for (size_t i = 0; i < job->params.count && job->params.items[i].matrix; i++) {
        const vkml_param *axis = &job->params.items[i];
        vkml_setting setting = {axis->name, vkml_settings_find(overrides, axis->name)};
        if (!setting.value) {
            setting.value = written(arena, vkml_matrix_value(job, overrides, index, axis), err);
        }
        if (!setting.value || !VKML_APPEND(arena, point, setting, err)) {
            return false;
        }
    }
    return true;
}

static bool check_overrides(const vkml_job *job, const vkml_settings *overrides, vkml_error *err)
{
    VKML_EACH(const vkml_setting, override, overrides) {
        if (!vkml_job_find_param(job, override->name)) {
            vkml_suggestion suggestion = {.wrong = override->name};
            vkml_job_offer_params(job, &suggestion);
            vkml_error_set(err, VKML_ERR_INPUT, (vkml_loc){.path = job->root->path},
                           "-p sets '%s', which is no param of this job", override->name);
            vkml_suggestion_append(&suggestion, err);
            return false;
        }
    }
    return true;
}

static const char *case_name(const vkml_job *job, const vkml_settings *overrides, size_t index,
                             vkml_arena *arena, vkml_error *err)
{
    vkml_settings point = {0};
    if (!vkml_matrix_point(job, overrides, index, arena, &point, err)) {
        return NULL;
    }
    vkml_text name = {.arena = arena};
    VKML_EACH(const vkml_setting, setting, &point) {
        vkml_text_printf(&name, "%s%s=%s", name.length ? " " : "", setting->name, setting->value);
    }
    return vkml_text_finish(&name, err);
}

bool vkml_job_list_cases(const vkml_job *job, const vkml_settings *overrides, vkml_arena *arena,
                         vkml_strings *names, vkml_error *err)
{
    if (!check_overrides(job, overrides, err)) {
        return false;
    }
    uint64_t count = 1;
    VKML_EACH(const vkml_param, param, &job->params) {
        count *= axis_length(param, overrides);
        if (count > VKML_MAX_CASES) {
            return vkml_json_fail(err, param->matrix->parent,
                                  "the matrix has more than the limit of %d cases", VKML_MAX_CASES);
        }
    }
    for (size_t index = 0; index < count; index++) {
        const char *name = case_name(job, overrides, index, arena, err);
        if (!name || !VKML_APPEND(arena, names, name, err)) {
            return false;
        }
    }
    return true;
}
