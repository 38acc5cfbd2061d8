/* The front end for plain GLSL: the glslang that comes with Slang, which needs no Slang started. */
#include <stdlib.h>
#include <string.h>

#include "compiler/glsl/glsl.h"
#include "compiler/slang/declarations.h"
#include "compiler/slang/library.h"

typedef void output_function(const void *data, size_t size_bytes, void *context);

/* glslang_CompileRequest_1_2 of Slang's slang-glslang.h, which its releases do not carry. */
typedef struct {
    size_t size_bytes;
    const char *path;
    const void *begin, *end;
    output_function *diagnose;
    void *diagnose_context;
    output_function *output;
    void *output_context;
    int stage;
    unsigned action, optimization_level, debug_level; /* 0 is to compile, and none of either */
    const char *target_name;
    int spirv_major, spirv_minor, spirv_patch;
    const char *entry;
} glslang_request;

typedef int compile_function(glslang_request *request);

/* What Slang compiles as it always has: a file that marks an entry point its way, or one that names
 * its entry point in the request and has no group size for Slang to lose. */
static bool is_for_slang(const vkml_request *request, const char *text)
{
    return vkml_declares_entry_point(text) || (request->entry && !vkml_declares_local_size(text));
}

static bool accepts(vkml_unit *unit)
{
    const vkml_request *request = unit->request;
    if (request->as_slang_test || (!vkml_path_has_extension(request->path, ".comp") &&
                                   !vkml_path_has_extension(request->path, ".glsl"))) {
        return false;
    }
    bool has_version = false;
    vkml_error met_again;
    const char *text = vkml_glsl_expand(unit, &has_version, &met_again);
    return has_version && (!text || !is_for_slang(request, text));
}

static compile_function *load(vkml_arena *arena, vkml_error *err)
{
    const char *path = vkml_slang_find_glslang(arena, err);
    vkml_library *library = path ? vkml_library_open(path, "glslang", err) : NULL;
    void *symbol = library ? vkml_library_find(library, "glslang_compile_1_2") : NULL;
    if (library && !symbol) {
        vkml_error_set(err, VKML_ERR_ENVIRONMENT, VKML_NOWHERE,
                       "'%s' lacks the function glslang_compile_1_2", path);
    }
    return (compile_function *)symbol;
}

static void collect(const void *data, size_t size_bytes, void *text)
{
    vkml_text_append(text, data, size_bytes);
}

/* From "path:line: message", where the path may have colons of its own; or from a message alone. */
static void read_diagnostic(char *text, const char *path, vkml_error *err)
{
    vkml_loc at = {.path = path};
    const char *message = text;
    for (char *colon = strchr(text, ':'); colon && !at.line; colon = strchr(colon + 1, ':')) {
        size_t digits = strspn(colon + 1, "0123456789");
        if (digits && vkml_starts_with(colon + 1 + digits, ": ")) {
            at = (vkml_loc){.path = text, .line = (uint32_t)strtoul(colon + 1, NULL, 10)};
            message = colon + digits + strlen(":: ");
            *colon = '\0';
        }
    }
    message += vkml_starts_with(message, "'' : ") ? strlen("'' : ") : 0;
    message += strspn(message, " ");
    size_t length = strlen(message);
    while (length && message[length - 1] == ' ') {
        length--;
    }
    vkml_error_set(err, VKML_ERR_COMPILE, at, "%.*s", (int)length, message);
}

static bool fail(char *log, const char *path, vkml_error *err)
{
    static const char mark[] = "ERROR: ";
    bool is_first = true;
    vkml_error_set(err, VKML_ERR_COMPILE, (vkml_loc){.path = path}, "glslang failed: %s", log);
    for (char *line = log, *end; *line; line = end) {
        end = line + strcspn(line, "\n");
        if (*end) {
            *end++ = '\0';
        }
        if (!vkml_starts_with(line, mark) || strstr(line, "compilation terminated") ||
            (!is_first && strstr(line, "missing #endif")) || strstr(line, "No code generated")) {
            continue;
        }
        vkml_error next;
        char formatted[VKML_ERROR_TEXT_BYTES];
        read_diagnostic(line + strlen(mark), path, is_first ? err : &next);
        if (!is_first) {
            vkml_error_append(err, "\n%s", vkml_error_format(&next, formatted));
        }
        is_first = false;
    }
    return false;
}

static bool has_slang_options(const vkml_request *request)
{
    bool skips = vkml_strings_contain(&request->flags, VKML_SKIP_VALIDATION_FLAG);
    return request->flags.count > skips || request->scalar_layout || request->column_major ||
           request->fast_math;
}

/* As `glslc --target-env=vulkan1.3` does it: without optimizing, which is left to the driver. */
static bool compile(vkml_unit *unit, vkml_draft *draft, vkml_error *err)
{
    const vkml_request *request = unit->request;
    vkml_text log = {.arena = unit->sources.arena}, code = {.arena = unit->sources.arena};
    bool has_version = false;
    const char *text = vkml_glsl_expand(unit, &has_version, err);
    compile_function *run = text ? load(unit->sources.arena, err) : NULL;
    if (!run) {
        return false;
    }
    int status = run(&(glslang_request){.size_bytes = sizeof(glslang_request),
                                        .path = request->path,
                                        .begin = text,
                                        .end = text + strlen(text),
                                        .diagnose = collect,
                                        .diagnose_context = &log,
                                        .output = collect,
                                        .output_context = &code,
                                        .stage = SL_STAGE_COMPUTE,
                                        .debug_level = request->line_info ? SL_DEBUG_MINIMAL : 0,
                                        .spirv_major = 1,
                                        .spirv_minor = 6});
    if (!vkml_text_finish(&log, err) || !vkml_text_finish(&code, err)) {
        return false;
    }
    /* It still makes code where it has no way to translate something. */
    if (status != 0 || strstr(log.data, "error: ") || strstr(log.data, "Missing functionality")) {
        return fail(log.data, request->path, err);
    }
    if (has_slang_options(request)) {
        draft->kernel.warnings = "warning: layouts, fast math and flags are options of Slang, and "
                                 "do nothing to GLSL\n";
    }
    unit->skip_validation |= vkml_strings_contain(&request->flags, VKML_SKIP_VALIDATION_FLAG);
    return vkml_binary_draft(unit, (vkml_bytes){code.data, code.length}, draft, err);
}

static bool outline(vkml_unit *unit, vkml_outline *found, vkml_error *err)
{
    return VKML_APPEND(unit->sources.arena, &found->entries, "main", err);
}

const vkml_frontend vkml_glsl_frontend = {accepts, compile, outline, .uses_slang = false};
