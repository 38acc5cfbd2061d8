/* Usage: bench-gradcheck_seeds SEEDS FILE [FUNCTION RANGE]...
 * Checks each function with that many seeds, and prints how many passed. In one process Slang
 * starts once, where the command would start it for every seed. */
#include <stdio.h>
#include <stdlib.h>

#include "runtime/tools/gradcheck.h"

static bool count_passes(vkml_device *device, const vkml_request *request, const char *range,
                         uint64_t seeds, vkml_error *err)
{
    unsigned passes = 0;
    for (uint64_t seed = 0; seed < seeds; seed++) {
        vkml_arena arena = {0};
        vkml_gradcheck_options options = {.seed = seed, .ranges = {&range, 1, 1}};
        const char *summary = NULL;
        bool passed = vkml_gradcheck_function(device, request, &options, &arena, &summary, err);
        vkml_arena_release(&arena);
        if (!passed && err->status != VKML_ERR_CHECK) {
            return false;
        }
        passes += passed;
    }
    printf("%u\n", passes);
    return true;
}

int main(int argc, char **argv)
{
    vkml_error err;
    vkml_device *device = vkml_device_create(&(vkml_device_desc){0}, NULL, &err);
    bool ok = device != NULL;
    for (int i = 3; ok && i + 1 < argc; i += 2) {
        vkml_request request = {.path = argv[2], .function = argv[i]};
        ok = count_passes(device, &request, argv[i + 1], strtoull(argv[1], NULL, 10), &err);
    }
    if (!ok) {
        char text[VKML_ERROR_TEXT_BYTES];
        fprintf(stderr, "%s\n", vkml_error_format(&err, text));
    }
    vkml_device_close(device);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
