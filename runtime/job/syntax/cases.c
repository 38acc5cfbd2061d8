/* The cases of a job. */
#include "runtime/job/syntax/syntax.h"

const char *vkml_job_override(const vkml_job *job, const vkml_settings *overrides, const char *name)
{
    const char *value = vkml_settings_find(overrides, name);
    return value ? value : vkml_settings_find(&job->presets, name);
}

static size_t axis_length(const vkml_job *job, const vkml_definition *axis,
                          const vkml_settings *overrides)
{
    return vkml_job_override(job, overrides, axis->symbol->name) ? 1 : axis->matrix->operands.count;
}

const vkml_expr *vkml_job_axis_value(const vkml_job *job, const vkml_settings *overrides,
                                     size_t index, size_t axis)
{
    /* The last axis varies fastest. */
    const vkml_expr *values = job->axes.items[axis]->matrix;
    for (size_t later = axis + 1; values->operands.count > 1 && later < job->axes.count; later++) {
        index /= axis_length(job, job->axes.items[later], overrides);
    }
    return &values->operands.items[index % values->operands.count];
}

static void append_as_written(const vkml_json *value, vkml_text *text)
{
    if (value->kind == VKML_JSON_ARRAY) {
        vkml_text_printf(text, "[");
        VKML_JSON_EACH(item, value) {
            vkml_text_printf(text, "%s", item > value->items ? "," : "");
            append_as_written(item, text);
        }
        vkml_text_printf(text, "]");
    } else if (value->kind == VKML_JSON_BOOL) {
        vkml_text_printf(text, "%s", value->number.real != 0 ? "true" : "false");
    } else {
        vkml_text_printf(text, "%s",
                         value->kind == VKML_JSON_STRING ? value->string
                                                         : vkml_number_format(value->number).text);
    }
}

bool vkml_job_case_point(const vkml_job *job, const vkml_settings *overrides, size_t index,
                         vkml_arena *arena, vkml_settings *point, vkml_error *err)
{
    for (size_t axis = 0; axis < job->axes.count; axis++) {
        const char *name = job->axes.items[axis]->symbol->name;
        vkml_setting setting = {name, vkml_job_override(job, overrides, name)};
        if (!setting.value) {
            vkml_text text = {.arena = arena};
            append_as_written(vkml_job_axis_value(job, overrides, index, axis)->json, &text);
            setting.value = vkml_text_finish(&text, err);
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
            vkml_error_set(err, VKML_ERR_INPUT, (vkml_loc){.path = job->root->path},
                           "-p sets '%s', which is no param of this job", override->name);
            vkml_job_suggest_param(job, override->name, err);
            return false;
        }
    }
    return true;
}

static const char *case_name(const vkml_job *job, const vkml_settings *overrides, size_t index,
                             vkml_arena *arena, vkml_error *err)
{
    vkml_settings point = {0};
    if (!vkml_job_case_point(job, overrides, index, arena, &point, err)) {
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
    VKML_EACH(vkml_definition *const, axis, &job->axes) {
        count *= axis_length(job, *axis, overrides);
        if (count > VKML_MAX_CASES) {
            return vkml_json_fail(err, (*axis)->matrix->json->parent,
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
