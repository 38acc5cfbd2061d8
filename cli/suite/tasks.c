/* The tasks that a suite gives its workers: both ends of each. */
#include <string.h>

#include "cli/common/fields.h"
#include "cli/suite/private.h"
#include "runtime/directives/directives.h"
#include "runtime/tools/check.h"
#include "runtime/tools/gradcheck.h"

/* The job that a worker read last, which its next task is likely to need too. */
typedef struct {
    const char *path;
    size_t round;
    const vkml_job *job;
    vkml_strings cases;
} job_memo;

static bool put_strings(cJSON *object, const char *key, const vkml_strings *strings)
{
    cJSON *array = cJSON_AddArrayToObject(object, key);
    bool ok = array;
    for (size_t i = 0; ok && i < strings->count; i++) {
        ok = cJSON_AddItemToArray(array, cJSON_CreateString(strings->items[i]));
    }
    return ok;
}

static bool take_strings(const cJSON *object, const char *key, vkml_arena *arena,
                         vkml_strings *strings, vkml_error *err)
{
    const cJSON *array = vkml_field_get(object, key);
    VKML_FIELD_EACH(item, array) {
        const char *copy =
            vkml_arena_copy(arena, item->valuestring, strlen(item->valuestring), err);
        if (!copy || !VKML_APPEND(arena, strings, copy, err)) {
            return false;
        }
    }
    return true;
}

/* ---- In the worker */

static job_memo *recall_job(vkml_task *task, vkml_error *err)
{
    const char *path = vkml_field_text(task->request, "path");
    size_t round = (size_t)vkml_field_number(task->request, "round");
    job_memo *memo = task->memo;
    if (memo && memo->round == round && strcmp(memo->path, path) == 0) {
        return memo;
    }
    vkml_arena *arena = task->memo_arena;
    vkml_arena_clear(arena);
    task->memo = NULL;
    vkml_emit(vkml_device_events(task->device), VKML_EVENT_ACTIVITY, "reading %s", path);
    memo = VKML_NEW(arena, job_memo, 1, err);
    path = vkml_arena_copy(arena, path, strlen(path), err);
    if (!memo || !path) {
        return NULL;
    }
    vkml_job_source source = {
        .path = path, .runs_alone = true, .events = *vkml_device_events(task->device)};
    *memo = (job_memo){.path = path, .round = round, .job = vkml_job_read(arena, source, err)};
    if (memo->job &&
        vkml_job_list_cases(memo->job, &task->options->params, arena, &memo->cases, err)) {
        task->memo = memo;
    }
    return task->memo;
}

static bool list_cases(vkml_task *task, vkml_error *err)
{
    const job_memo *memo = recall_job(task, err);
    return memo && (put_strings(task->result, "cases", &memo->cases) || vkml_fail_memory(err));
}

/* `name` is that of the case which the file has at the requested index, or NULL. */
static bool is_requested_case(const vkml_task *task, const char *name, vkml_error *err)
{
    return (name && strcmp(name, vkml_field_text(task->request, "name")) == 0) ||
           vkml_fail(err, VKML_ERR_INPUT,
                     (vkml_loc){.path = vkml_field_text(task->request, "path")},
                     "the file changed while its cases ran");
}

static vkml_plan_mode plan_mode(const vkml_options *options)
{
    return options->check ? VKML_PLAN_CHECKED : VKML_PLAN_SAFE;
}

static bool is_asked(const vkml_task *task, const char *key)
{
    return cJSON_IsTrue(vkml_field_get(task->request, key));
}

static vkml_gradcheck_options gradcheck_options(const vkml_options *options)
{
    return (vkml_gradcheck_options){options->samples, options->seed.value, options->ranges};
}

static bool put_summary(vkml_task *task, const char *summary, vkml_error *err)
{
    return vkml_field_add_text(task->result, "summary", summary) || vkml_fail_memory(err);
}

static bool check_function(vkml_task *task, vkml_error *err)
{
    vkml_request request = vkml_options_request(task->options);
    vkml_gradcheck_options options = gradcheck_options(task->options);
    const char *summary = NULL;
    request.function = vkml_field_text(task->request, "name");
    return vkml_gradcheck_function(task->device, &request, &options, task->arena, &summary, err) &&
           put_summary(task, summary, err);
}

