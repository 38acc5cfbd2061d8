/* Reads a file's directives, and picks those that compare buffers on Vulkan. */
#include <ctype.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "runtime/directives/directives.h"
#include "runtime/directives/private.h"

/* The commands that compare buffers, and the arguments that each one adds. */
static const struct {
    const char *name, *arguments;
} commands[] = {
    {"COMPARE_COMPUTE", "-slang -compute"},
    {"COMPARE_COMPUTE_EX", ""},
    {"COMPARE_RENDER_COMPUTE", "-slang -gcompute"},
    {"HLSL_COMPUTE", "--hlsl-rewrite -compute"},
};

/* Lists of words, each between spaces. */
static const char vulkan_options[] = " -vk -vulkan ";
static const char other_api_options[] =
    " -dx11 -d3d11 -dx12 -d3d12 -mtl -metal -wgpu -webgpu -cuda -cpu -llvm ";
static const char language_options[] = " -slang -hlsl -glsl -wgsl -ptx ";
static const char known_categories[] =
    " full quick smoke render compute vulkan unit-test cuda optix wave wave-mask wave-active"
    " compatibility-issue shared-library compile-target unix 64-bit glslang ";

/* Any sub-test, whatever its command or API. */
typedef struct {
    vkml_directive test;
    bool compares_buffers;
} directive;

typedef struct {
    vkml_arena *arena;
    vkml_test_file *file;
    vkml_loc at;
    VKML_LIST(directive) directives;
    const char *disabled; /* why TEST_CATEGORY disables all later tests; or NULL */
    bool ignored;
} reader;

static bool is_among(const char *word, const char *words)
{
    for (const char *at = *word ? strstr(words, word) : NULL; at; at = strstr(at + 1, word)) {
        if (at > words && at[-1] == ' ' && at[strlen(word)] == ' ') {
            return true;
        }
    }
    return false;
}

static bool has_any(const vkml_strings *arguments, const char *options)
{
    for (size_t i = 0; i < arguments->count; i++) {
        if (is_among(arguments->items[i], options)) {
            return true;
        }
    }
    return false;
}

static bool malformed(const reader *r, const char *lack, vkml_error *err)
{
    return vkml_fail(err, VKML_ERR_INPUT, r->at,
                     "this directive lacks %s; the form is "
                     "//TEST(categories):COMMAND(keys):arguments",
                     lack);
}

/* Reads "(a, b)", if that is next. */
static bool read_items(const reader *r, const char **at, vkml_strings *items, vkml_error *err)
{
    for (bool more = **at == '('; more; more = *(*at)++ == ',') {
        *at += items->count == 0 && **at == '(';
        size_t length = strcspn(*at, ",)");
        if (!(*at)[length]) {
            return malformed(r, "a ')'", err);
        }
        const char *item = vkml_trim(r->arena, *at, length, err);
        if (!item || !VKML_APPEND(r->arena, items, item, err)) {
            return false;
        }
        *at += length;
    }
    return true;
}

static bool read_categories(const reader *r, const char **at, const char **disabled,
                            vkml_error *err)
{
    vkml_strings categories = {0};
    if (!read_items(r, at, &categories, err)) {
        return false;
    }
    for (size_t i = 0; i < categories.count; i++) {
        const char *category = categories.items[i];
        if (*category && !*disabled && !is_among(category, known_categories)) {
            *disabled = vkml_format(r->arena, err, "its category '%s' is not known here", category);
            return *disabled != NULL;
        }
    }
    return true;
}

