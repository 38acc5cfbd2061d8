/* `vkml --version`. It loads the libraries, so that it names those that are really in use. */
#include "base/version.h"
#include "cli/commands.h"
#include "cli/common/fields.h"
#include "cli/common/print.h"
#include "cli/worker/worker.h"

static bool add_version(cJSON *result, const char *name, const char *version, vkml_error *err)
{
    return version && (vkml_field_add_text(result, name, version) || vkml_fail_memory(err));
}

static bool find_versions(vkml_task *task, vkml_error *err)
{
    vkml_compiler *compiler = vkml_device_compiler(task->device);
    return add_version(task->result, "Slang", vkml_compiler_slang_version(compiler, err), err) &&
           add_version(task->result, "SPIRV-Tools",
                       vkml_compiler_spirv_tools_version(compiler, err), err);
}

int vkml_version_main(const vkml_options *options, vkml_arena *arena)
{
    vkml_print("vkml %s\n", VKML_VERSION);
    vkml_outcome outcome;
    vkml_work_once(options, find_versions, arena, &outcome);
    VKML_FIELD_EACH(part, outcome.result) {
        vkml_print("%s %s\n", part->string, part->valuestring);
    }
    return outcome.error.status == VKML_OK ? VKML_EXIT_OK : vkml_print_error(&outcome.error);
}
