/* What `bench` and `tune` have their workers do. */
#include "cli/common/fields.h"
#include "cli/timing/timing.h"
#include "runtime/tools/bench.h"
#include "runtime/tools/tune.h"

#define BENCH_SECONDS 1.0
#define TUNE_SECONDS 0.25

/* The share of the total from which the time that the host takes may be what limits a job. */
#define HOST_SHARE 0.5

cJSON *vkml_timing_request(size_t case_index, const vkml_settings *values, double rival_seconds)
{
    cJSON *request = cJSON_CreateObject();
    if (cJSON_AddNumberToObject(request, "index", (double)case_index) &&
        (!values || vkml_field_add_settings(request, "values", values)) &&
        vkml_field_add_figure(request, "rival_seconds", rival_seconds)) {
        return request;
    }
    cJSON_Delete(request);
    return NULL;
}

static bool read_request(vkml_task *task, vkml_program_options *which, vkml_error *err)
{
    *which = (vkml_program_options){
        .overrides = task->options->params,
        .index = (size_t)vkml_field_number(task->request, "index"),
        .mode = task->options->robust ? VKML_PLAN_SAFE : VKML_PLAN_FAST,
    };
    return task->request
               ? vkml_field_settings(task->request, "values", task->arena, &which->tuning, err)
               : vkml_fail_memory(err);
}

static bool add_measurement(cJSON *object, const vkml_measurement *m)
{
    const vkml_timing *t = &m->timing;
    double per_second = t->seconds > 0 ? 1 / t->seconds : 0;
    double copy_rate = m->copy_bytes_per_second;
    return vkml_field_add_figure(object, "seconds", t->seconds) &&
           vkml_field_add_figure(object, "low_seconds", t->low_seconds) &&
           vkml_field_add_figure(object, "high_seconds", t->high_seconds) &&
           vkml_field_add_figure(object, "spread",
                                 (t->high_seconds - t->low_seconds) * per_second) &&
           vkml_field_add_figure(object, "samples", t->samples) &&
           (m->flops == 0 ||
            (cJSON_AddNumberToObject(object, "flops", m->flops) &&
             vkml_field_add_figure(object, "tflop_per_s", m->flops * per_second / 1e12))) &&
           (m->bytes == 0 ||
            (cJSON_AddNumberToObject(object, "bytes", m->bytes) &&
             vkml_field_add_figure(object, "gb_per_s", m->bytes * per_second / 1e9))) &&
           (copy_rate == 0 ||
            (vkml_field_add_figure(object, "copy_gb_per_s", copy_rate / 1e9) &&
             vkml_field_add_figure(object, "copy_share", m->bytes * per_second / copy_rate)));
}

static bool add_statistics(cJSON *object, const vkml_bench_step *step)
{
    cJSON *statistics = cJSON_AddObjectToObject(object, "statistics");
    bool ok =
        statistics && vkml_field_add_figure(object, "shared_bytes", (double)step->shared_bytes);
    VKML_EACH(const vkml_statistic, each, &step->statistics) {
        ok = ok && cJSON_AddNumberToObject(statistics, each->name, each->value);
    }
    return ok;
}

static bool add_steps(cJSON *object, const vkml_bench_result *result)
{
    cJSON *steps = cJSON_AddArrayToObject(object, "steps");
    bool ok = steps != NULL;
    VKML_EACH(const vkml_bench_step, step, &result->steps) {
        cJSON *item = vkml_field_add_item(steps);
        ok = ok && cJSON_AddStringToObject(item, "name", step->name) &&
             cJSON_AddNumberToObject(item, "passes", (double)step->passes) &&
             add_measurement(item, &step->measurement) && add_statistics(item, step);
    }
    return ok;
}