static bool read_keys(const reader *r, const char **at, directive *d, vkml_error *err)
{
    vkml_strings keys = {0};
    if (!read_items(r, at, &keys, err)) {
        return false;
    }
    for (size_t i = 0; i < keys.count && d->compares_buffers; i++) {
        const char *value = keys.items[i];
        const char **prefix = vkml_skip_prefix(&value, "filecheck-buffer") ? &d->test.buffer_prefix
                              : vkml_skip_prefix(&value, "filecheck")      ? &d->test.console_prefix
                                                                           : NULL;
        value = vkml_skip_blanks(value);
        if (prefix && *value == '=') {
            *prefix = vkml_skip_blanks(value + 1);
        } else if (*keys.items[i] &&
                   !vkml_test_file_warn(r->arena, r->file, r->at.line, err,
                                        "'%s' has no effect; the keys are filecheck-buffer=PREFIX "
                                        "and filecheck=PREFIX",
                                        keys.items[i])) {
            return false;
        }
    }
    return true;
}

static void append_folder(vkml_text *text, const char *path)
{
    size_t length = (size_t)(vkml_path_name(path) - path);
    vkml_text_append(text, length ? path : ".", length > 1 ? length - 1 : 1);
}

static bool read_arguments(const reader *r, const char *at, vkml_strings *arguments,
                           vkml_error *err)
{
    while (*(at = vkml_skip_blanks(at))) {
        vkml_text text = {.arena = r->arena};
        for (bool quoted = false; *at && (quoted || !isblank((unsigned char)*at));) {
            if (vkml_skip_prefix(&at, "$dirname")) {
                append_folder(&text, r->file->path);
            } else {
                quoted ^= *at == '"';
                vkml_text_append(&text, at++, 1);
            }
        }
        const char *argument = vkml_text_finish(&text, err);
        if (!argument || !VKML_APPEND(r->arena, arguments, argument, err)) {
            return false;
        }
    }
    return true;
}

static bool note_module(const reader *r, const vkml_strings *arguments, vkml_error *err)
{
    vkml_setting module = {0};
    for (size_t i = 0; i < arguments->count; i++) {
        if (i > 0 && strcmp(arguments->items[i - 1], "-o") == 0) {
            module.name = arguments->items[i];
        } else if (!module.value && vkml_path_has_extension(arguments->items[i], ".slang")) {
            module.value = arguments->items[i];
        }
    }
    return !module.name || !module.value || VKML_APPEND(r->arena, &r->file->modules, module, err);
}

/* The arguments that a command adds, or NULL if it compares no buffers. */
static const char *added_arguments(const char *command, vkml_suggestion *suggestion)
{
    for (size_t i = 0; i < VKML_COUNT(commands); i++) {
        if (strcmp(command, commands[i].name) == 0) {
            return commands[i].arguments;
        }
        vkml_suggestion_offer(suggestion, commands[i].name);
    }
    return NULL;
}

static bool read_test(reader *r, const char *at, const char *disabled, vkml_error *err)
{
    directive d = {.test = {.line = r->at.line, .disabled = disabled ? disabled : r->disabled}};
    if (!read_categories(r, &at, &d.test.disabled, err)) {
        return false;
    }
    if (!vkml_skip_prefix(&at, ":")) {
        return malformed(r, "a ':' before its command", err);
    }
    size_t length = strcspn(at, "(:");
    const char *command = vkml_arena_copy(r->arena, at, length, err);
    if (!command) {
        return false;
    }
    at += length;
    vkml_suggestion suggestion = {.wrong = command};
    const char *added = added_arguments(command, &suggestion);
    d.compares_buffers = added != NULL;
    if (!read_keys(r, &at, &d, err)) {
        return false;
    }
    if (!vkml_skip_prefix(&at, ":")) {
        return malformed(r, "a ':' after its command", err);
    }
    if (!read_arguments(r, at, &d.test.arguments, err) ||
        !read_arguments(r, added ? added : "", &d.test.implied, err) ||
        !VKML_APPEND(r->arena, &r->directives, d, err)) {
        return false;
    }
    if (!added && !disabled && suggestion.nearest) {
        return vkml_test_file_warn(r->arena, r->file, r->at.line, err,
                                   "the command '%s' runs nothing; did you mean '%s'?", command,
                                   suggestion.nearest);
    }
    return disabled || strcmp(command, "COMPILE") != 0 || note_module(r, &d.test.arguments, err);
}

