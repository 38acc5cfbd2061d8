/* The decoder of cache entries, past the checksum. What it accepts must survive a second trip. */
#include <stdlib.h>
#include <string.h>

#include "compiler/codec.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes)
{
    vkml_arena arena = {0};
    vkml_error err;
    vkml_result result;
    if (vkml_result_decode(&arena, (vkml_bytes){data, size_bytes}, &result, &err)) {
        vkml_text first = {.arena = &arena};
        vkml_text second = {.arena = &arena};
        vkml_result_encode(&result, &first);
        if (!vkml_result_decode(&arena, (vkml_bytes){first.data, first.length}, &result, &err)) {
            abort();
        }
        vkml_result_encode(&result, &second);
        if (first.length != second.length || memcmp(first.data, second.data, first.length) != 0) {
            abort();
        }
    }
    vkml_arena_release(&arena);
    return 0;
}
