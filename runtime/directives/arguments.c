/* Reads the arguments of a directive. */
#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "runtime/directives/private.h"

#define ENTRY "computeMain"

typedef enum {
    /* These take the next word. */
    DISPATCH,
    ENTRY_NAME,
    FEATURES,
    CAPABILITIES,
    PROFILE,
    LANGUAGE,
    EARLY_FLAG,
    LATE_FLAG,
    UNUSED_VALUE,
    /* These take none. */
    EARLY_FLAGS,
    COMPUTE,
    OTHER_PIPELINE,
    TYPED_OUTPUT,
    DIRECT_SPIRV,
    VIA_GLSL,
    ALLOW_GLSL,
    SKIP_VALIDATION,
    ANY_ENTRY,
    COMPILE_ONLY,
    UNUSED,
} meaning;

typedef struct {
    const char *name;
    meaning means;
} option;

static const option options[] = {
    {"-compute-dispatch", DISPATCH},
    {"-entry", ENTRY_NAME},
    {"-render-feature", FEATURES},
    {"-render-features", FEATURES},
    {"-capability", CAPABILITIES},
    {"-capabilities", CAPABILITIES},
    {"-profile", PROFILE},
    {"-source-language", LANGUAGE},
    {"-Xslang", EARLY_FLAG},
    {"-Xslang...", EARLY_FLAGS},
    {"-xslang", LATE_FLAG},
    {"-compile-arg", LATE_FLAG},
    {"-compute", COMPUTE},
    {"-graphics", OTHER_PIPELINE},
    {"-gcompute", OTHER_PIPELINE},
    {"-rt", OTHER_PIPELINE},
    {"-mesh", OTHER_PIPELINE},
    {"-task", OTHER_PIPELINE},
    {"-output-using-type", TYPED_OUTPUT},
    {"-emit-spirv-directly", DIRECT_SPIRV},
    {"-emit-spirv-via-glsl", VIA_GLSL},
    {"-allow-glsl", ALLOW_GLSL},
    {"-glsl", ALLOW_GLSL},
    {"-skip-spirv-validation", SKIP_VALIDATION},
    {"-no-default-entry-point", ANY_ENTRY},
    {"-compile-only", COMPILE_ONLY},
    {"-only-startup", COMPILE_ONLY},
    {"-nvapi-slot", UNUSED_VALUE},
    {"-o", UNUSED_VALUE},
    {"-vk", UNUSED},
    {"-vulkan", UNUSED},
    {"-slang", UNUSED},
    {"-hlsl", UNUSED},
    {"-wgsl", UNUSED},
    {"-ptx", UNUSED},
    {"-g0", UNUSED},
    {"-shaderobj", UNUSED},
    {"-use-dxbc", UNUSED},
    {"-performance-profile", UNUSED},
    {"-enable-debug-layers", UNUSED},
    {"-dx12-experimental", UNUSED},
    {"-show-adapter-info", UNUSED},
    {"-cache-rhi-device", UNUSED},
};

typedef struct {
    vkml_arena *arena;
    const vkml_events *events;
    vkml_loc at;
    const vkml_strings *words;
    size_t next;
    vkml_test_settings *settings;
    vkml_strings late_flags; /* which follow those of -Xslang, wherever they stand */
} parser;

const char *vkml_suite_folder(vkml_arena *arena, const char *path, vkml_error *err)
{
    const char *given = vkml_path_beside(arena, path, ".", err);
    char folder[PATH_MAX];
    if (!given || !realpath(given, folder)) {
        return given ? "" : NULL;
    }
    const char *full = vkml_format(arena, err, "%s/", folder);
    const char *from_suite = full ? "" : NULL;
    for (const char *at = full; at && (at = strstr(at, "/tests/")); at++) {
        from_suite = at + 1;
    }
    return from_suite;
}

/* Finds the module that `-r` names. One that a COMPILE line would write is taken from its source,
 * so that nothing is written and nothing is stale. */
static const char *locate_module(vkml_arena *arena, const vkml_test_file *file, const char *module,
                                 vkml_error *err)
{
    VKML_EACH(const vkml_setting, compiled, &file->modules) {
        module = strcmp(compiled->name, module) == 0 ? compiled->value : module;
    }
    const char *folder = vkml_suite_folder(arena, file->path, err);
    if (!folder) {
        return NULL;
    }
    vkml_text upward = {.arena = arena};
    if (!vkml_skip_prefix(&module, folder) && *module != '/') {
        for (; *folder; folder++) {
            vkml_text_printf(&upward, "%s", *folder == '/' ? "../" : "");
        }
    }
    vkml_text_printf(&upward, "%s", module);
    const char *relative = vkml_text_finish(&upward, err);
    const char *path = relative ? vkml_path_beside(arena, file->path, relative, err) : NULL;
    /* $dirname gives a path from the working folder. */
    return path && !vkml_file_exists(path) && vkml_file_exists(module) ? module : path;
}

static bool add_each(const parser *p, const char *value, vkml_strings *list, vkml_error *err)
{
    while (*value) {
        size_t length = strcspn(value, ",");
        const char *item = vkml_arena_copy(p->arena, value, length, err);
        if (!item || (length && !VKML_APPEND(p->arena, list, item, err))) {
            return false;
        }
        value += length + (value[length] == ',');
    }
    return true;
}

