#include "compiler/spirv/tools.h"

#include <spirv-tools/libspirv.h>
#include <string.h>

#include "base/file.h"

#define SYSTEM_LIBRARY "libSPIRV-Tools-shared.so"
#define OLDEST_TRUSTED "2026"

struct vkml_spirv_tools {
    const char *(*version)(void);
    spv_context (*context_create)(spv_target_env);
    void (*context_destroy)(spv_context);
    spv_validator_options (*options_create)(void);
    void (*options_destroy)(spv_validator_options);
    void (*allow_scalar_layout)(spv_validator_options, bool);
    void (*allow_shared_scalar_layout)(spv_validator_options, bool);
    spv_result_t (*validate)(spv_const_context, spv_const_validator_options, spv_const_binary,
                             spv_diagnostic *);
    void (*diagnostic_destroy)(spv_diagnostic);
    spv_result_t (*disassemble)(spv_const_context, const uint32_t *, size_t, uint32_t, spv_text *,
                                spv_diagnostic *);
    void (*text_destroy)(spv_text);
};

static const struct {
    const char *symbol;
    size_t offset_bytes;
} functions[] = {
    {"spvSoftwareVersionString", offsetof(vkml_spirv_tools, version)},
    {"spvContextCreate", offsetof(vkml_spirv_tools, context_create)},
    {"spvContextDestroy", offsetof(vkml_spirv_tools, context_destroy)},
    {"spvValidatorOptionsCreate", offsetof(vkml_spirv_tools, options_create)},
    {"spvValidatorOptionsDestroy", offsetof(vkml_spirv_tools, options_destroy)},
    {"spvValidatorOptionsSetScalarBlockLayout", offsetof(vkml_spirv_tools, allow_scalar_layout)},
    {"spvValidatorOptionsSetWorkgroupScalarBlockLayout",
     offsetof(vkml_spirv_tools, allow_shared_scalar_layout)},
    {"spvValidateWithOptions", offsetof(vkml_spirv_tools, validate)},
    {"spvDiagnosticDestroy", offsetof(vkml_spirv_tools, diagnostic_destroy)},
    {"spvBinaryToText", offsetof(vkml_spirv_tools, disassemble)},
    {"spvTextDestroy", offsetof(vkml_spirv_tools, text_destroy)},
};

const vkml_spirv_tools *vkml_spirv_tools_load(vkml_arena *arena, vkml_error *err)
{
    vkml_arena scratch = {0};
    const char *own = vkml_path_home(&scratch, VKML_SPIRV_TOOLS_IN_HOME, err);
    vkml_library *library =
        vkml_library_open(own && vkml_file_exists(own) ? own : SYSTEM_LIBRARY, "SPIRV-Tools", err);
    vkml_arena_release(&scratch);
    if (!library) {
        return NULL;
    }
    vkml_spirv_tools tools;
    for (size_t i = 0; i < VKML_COUNT(functions); i++) {
        void *function = vkml_library_find(library, functions[i].symbol);
        if (!function) {
            vkml_error_set(err, VKML_ERR_ENVIRONMENT, VKML_NOWHERE,
                           "SPIRV-Tools lacks the function %s", functions[i].symbol);
            return NULL;
        }
        memcpy((char *)&tools + functions[i].offset_bytes, &function, sizeof function);
    }
    return vkml_arena_copy(arena, &tools, sizeof tools, err);
}

const char *vkml_spirv_tools_version(const vkml_spirv_tools *tools)
{
    const char *version = tools->version();
    return version + (*version == 'v');
}

bool vkml_spirv_tools_outdated(const vkml_spirv_tools *tools)
{
    return strverscmp(vkml_spirv_tools_version(tools), OLDEST_TRUSTED) < 0;
}

/* Sets the error, if there is one, and frees the diagnostic. */
static bool conclude(const vkml_spirv_tools *tools, const vkml_kernel *kernel, spv_result_t result,
                     spv_diagnostic diagnostic, vkml_error *err)
{
    if (result != SPV_SUCCESS) {
        const char *text = diagnostic && diagnostic->error ? diagnostic->error : "no reason given";
        size_t length = strlen(text);
        while (length && text[length - 1] == '\n') {
            length--;
        }
        vkml_error_set(err, VKML_ERR_COMPILE, (vkml_loc){.path = kernel->path},
                       "SPIRV-Tools %s rejects the SPIR-V%s%s%s: %.*s",
                       vkml_spirv_tools_version(tools), kernel->entry ? " of '" : "",
                       kernel->entry ? kernel->entry : "", kernel->entry ? "'" : "", (int)length,
                       text);
    }
    tools->diagnostic_destroy(diagnostic);
    return result == SPV_SUCCESS;
}

bool vkml_spirv_validate(const vkml_spirv_tools *tools, const vkml_kernel *kernel,
                         bool scalar_layout, vkml_error *err)
{
    spv_context context = tools->context_create(SPV_ENV_VULKAN_1_3);
    spv_validator_options options = tools->options_create();
    tools->allow_scalar_layout(options, scalar_layout);
    tools->allow_shared_scalar_layout(options, true);
    spv_const_binary_t binary = {kernel->spirv, kernel->spirv_words};
    spv_diagnostic diagnostic = NULL;
    spv_result_t result = tools->validate(context, options, &binary, &diagnostic);
    tools->options_destroy(options);
    tools->context_destroy(context);
    return conclude(tools, kernel, result, diagnostic, err);
}

const char *vkml_spirv_disassemble(const vkml_spirv_tools *tools, const vkml_kernel *kernel,
                                   vkml_arena *arena, vkml_error *err)
{
    spv_context context = tools->context_create(SPV_ENV_VULKAN_1_3);
    spv_text text = NULL;
    spv_diagnostic diagnostic = NULL;
    spv_result_t result = tools->disassemble(context, kernel->spirv, kernel->spirv_words,
                                             SPV_BINARY_TO_TEXT_OPTION_INDENT |
                                                 SPV_BINARY_TO_TEXT_OPTION_FRIENDLY_NAMES,
                                             &text, &diagnostic);
    const char *copy = conclude(tools, kernel, result, diagnostic, err)
                           ? vkml_arena_copy(arena, text->str, text->length, err)
                           : NULL;
    /* Unlike a verdict on the module, this cannot be a warning: there is no text to go on with. */
    if (result != SPV_SUCCESS && vkml_spirv_tools_outdated(tools)) {
        err->status = VKML_ERR_UNSUPPORTED;
        vkml_error_append(err,
                          "\nthis release may be too old to disassemble it; -o still writes it");
    }
    tools->text_destroy(text);
    tools->context_destroy(context);
    return copy;
}
