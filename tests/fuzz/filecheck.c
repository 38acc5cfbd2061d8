/* Any checks against any text give a verdict, with the check's line. A zero byte parts the two. */
#include "runtime/directives/match/match.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes)
{
    vkml_arena arena = {0};
    vkml_error err;
    const char *file = vkml_arena_copy(&arena, data, size_bytes, &err);
    const char *text = strlen(file) < size_bytes ? strchr(file, '\0') + 1 : "type: float\n1\n2\n";
    vkml_listing listing = {.text.arena = &arena};
    vkml_text_append(&listing.text, text, strlen(text));

    vkml_checks checks = {0};
    if (!(vkml_checks_parse(&arena, file, "fuzz.slang", "P", &checks, &err) &&
          vkml_filecheck(&checks, &listing, &(vkml_events){0}, &err)) &&
        ((err.status != VKML_ERR_INPUT && err.status != VKML_ERR_CHECK) || !err.line)) {
        abort();
    }
    vkml_golden golden;
    if (vkml_golden_parse(&arena, file, "fuzz.txt", &golden, &err)) {
        vkml_golden_match_buffers(&golden, &listing, &err);
        vkml_golden_match_exactly(&golden, &listing, &err);
    }
    vkml_arena_release(&arena);
    return 0;
}
