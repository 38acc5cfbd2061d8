/* What stands in the cache's keys for the programs that make a kernel. Their contents are too large
 * to read on every run. */
#include <inttypes.h>

#include "base/version.h"
#include "compiler/slang/library.h"
#include "compiler/state.h"

/* By its size and date. */
static void identify_file(vkml_text *text, const char *path)
{
    vkml_file_info file = vkml_file_about(path);
    vkml_text_printf(text, "%" PRIu64 " %" PRIu64 "\n", file.size_bytes, file.modified_ns);
}

bool vkml_toolchain_identify(vkml_digest *identity, vkml_error *err)
{
    vkml_arena scratch = {0};
    vkml_text text = {.arena = &scratch};
    vkml_error missing; /* which only a request for Slang is to hear of */
    const char *slang = vkml_slang_find(&scratch, &missing);
    const char *tools = vkml_path_home(&scratch, VKML_SPIRV_TOOLS_IN_HOME, err);
    if (slang) {
        vkml_text_printf(&text, "%s\n", vkml_path_name(slang));
        identify_file(&text, slang);
    }
    if (tools) { /* its path stands for the home, where the kernel library is too */
        vkml_text_printf(&text, "%s\n", tools);
        identify_file(&text, tools);
    }
    vkml_text_printf(&text, "%s\n", vkml_build_hash);
    bool is_known = tools && vkml_text_finish(&text, err);
    if (is_known) {
        *identity = vkml_digest_of(text.data, text.length);
    }
    vkml_arena_release(&scratch);
    return is_known;
}