/* Everything that a case is held to. Adds to `*check_count` for each check. */
static bool check_case(vkml_task *task, const vkml_job *job, const vkml_program_options *options,
                       size_t *check_count, vkml_error *err)
{
    vkml_program *program = vkml_program_bind(task->device, job, options, err);
    if (!program) {
        return false;
    }
    if (is_asked(task, "goldens_only")) {
        vkml_program_destroy(program);
        return true;
    }
    bool gradients_only = is_asked(task, "gradients_only"), ok = true;
    if (!gradients_only) {
        *check_count += program->bound.check_count;
        ok = task->options->check ? vkml_check_program(program, err)
                                  : vkml_program_run(program, err);
    }
    if (ok && !gradients_only && *check_count &&
        !cJSON_AddNumberToObject(task->result, "max_error", program->judge.largest_error)) {
        ok = vkml_fail_memory(err);
    }
    const vkml_json *key = job->gradcheck.json;
    if (ok && key && options->save) {
        vkml_emit(vkml_device_events(task->device), VKML_EVENT_NOTICE,
                  "%s:%u:%u: the gradient is not checked by `vkml run`; `vkml gradcheck` and `vkml "
                  "test` do that",
                  key->path, key->line, key->column);
    }
    if (gradients_only || (ok && key && !options->save)) {
        vkml_gradcheck_options gradcheck = gradcheck_options(task->options);
        const char *summary = NULL;
        ++*check_count;
        ok = vkml_gradcheck_case(program, &gradcheck, task->arena, &summary, err) &&
             (!gradients_only || put_summary(task, summary, err));
    }
    vkml_program_destroy(program);
    return ok;
}

static bool run_case(vkml_task *task, vkml_error *err)
{
    const job_memo *memo = recall_job(task, err);
    if (!memo) {
        return false;
    }
    vkml_store_role role = is_asked(task, "goldens_only") ? VKML_STORE_FOREIGN : VKML_STORE_IN_TURN;
    vkml_store_set_role(task->store, is_asked(task, "in_turn") ? role : VKML_STORE_AHEAD);
    vkml_program_options options = {
        .overrides = task->options->params,
        .index = (size_t)vkml_field_number(task->request, "index"),
        .mode = plan_mode(task->options),
        .save = is_asked(task, "save"),
        .update = task->options->update,
        .strict = task->options->strict,
        .diff_folder = task->options->diff_folder,
        .store = task->store,
    };
    const char *name = options.index < memo->cases.count ? memo->cases.items[options.index] : NULL;
    size_t check_count = 0;
    bool ok = is_requested_case(task, name, err) &&
              check_case(task, memo->job, &options, &check_count, err);
    if (!cJSON_AddBoolToObject(task->result, "ahead", vkml_store_was_ahead(task->store)) ||
        !cJSON_AddNumberToObject(task->result, "checks", (double)check_count)) {
        return vkml_fail_memory(err);
    }
    return ok;
}

static bool run_directive(vkml_task *task, vkml_error *err)
{
    const vkml_test_file *file =
        vkml_test_file_load(task->arena, vkml_field_text(task->request, "path"), err);
    if (!file) {
        return false;
    }
    size_t index = (size_t)vkml_field_number(task->request, "index");
    const vkml_directive *test = index < file->tests.count ? &file->tests.items[index] : NULL;
    vkml_directive_options options = {plan_mode(task->options), task->options->update};
    return is_requested_case(task, test ? test->name : NULL, err) &&
           vkml_directive_run(task->device, file, test, &options, err);
}

/* ---- In the parent */

/* Returns the request if all went well, and otherwise deletes it. */
static cJSON *complete_request(cJSON *request, bool ok, const vkml_suite *suite,
                               const vkml_suite_file *file, vkml_error *err)
{
    if (ok && cJSON_AddStringToObject(request, "path", file->path) &&
        cJSON_AddNumberToObject(request, "round", (double)suite->round)) {
        return request;
    }
    cJSON_Delete(request);
    (void)vkml_fail_memory(err);
    return NULL;
}

bool vkml_task_list_cases(vkml_suite *suite, const vkml_suite_file *file, vkml_strings *names,
                          vkml_error *err)
{
    cJSON *request = complete_request(cJSON_CreateObject(), true, suite, file, err);
    if (!request) {
        return false;
    }
    vkml_outcome outcome;
    vkml_pool_run(suite->pool, list_cases, request, &outcome);
    if (outcome.error.status != VKML_OK) {
        *err = outcome.error;
        return false;
    }
    return take_strings(outcome.result, "cases", suite->arena, names, err);
}

bool vkml_task_submit(vkml_suite *suite, size_t index, bool in_turn, vkml_error *err)
{
    const vkml_test *test = &suite->tests.items[index];
    bool saves =
        suite->as_run && !suite->gradients_only && test->device == suite->tests.items->device;
    cJSON *request = cJSON_CreateObject();
    bool ok = cJSON_AddStringToObject(request, "name", test->name) &&
              (!test->device || cJSON_AddStringToObject(request, "device", test->device)) &&
              cJSON_AddNumberToObject(request, "index", (double)test->index) &&
              cJSON_AddBoolToObject(request, "save", saves) &&
              cJSON_AddBoolToObject(request, "gradients_only", suite->gradients_only) &&
              cJSON_AddBoolToObject(request, "goldens_only", suite->goldens_only) &&
              cJSON_AddBoolToObject(request, "in_turn", in_turn);
    request = complete_request(request, ok, suite, test->file, err);
    vkml_work *for_slang = suite->gradients_only ? check_function : run_directive;
    vkml_work *work = test->file->is_job ? run_case : for_slang;
    return request && vkml_pool_submit(suite->pool, work, request, index, err);
}

bool vkml_task_was_ahead(const cJSON *result)
{
    return cJSON_IsTrue(vkml_field_get(result, "ahead"));
}
