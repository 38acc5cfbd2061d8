/* Any text is refused with a place, or is bound to a plan. Every step that names the kernel
 * binding.slang is bound against its real reflection, which the cache serves. */
#include "runtime/job/program.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_PASSES = 20
};

/* Whether the job could run for long by right, read other files, or start new compilations. */
static bool is_costly(const vkml_json *json, unsigned loops)
{
    static const char *const keys[] = {"file", "job", "compile", "specialize"};
    for (size_t i = 0; i < VKML_COUNT(keys); i++) {
        if (vkml_json_get(json, keys[i])) {
            return true;
        }
    }
    const vkml_json *repeat = vkml_json_get(json, "repeat"),
                    *kernel = vkml_json_get(json, "kernel");
    const vkml_json *entry = vkml_json_get(json, "entry");
    bool costly = repeat && (loops > 1 || repeat->kind != VKML_JSON_NUMBER ||
                             repeat->number.real > MOST_PASSES);
    if (kernel && kernel->kind == VKML_JSON_STRING) {
        static const char *entries[] = {"blocks", "scalars", "buffers", "walk"};
        costly |=
            strcmp(kernel->string, "binding.slang") != 0 || !entry ||
            entry->kind != VKML_JSON_STRING ||
            !vkml_strings_contain(&(vkml_strings){entries, VKML_COUNT(entries), 0}, entry->string);
    }
    VKML_JSON_EACH(item, json) {
        costly |= is_costly(item, loops + (repeat != NULL));
    }
    return costly;
}

static vkml_device *device;

static void close_device(void)
{
    vkml_device_close(device);
}

static bool read_and_bind(vkml_arena *arena, const vkml_json *root, vkml_error *err)
{
    vkml_program_options options = {0};
    vkml_strings cases = {0};
    if (vkml_json_get(root, "include") || vkml_json_get(root, "example")) {
        return true;
    }
    const vkml_job *job = vkml_job_read(arena, (vkml_job_source){root, .runs_alone = true}, err);
    if (!job || !vkml_job_list_cases(job, &options.overrides, arena, &cases, err)) {
        return false;
    }
    if (is_costly(root, 0)) {
        return true;
    }
    options.index = cases.count - 1;
    vkml_program *program = vkml_program_bind(device, job, &options, err);
    vkml_program_destroy(program);
    return program != NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes)
{
    vkml_arena arena = {0};
    vkml_error err;
    if (!device && (!(device = vkml_device_create(&(vkml_device_desc){0}, NULL, &err)) ||
                    atexit(close_device))) {
        abort();
    }
    const char *text = vkml_arena_copy(&arena, data, size_bytes, &err);
    const vkml_json *root =
        text ? vkml_json_parse(&arena, text, "testdata/binding/fuzz.json", &err) : NULL;
    if (root && !read_and_bind(&arena, root, &err) && (!err.line || !err.path[0])) {
        abort();
    }
    vkml_arena_release(&arena);
    return 0;
}
