/* Any text either parses or is refused as the user's mistake, with its place. */
#include "base/json.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes)
{
    vkml_arena arena = {0};
    vkml_error err;
    const char *text = vkml_arena_copy(&arena, data, size_bytes, &err);
    if (text && !vkml_json_parse(&arena, text, "fuzz.json", &err) &&
        (err.status != VKML_ERR_INPUT || !err.line || !err.column)) {
        abort();
    }
    vkml_arena_release(&arena);
    return 0;
}
