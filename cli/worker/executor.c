/* Does the tasks, with a compiler and a device that last from one to the next. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cli/common/fields.h"
#include "cli/worker/private.h"

/* Drivers and compilers keep something of each kernel that they have seen. */
#define MOST_GROWTH_BYTES (UINT64_C(320) << 20)

static void receive(void *context, const vkml_event *event)
{
    vkml_executor *executor = context;
    vkml_scoreboard *scoreboard = executor->scoreboard;
    if (event->kind == VKML_EVENT_ACTIVITY) {
        snprintf(scoreboard->activity, sizeof scoreboard->activity, "%s", event->text);
    } else if (event->kind == VKML_EVENT_DEVICE) {
        snprintf(scoreboard->device, sizeof scoreboard->device, "%s", event->text);
    } else if (event->kind == VKML_EVENT_PROGRESS) {
        scoreboard->done = event->done;
        scoreboard->total = event->total;
    } else if (event->kind != VKML_EVENT_FILE_READ || executor->desc->files.receive) {
        executor->parent.receive(executor->parent.context, event);
    }
}

static bool ensure_device(vkml_executor *executor, const char *name, vkml_error *err)
{
    if (*name && strcmp(name, executor->device_name) != 0) {
        snprintf(executor->device_name, sizeof executor->device_name, "%s", name);
        vkml_device_close(executor->device);
        executor->device = NULL;
    }
    if (!executor->device) {
        const vkml_options *options = executor->desc->options;
        vkml_device_desc desc = {*name ? name : options->device, .no_cache = options->no_cache};
        executor->device = vkml_device_create(&desc, &(vkml_events){receive, executor}, err);
    }
    if (executor->device && !executor->desc->saves_memory) { /* the workers share the cores */
        vkml_compiler_favor_speed(vkml_device_compiler(executor->device),
                                  vkml_core_count() / vkml_max(executor->desc->size, 1));
    }
    return executor->device;
}

/* Without the pages of mapped files, which the system takes back when it needs them. Zero if it
 * does not tell. */
static uint64_t resident_bytes(void)
{
    char line[128] = "";
    FILE *file = fopen("/proc/self/statm", "re");
    char *rest = file && fgets(line, sizeof line, file) ? strchr(line, ' ') : NULL;
    if (file) {
        fclose(file);
    }
    if (!rest) {
        return 0;
    }
    uint64_t all_pages = strtoull(rest, &rest, 10), mapped_pages = strtoull(rest, NULL, 10);
    return (all_pages - mapped_pages) * (uint64_t)getpagesize();
}

/* Loading Slang or the driver is no growth, so the measure starts anew after each. */
static bool has_grown(vkml_executor *executor, vkml_usage total)
{
    int loaded = (total.slang_ns > 0) + (total.driver_ns > 0);
    if (!executor->first_resident_bytes || loaded > executor->loaded_count) {
        executor->loaded_count = loaded;
        executor->first_resident_bytes = resident_bytes();
    }
    uint64_t limit_bytes = executor->first_resident_bytes + MOST_GROWTH_BYTES;
    if (total.peak_bytes <= limit_bytes) {
        return false;
    }
    vkml_heap_trim();
    return resident_bytes() > limit_bytes;
}

static vkml_usage usage_so_far(const vkml_executor *executor)
{
    struct rusage resources = {0};
    getrusage(RUSAGE_SELF, &resources);
    return (vkml_usage){
        .slang_ns = vkml_compiler_busy_ns(vkml_device_compiler(executor->device)),
        .driver_ns = vkml_device_driver_ns(executor->device),
        .peak_bytes = (uint64_t)resources.ru_maxrss * 1024,
    };
}

/* Returns the usage of all tasks so far, and leaves that of this one on the scoreboard. */
static vkml_usage perform(vkml_executor *executor, vkml_work *work, const cJSON *request,
                          cJSON *result)
{
    vkml_scoreboard *scoreboard = executor->scoreboard;
    vkml_task task = {
        .options = executor->desc->options,
        .shared = executor->desc->shared,
        .store = executor->desc->store,
        .device = executor->device,
        .arena = &executor->arena,
        .request = request,
        .result = result,
        .memo_arena = &executor->memo_arena,
        .memo = executor->memo,
    };
    vkml_usage before = usage_so_far(executor);
    if (work(&task, &scoreboard->error)) {
        scoreboard->error.status = VKML_OK;
    } else if (scoreboard->error.status == VKML_OK) {
        abort(); /* a failure without an error must never pass for success */
    }
    executor->memo = task.memo;
    vkml_arena_clear(&executor->arena);

    vkml_usage total = usage_so_far(executor);
    scoreboard->usage = (vkml_usage){total.slang_ns - before.slang_ns,
                                     total.driver_ns - before.driver_ns, total.peak_bytes};
    return total;
}

char *vkml_executor_run(vkml_executor *executor, vkml_work *work, const char *request)
{
    vkml_scoreboard *scoreboard = executor->scoreboard;
    scoreboard->error.status = VKML_OK;
    cJSON *parsed = *request ? cJSON_Parse(request) : NULL;
    cJSON *result = *request && !parsed ? NULL : cJSON_CreateObject();
    vkml_usage total = {0};
    if (result && ensure_device(executor, vkml_field_text(parsed, "device"), &scoreboard->error)) {
        total = perform(executor, work, parsed, result);
    }
    char *text = cJSON_PrintUnformatted(result);
    cJSON_Delete(parsed);
    cJSON_Delete(result);

    /* Neither a lost device nor exhausted memory may fail the tasks that follow. */
    scoreboard->spent = scoreboard->error.status == VKML_ERR_ENVIRONMENT ||
                        scoreboard->error.status == VKML_ERR_MEMORY || has_grown(executor, total);
    return text;
}

void vkml_executor_finish(vkml_executor *executor)
{
    vkml_arena_release(&executor->arena);
    vkml_arena_release(&executor->memo_arena);
    vkml_device_close(executor->device);
}