static bool read_groups(const parser *p, const char *value, vkml_error *err)
{
    const char *at = value;
    for (size_t axis = 0; axis < 3; axis++) {
        char *end = NULL;
        uint64_t count = isdigit((unsigned char)*at) ? strtoull(at, &end, 10) : 0;
        if (count == 0 || count > UINT32_MAX || *end != (axis < 2 ? ',' : '\0')) {
            return vkml_fail(
                err, VKML_ERR_INPUT, p->at,
                "-compute-dispatch takes three counts from 1 up, as in 4,1,1, not '%s'", value);
        }
        p->settings->groups[axis] = count;
        at = end + 1;
    }
    return true;
}

static bool apply_value(parser *p, meaning means, const char *value, vkml_error *err)
{
    vkml_request *request = &p->settings->request;
    switch (means) {
    case DISPATCH:
        return read_groups(p, value, err);
    case ENTRY_NAME:
        if (strcmp(value, ENTRY) != 0) {
            vkml_emit(p->events, VKML_EVENT_WARNING,
                      "%s:%u: warning: '-entry %s' is ignored; a test always runs " ENTRY,
                      p->at.path, p->at.line, value);
        }
        return true;
    case FEATURES:
        return add_each(p, value, &p->settings->features, err);
    case CAPABILITIES:
        return add_each(p, value, &request->capabilities, err);
    case PROFILE:
        request->profile = value;
        return true;
    case LANGUAGE:
        request->allow_glsl |= strcmp(value, "glsl") == 0;
        return true;
    case EARLY_FLAG:
        return VKML_APPEND(p->arena, &request->flags, value, err);
    case LATE_FLAG:
        return VKML_APPEND(p->arena, &p->late_flags, value, err);
    default:
        return true;
    }
}

static void apply_switch(vkml_test_settings *settings, meaning means)
{
    vkml_request *request = &settings->request;
    if (means == COMPUTE || means == OTHER_PIPELINE) {
        settings->compute = means == COMPUTE;
    }
    if (means == VIA_GLSL || means == DIRECT_SPIRV) {
        request->via_glsl = means == VIA_GLSL;
    }
    if (means == ANY_ENTRY) {
        request->entry = NULL;
    }
    settings->typed_output |= means == TYPED_OUTPUT;
    settings->compile_only |= means == COMPILE_ONLY;
    request->allow_glsl |= means == ALLOW_GLSL;
    request->skip_validation |= means == SKIP_VALIDATION;
}

static const option *find_option(const parser *p, const char *word, vkml_error *err)
{
    vkml_suggestion suggestion = {.wrong = word};
    for (size_t i = 0; i < VKML_COUNT(options); i++) {
        if (strcmp(options[i].name, word) == 0) {
            return &options[i];
        }
    }
    for (size_t i = 0; i < VKML_COUNT(options); i++) {
        vkml_suggestion_offer(&suggestion, options[i].name);
    }
    vkml_error_set(err, VKML_ERR_INPUT, p->at, "unknown option '%s'", word);
    vkml_suggestion_append(&suggestion, err);
    if (!suggestion.nearest && *word == '-') {
        vkml_error_append(err, "; the compiler's options go after -xslang");
    }
    return NULL;
}

static bool read_option(parser *p, vkml_error *err)
{
    const option *o = find_option(p, p->words->items[p->next++], err);
    if (!o) {
        return false;
    }
    if (o->means <= UNUSED_VALUE) {
        return p->next < p->words->count
                   ? apply_value(p, o->means, p->words->items[p->next++], err)
                   : vkml_fail(err, VKML_ERR_INPUT, p->at, "%s needs a value", o->name);
    }
    while (o->means == EARLY_FLAGS && p->next < p->words->count) {
        const char *word = p->words->items[p->next++];
        if (strcmp(word, "-X.") == 0) {
            break;
        }
        if (!apply_value(p, EARLY_FLAG, word, err)) {
            return false;
        }
    }
    apply_switch(p->settings, o->means);
    return true;
}

static bool read_options(parser *p, const vkml_strings *words, vkml_error *err)
{
    p->words = words;
    for (p->next = 0; p->next < words->count;) {
        if (!read_option(p, err)) {
            return false;
        }
    }
    return true;
}

bool vkml_test_settings_parse(vkml_arena *arena, const vkml_test_file *file,
                              const vkml_directive *test, const vkml_events *events,
                              vkml_test_settings *settings, vkml_error *err)
{
    *settings = (vkml_test_settings){
        .request = {.path = file->path, .text = file->text, .entry = ENTRY, .as_slang_test = true},
        .groups = {1, 1, 1},
    };
    parser p = {.arena = arena,
                .events = events,
                .at = {.path = file->path, .line = test->line},
                .settings = settings};
    if (!read_options(&p, &test->arguments, err) || !read_options(&p, &test->implied, err)) {
        return false;
    }
    vkml_strings *flags = &settings->request.flags;
    for (size_t i = 0; i < p.late_flags.count; i++) {
        if (!VKML_APPEND(arena, flags, p.late_flags.items[i], err)) {
            return false;
        }
    }
    for (size_t i = 1; i < flags->count; i++) {
        if (strcmp(flags->items[i - 1], "-r") == 0) {
            flags->items[i] = locate_module(arena, file, flags->items[i], err);
            if (!flags->items[i]) {
                return false;
            }
        }
    }
    return true;
}