static bool measure(vkml_task *task, const vkml_program_options *which, vkml_bench_options options,
                    vkml_bench_result *result, vkml_error *err)
{
    if (!task->memo) {
        vkml_bench_memo memo = {.arena = task->memo_arena, .kept = {.arena = task->memo_arena}};
        task->memo = vkml_arena_copy(task->memo_arena, &memo, sizeof memo, err);
    }
    options.flush_cache = !task->options->no_flush;
    if (task->options->seconds > 0) {
        options.budget_seconds = task->options->seconds;
    }
    return task->memo && vkml_bench_case(task->device, task->shared, which, &options, task->memo,
                                         task->arena, result, err);
}

bool vkml_timing_bench_case(vkml_task *task, vkml_error *err)
{
    vkml_program_options which;
    vkml_bench_result result;
    if (!read_request(task, &which, err) ||
        !measure(task, &which, (vkml_bench_options){.budget_seconds = BENCH_SECONDS}, &result,
                 err)) {
        return false;
    }
    return (cJSON_AddBoolToObject(task->result, "checked", result.checked) &&
            (!result.stored_choice.count ||
             vkml_field_add_settings(task->result, "tuning", &result.stored_choice)) &&
            add_measurement(cJSON_AddObjectToObject(task->result, "total"), &result.total) &&
            (result.host_seconds < HOST_SHARE * result.total.timing.seconds ||
             result.steps.count < 2 ||
             vkml_field_add_figure(cJSON_AddObjectToObject(task->result, "host"), "seconds",
                                   result.host_seconds)) &&
            add_steps(task->result, &result)) ||
           vkml_fail_memory(err);
}

static bool add_space(vkml_task *task, const vkml_tune_space *space, vkml_error *err)
{
    const vkml_job *job = task->shared;
    vkml_variants variants = {0};
    if (!vkml_tune_list_variants(space, task->arena, &variants, err)) {
        vkml_json_locate(job->tunables.items[0]->tune->json->parent, err);
        return false;
    }
    cJSON *list = cJSON_AddArrayToObject(task->result, "variants");
    bool ok = vkml_field_add_text(task->result, "file", space->path) &&
              vkml_field_add_text(task->result, "device", space->tuning.device) &&
              vkml_field_add_settings(task->result, "point", &space->tuning.point) &&
              vkml_field_add_settings(task->result, "call", &space->tuning.call);
    VKML_EACH(const vkml_settings, values, &variants) {
        ok = ok && vkml_field_add_settings(vkml_field_add_item(list), "values", values);
    }
    return ok || vkml_fail_memory(err);
}

bool vkml_timing_list_variants(vkml_task *task, vkml_error *err)
{
    vkml_program_options which;
    vkml_tune_space space = {0};
    vkml_bound bound = {task->device, task->shared, .options = &which};
    bool ok = read_request(task, &which, err) && vkml_bind_tune_space(&bound, &space, err) &&
              add_space(task, &space, err);
    vkml_arena_release(&bound.arena);
    return ok;
}

bool vkml_timing_prepare_variant(vkml_task *task, vkml_error *err)
{
    vkml_program_options which;
    vkml_fingerprint fingerprint;
    return read_request(task, &which, err) &&
           vkml_tune_prepare(task->device, task->shared, &which, &fingerprint, err) &&
           (vkml_field_add_text(task->result, "fingerprint", fingerprint.text) ||
            vkml_fail_memory(err));
}

bool vkml_timing_time_variant(vkml_task *task, vkml_error *err)
{
    vkml_program_options which;
    vkml_bench_options options = {.budget_seconds = TUNE_SECONDS,
                                  .total_only = true,
                                  .rival_seconds =
                                      vkml_field_number(task->request, "rival_seconds")};
    vkml_bench_result result;
    if (!read_request(task, &which, err) || !measure(task, &which, options, &result, err)) {
        return false;
    }
    return (vkml_field_add_text(task->result, "status",
                                result.total.timing.abandoned ? "slow" : "timed") &&
            add_measurement(task->result, &result.total) &&
            (!result.steps.count || add_statistics(task->result, result.steps.items))) ||
           vkml_fail_memory(err);
}
