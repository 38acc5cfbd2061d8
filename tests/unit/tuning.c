#include "runtime/job/syntax/tuning.h"

#include <sys/wait.h>

#include "tests/unit/scratch.h"

#define SETTINGS(...)                                                                              \
    ((vkml_settings){.items = (vkml_setting[]){__VA_ARGS__},                                       \
                     .count = VKML_COUNT(((vkml_setting[]){__VA_ARGS__}))})

static vkml_arena arena;
static vkml_error err;

static const char *chosen(const char *device, vkml_settings point)
{
    vkml_tunings all = {0};
    if (!vkml_tuning_load(&arena, "job.tuning.json", &all, &err)) {
        return err.message;
    }
    VKML_EACH(const vkml_tuning, tuning, &all) {
        if (strcmp(tuning->device, device) == 0 && vkml_settings_equal(&tuning->point, &point)) {
            return tuning->choice.items[0].value;
        }
    }
    return "nothing";
}

static bool choose(const char *device, vkml_settings point, const char *value)
{
    vkml_tuning tuning = {device, point, .choice = SETTINGS({"tile", value}), .seconds = 1e-3};
    return vkml_tuning_store("job.tuning.json", &tuning, &err);
}

static void test_keys(void)
{
    vkml_settings point = SETTINGS({"n", "3"}, {"T", "half"});
    CHECK_STR(chosen("A", point), "nothing");
    CHECK(choose("A", point, "16") && choose("B \"2\"", point, "032") && choose("A", point, "64"));
    CHECK_STR(chosen("A", SETTINGS({"T", "half"}, {"n", "3"})), "64");
    CHECK_STR(chosen("B \"2\"", point), "032");
    CHECK_STR(chosen("A", SETTINGS({"n", "3"})), "nothing");
    CHECK_STR(chosen("C", point), "nothing");
}

static void test_concurrent_tuners(void)
{
    static const char *const names[] = {"0", "1", "2", "3", "4", "5"};
    for (size_t i = 0; i < VKML_COUNT(names); i++) {
        if (fork() == 0) {
            for (size_t j = 0; j < VKML_COUNT(names); j++) {
                choose(names[i], SETTINGS({"n", names[j]}), names[j]);
            }
            _exit(0);
        }
    }
    while (wait(NULL) > 0) {
    }
    for (size_t i = 0; i < VKML_COUNT(names) * VKML_COUNT(names); i++) {
        const char *value = names[i % VKML_COUNT(names)];
        CHECK_STR(chosen(names[i / VKML_COUNT(names)], SETTINGS({"n", value})), value);
    }
}

static void test_later_version(void)
{
    scratch_write("job.tuning.json", "{\"version\": 2}");
    CHECK_CONTAINS(chosen("A", (vkml_settings){0}), "has version 2, and this vkml reads version 1");
    CHECK(!choose("A", (vkml_settings){0}, "1"));
    CHECK_STR(vkml_file_read_text(&arena, "job.tuning.json", &err), "{\"version\": 2}");
}

int main(void)
{
    scratch_enter();
    test_keys();
    test_concurrent_tuners();
    test_later_version();
    scratch_leave();
    vkml_arena_release(&arena);
    return check_status();
}
