/* Usage: bench-compile_many THREADS
 * What a list of the library's kernels costs, cold and warm. The cache must start empty. */
#include <stdio.h>
#include <stdlib.h>

#include "base/os.h"
#include "compiler/compiler.h"

enum {
    KINDS = 8,
    COUNT = 1000,
};

/* Each kind is a compilation of its own. COLUMNS is a specialization constant. */
static bool list_requests(vkml_arena *arena, bool with_constants, vkml_request *requests,
                          vkml_error *err)
{
    const char *path = vkml_source_locate(
        arena, with_constants ? "vkml/softmax.slang" : "vkml/adam_step.slang", err);
    for (int i = 0; path && i < COUNT; i++) {
        vkml_request *request = &requests[i];
        *request = (vkml_request){.path = path, .entry = with_constants ? "forward" : "update"};
        vkml_setting kind = {"KIND", vkml_format(arena, err, "%d", i % KINDS)};
        vkml_setting softmax[] = {{"T", "float"},
                                  {"COLUMNS", vkml_format(arena, err, "%d", 1 + i)}};
        vkml_setting adam[] = {{"G", "float"}, {"R", "float"}};
        vkml_setting *settings =
            vkml_arena_copy(arena, with_constants ? softmax : adam, sizeof adam, err);
        request->specialize = (vkml_settings){settings, VKML_COUNT(adam), 0};
        if (!kind.value || !softmax[1].value || !settings ||
            !VKML_APPEND(arena, &request->defines, kind, err)) {
            return false;
        }
    }
    return path != NULL;
}

/* Compiles them all in lists of `length`. */
static bool measure(vkml_compiler *compiler, const char *what, const vkml_request *requests,
                    size_t length, vkml_error *err)
{
    static const vkml_kernel *kernels[COUNT];
    vkml_arena arena = {0};
    uint64_t start_ns = vkml_now_ns();
    bool ok = true;
    for (size_t i = 0, failed = 0; ok && i < COUNT; i += length) {
        ok = vkml_compile_many(compiler, requests + i, length, &arena, kernels, &failed, err);
    }
    if (ok) {
        printf("  %-24s %8.1f us a request\n", what,
               (double)(vkml_now_ns() - start_ns) / 1e3 / COUNT);
    }
    vkml_arena_release(&arena);
    return ok;
}

int main(int count, char **arguments)
{
    static vkml_request requests[COUNT];
    static const vkml_events unheard = {0};
    vkml_arena arena = {0};
    vkml_error err;
    vkml_compiler *compiler = vkml_compiler_create(true, &unheard, &err);
    bool ok = compiler != NULL;
    if (ok && count > 1) {
        vkml_compiler_favor_speed(compiler, strtoul(arguments[1], NULL, 10));
    }
    for (int with_constants = 0; ok && with_constants <= 1; with_constants++) {
        printf("%d requests for %d kernels%s\n", COUNT, KINDS,
               with_constants ? ", each with a new value for a constant" : "");
        ok = list_requests(&arena, with_constants, requests, &err) &&
             measure(compiler, "cold, in one list", requests, COUNT, &err) &&
             measure(compiler, "warm, in one list", requests, COUNT, &err) &&
             measure(compiler, "warm, one at a time", requests, 1, &err);
    }
    if (!ok) {
        char text[VKML_ERROR_TEXT_BYTES];
        fprintf(stderr, "%s\n", vkml_error_format(&err, text));
    }
    vkml_compiler_destroy(compiler);
    vkml_arena_release(&arena);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
