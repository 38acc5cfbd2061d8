/* The expansion of GLSL's includes. The text is also its own include, "self". */
#include "compiler/glsl/glsl.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes)
{
    static const vkml_events unheard = {0};
    vkml_arena arena = {0};
    vkml_error err;
    vkml_unit unit = {.request = &(vkml_request){.path = "self"},
                      .sources = {.arena = &arena, .events = &unheard},
                      .text = {vkml_arena_copy(&arena, data, size_bytes, &err), size_bytes}};
    vkml_source self = {.path = "self", .found = true, .contents = unit.text};
    bool has_version = false;
    if (unit.text.data && vkml_sources_add(&unit.sources, self, &err)) {
        (void)vkml_glsl_expand(&unit, &has_version, &err);
    }
    vkml_arena_release(&arena);
    return 0;
}