/* Moves past `word`, if a directive could go on from there. */
static bool skip_keyword(const char **at, const char *word)
{
    const char *end = *at;
    bool found = vkml_skip_prefix(&end, word) && (*end == '(' || *end == ':' || !*end);
    *at = found ? end : *at;
    return found;
}

static bool read_line(reader *r, const char *line, vkml_error *err)
{
    const char *at = vkml_comment_text(line);
    if (!at) {
        return true;
    }
    const char *disabled = vkml_skip_prefix(&at, "DISABLE_") ? "it is disabled" : NULL;
    if (skip_keyword(&at, "TEST") || skip_keyword(&at, "DIAGNOSTIC_TEST")) {
        return read_test(r, at, disabled, err);
    }
    if (disabled) {
        return true;
    }
    if (skip_keyword(&at, "TEST_CATEGORY")) {
        return read_categories(r, &at, &r->disabled, err);
    }
    r->ignored |= skip_keyword(&at, "TEST_IGNORE_FILE");
    return vkml_typos_in_comment(r->arena, r->file, line, r->at.line, err);
}

static bool add_test(const reader *r, vkml_directive test, size_t number, const char *suffix,
                     vkml_error *err)
{
    test.number = (uint32_t)number;
    test.name = vkml_format(r->arena, err, "%zu%s", number, suffix);
    return test.name && VKML_APPEND(r->arena, &r->file->tests, test, err);
}

static bool names_only_language(const vkml_directive *test)
{
    return !has_any(&test->arguments, other_api_options) &&
           (has_any(&test->arguments, language_options) ||
            has_any(&test->implied, language_options));
}

static bool choose_tests(const reader *r, vkml_error *err)
{
    bool names_vulkan = false;
    for (size_t i = 0; i < r->directives.count; i++) {
        const directive *d = &r->directives.items[i];
        if (has_any(&d->test.arguments, vulkan_options)) {
            names_vulkan = true;
            if (d->compares_buffers && !add_test(r, d->test, i, "", err)) {
                return false;
            }
        }
    }
    size_t number = r->directives.count;
    VKML_EACH(const directive, d, &r->directives) {
        bool copied = !names_vulkan && d->compares_buffers && names_only_language(&d->test);
        if (copied && !add_test(r, d->test, number++, " syn", err)) {
            return false;
        }
    }
    return true;
}

const vkml_test_file *vkml_test_file_parse(vkml_arena *arena, const char *text, const char *path,
                                           vkml_error *err)
{
    reader r = {.arena = arena, .file = VKML_NEW(arena, vkml_test_file, 1, err), .at.path = path};
    vkml_strings lines = {0};
    if (!r.file || !vkml_split_lines(arena, text, &lines, err)) {
        return NULL;
    }
    const vkml_test_file empty = {.path = path, .text = text};
    *r.file = empty;
    for (size_t i = 0; i < lines.count && !r.ignored; i++) {
        r.at.line = (uint32_t)i + 1;
        /* In a shader that has nothing to do with this format, "// TEST: odd sizes" is prose. */
        if (!read_line(&r, lines.items[i], err) &&
            (err->status != VKML_ERR_INPUT || strstr(text, "COMPARE_COMP"))) {
            return NULL;
        }
    }
    if (r.ignored) {
        *r.file = empty;
        return r.file;
    }
    bool read = choose_tests(&r, err) &&
                (!r.file->tests.count || vkml_typos_in_checks(arena, r.file, &lines, err));
    return read ? r.file : NULL;
}

const vkml_test_file *vkml_test_file_load(vkml_arena *arena, const char *path, vkml_error *err)
{
    const char *text = vkml_file_read_text(arena, path, err);
    return text ? vkml_test_file_parse(arena, text, path, err) : NULL;
}
