/* The reader of .spv files, with no validator before it: from bytes to a cache entry, and from that
 * to a kernel with other values for its constants. */
#include "compiler/codec.h"
#include "compiler/frontend.h"

static void specialize(vkml_arena *arena, vkml_draft *draft, vkml_error *err)
{
    const vkml_constant *first = draft->kernel.constants.items;
    if (draft->kernel.constants.count) {
        vkml_settings settings = {&(vkml_setting){first->name, "3"}, 1, 0};
        (void)vkml_draft_finish(arena, draft, &settings, err);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes)
{
    static vkml_toolchain toolchain;
    vkml_arena arena = {0};
    vkml_error err;
    vkml_unit unit = {.request = &(vkml_request){.path = "k.spv"},
                      .toolchain = &toolchain,
                      .sources.arena = &arena,
                      .text = {vkml_arena_copy(&arena, data, size_bytes, &err), size_bytes},
                      .skip_validation = true};
    vkml_bytes entry;
    vkml_result result;
    if (unit.text.data && vkml_unit_build(&unit, &entry, &err) &&
        vkml_result_decode(&arena, entry, &result, &err)) {
        specialize(&arena, result.draft, &err);
    }
    vkml_arena_release(&arena);
    return 0;
}
