#include "compiler/slang/session.h"

#include <ctype.h>
#include <string.h>

#include "compiler/diagnostics.h"

typedef VKML_LIST(sl_option) option_list;

/* Flags with which slangc would write files, print, load libraries or do other work. */
static const char *const refused_flags[] = {
    "-o",
    "-depfile",
    "-reflection-json",
    "-doc",
    "-dump-*",
    "-save-*",
    "-load-*",
    "*-repro*",
    "-*-path",
    "-compile-core-module",
    "-h",
    "-help*",
    "--help",
    "-v",
    "-version",
    "-target",
    "-entry",
    "-stage",
    "-specialize",
    "-pass-through",
    "-file-system",
    "-get-*",
    "-E",
    "-output-*",
    "-spirv-core-grammar",
    "-coverage-*-output",
};

bool vkml_session_check(vkml_session *session, bool succeeded, vkml_error *err)
{
    sl_blob *said = session->said;
    session->said = NULL;
    const char *text = said ? vkml_arena_copy(session->arena, said->methods->data(said),
                                              said->methods->size(said), err)
                            : "";
    vkml_slang_release(said);
    if (!text) {
        return false;
    }
    if (session->files->error.status != VKML_OK) {
        *err = session->files->error;
        return false;
    }
    if (!succeeded) {
        vkml_diagnostics_fail(text, session->request->path, err);
        return false;
    }
    vkml_text_append(&session->log, text, strlen(text));
    return true;
}

bool vkml_session_take(vkml_session *session, sl_result result, const void *object, vkml_error *err)
{
    void *made = NULL;
    memcpy(&made, object, sizeof made);
    bool owned = vkml_arena_defer(session->arena, vkml_slang_release, made, err);
    return vkml_session_check(session, result >= 0 && made, err) && owned;
}

sl_component *vkml_session_load(vkml_session *session, const char *name, const char *path,
                                vkml_bytes contents, vkml_error *err)
{
    sl_blob *blob = vkml_slang_files_blob(session->files, contents);
    if (!vkml_session_take(session, SL_OK, &blob, err)) {
        return NULL;
    }
    const sl_session_methods *methods = session->handle->methods;
    sl_component *module = (vkml_path_has_extension(path, ".slang-module") ? methods->load_binary
                                                                           : methods->load_source)(
        session->handle, name, path, blob, &session->said);
    return vkml_session_check(session, module != NULL, err) ? module : NULL;
}

sl_type *vkml_session_find_type(vkml_session *session, const char *name, vkml_error *err)
{
    sl_program *program = session->module->methods->layout(session->module, 0, &session->said);
    if (!vkml_session_check(session, program != NULL, err)) {
        return NULL;
    }
    sl_type *type = session->api->program_find_type(program, name);
    if (!type) {
        vkml_error_set(err, VKML_ERR_INPUT, vkml_session_loc(session), "there is no type '%s'",
                       name);
    }
    return type;
}

static bool is_refused(const char *flag)
{
    bool names_things = vkml_starts_with(flag, "-D") || vkml_starts_with(flag, "-I");
    for (size_t i = 0; *flag == '-' && !names_things && i < VKML_COUNT(refused_flags); i++) {
        if (vkml_glob_matches(refused_flags[i], flag)) {
            return true;
        }
    }
    return false;
}

/* Parts the flags that Slang is to parse from the files of `-r`, which it would read unseen. */
static bool sort_flags(const vkml_session *session, vkml_strings *flags, vkml_strings *references,
                       vkml_error *err)
{
    const vkml_strings *given = &session->request->flags;
    /* Flags such as -profile count only beside a target. Slang's runner names none. */
    if (given->count && !session->request->as_slang_test &&
        (!VKML_APPEND(session->arena, flags, "-target", err) ||
         !VKML_APPEND(session->arena, flags, "spirv", err))) {
        return false;
    }
    for (size_t i = 0; i < given->count; i++) {
        const char *flag = given->items[i];
        bool sorted = true;
        if (strcmp(flag, "-r") == 0 && i + 1 < given->count) {
            i++;
            sorted = VKML_APPEND(session->arena, references, given->items[i], err);
        } else if (!is_refused(flag)) {
            sorted = VKML_APPEND(session->arena, flags, flag, err);
        } else if (!session->request->as_slang_test) {
            sorted = vkml_fail(err, VKML_ERR_INPUT, VKML_NOWHERE,
                               "the flag '%s' is refused: flags may only change how the kernel "
                               "is compiled",
                               flag);
        }
        if (!sorted) {
            return false;
        }
    }
    return true;
}

/* The call that turns flags into options keeps its complaints to itself; this one tells them. */
static bool check_flags(const vkml_session *session, const vkml_strings *flags, vkml_error *err)
{
    const sl_api *api = session->api;
    sl_command_line *line = api->command_line_create(session->global);
    bool good = api->command_line_parse(line, flags->items, (int)flags->count) >= 0;
    if (!good) {
        vkml_error said;
        vkml_diagnostics_fail(api->command_line_diagnostics(line), NULL, &said);
        vkml_error_set(err, VKML_ERR_INPUT, VKML_NOWHERE, "Slang rejects the flags: %.*s",
                       (int)strcspn(said.message, "\n"), said.message);
    }
    vkml_slang_release(line);
    return good;
}

static bool take_options(vkml_session *session, const sl_option *parsed, uint32_t count,
                         option_list *options, vkml_error *err)
{
    for (const sl_option *option = parsed; count--; option++) {
        session->skip_validation |=
            option->name == SL_OPTION_SKIP_VALIDATION && option->value.number;
        /* When Slang merges options it damages the first shift of each kind. The last one counts.
         */
        bool is_shift =
            option->name == SL_OPTION_BIND_SHIFT || option->name == SL_OPTION_BIND_SHIFT_ALL;
        if (!VKML_APPEND(session->arena, options, *option, err) ||
            (is_shift && !VKML_APPEND(session->arena, options, *option, err))) {
            return false;
        }
    }
    return true;
}

static bool parse_flags(vkml_session *session, const vkml_strings *flags, option_list *options,
                        sl_target_desc *target, vkml_error *err)
{
    if (flags->count == 0) {
        return true;
    }
    if (!session->request->as_slang_test && !check_flags(session, flags, err)) {
        return false;
    }
    sl_global *global = session->global;
    sl_session_desc parsed = {.size_bytes = sizeof parsed};
    sl_object *storage = NULL;
    sl_result result =
        global->methods->parse_flags(global, (int)flags->count, flags->items, &parsed, &storage);
    if (!vkml_session_take(session, result, &storage, err)) {
        return false;
    }
    if (parsed.target_count && !session->request->as_slang_test) {
        target->profile = parsed.targets->profile;
        target->options = parsed.targets->options;
        target->option_count = parsed.targets->option_count;
    }
    return take_options(session, parsed.options, parsed.option_count, options, err);
}

static bool add_options(const vkml_session *session, option_list *options, vkml_error *err)
{
    const vkml_request *request = session->request;
    const struct {
        bool wanted;
        int32_t name, number;
    } rows[] = {
        {true, SL_OPTION_DIAGNOSTIC_COLOR, SL_COLOR_NEVER},
        {request->allow_glsl, SL_OPTION_ALLOW_GLSL, 1},
        {request->line_info, SL_OPTION_DEBUG_INFORMATION, SL_DEBUG_MINIMAL},
        {request->via_glsl, SL_OPTION_SPIRV_VIA_GLSL, 1},
        {request->as_slang_test && !request->via_glsl, SL_OPTION_SPIRV_DIRECTLY, 1},
    };
    for (size_t i = 0; i < VKML_COUNT(rows); i++) {
        sl_option option = {rows[i].name, {.kind = SL_VALUE_INT, .number = rows[i].number}};
        if (rows[i].wanted && !VKML_APPEND(session->arena, options, option, err)) {
            return false;
        }
    }
    VKML_EACH(const char *const, name, &request->capabilities) {
        sl_option option = {SL_OPTION_CAPABILITY, {.kind = SL_VALUE_STRING, .text = *name}};
        if (!VKML_APPEND(session->arena, options, option, err)) {
            return false;
        }
    }
    return true;
}

static bool describe_macros(const vkml_session *session, sl_session_desc *desc, vkml_error *err)
{
    const vkml_request *request = session->request;
    sl_macro *macros = VKML_NEW(session->arena, sl_macro, request->defines.count + 2, err);
    if (!macros) {
        return false;
    }
    if (request->as_slang_test) {
        macros[desc->macro_count++] = (sl_macro){"__SLANG__", "1"};
        macros[desc->macro_count++] = (sl_macro){"__HLSL__", "1"};
    }
    VKML_EACH(const vkml_setting, define, &request->defines) {
        macros[desc->macro_count++] = (sl_macro){define->name, define->value ? define->value : ""};
    }
    desc->macros = macros;
    return true;
}

static bool describe_files(const vkml_session *session, sl_session_desc *desc, vkml_error *err)
{
    const vkml_strings *include = &session->request->include;
    const char *library = vkml_path_home(session->arena, "kernels", err);
    const char **paths = VKML_NEW(session->arena, const char *, include->count + 1, err);
    if (!library || !paths) {
        return false;
    }
    VKML_EACH(const char *const, folder, include) {
        paths[desc->search_path_count++] = *folder;
    }
    paths[desc->search_path_count++] = library;
    desc->search_paths = paths;
    vkml_slang_files_init(session->files, session->api, session->sources, library);
    desc->files = &session->files->object;
    return true;
}

static bool create(vkml_session *session, const vkml_strings *flags, vkml_error *err)
{
    const vkml_request *request = session->request;
    sl_global *global = session->global;
    sl_target_desc target = {
        .size_bytes = sizeof target,
        .format = SL_TARGET_SPIRV,
        .profile = request->profile ? global->methods->find_profile(global, request->profile) : 0,
        .flags = request->via_glsl ? 0 : SL_TARGET_FLAG_SPIRV_DIRECTLY,
        .float_mode = request->fast_math ? SL_FLOAT_MODE_FAST : 0,
        .scalar_layout = request->scalar_layout,
    };
    sl_session_desc desc = {
        .size_bytes = sizeof desc,
        .targets = &target,
        .target_count = 1,
        .matrix_layout = request->column_major ? SL_COLUMN_MAJOR : SL_ROW_MAJOR,
    };
    option_list options = {0};
    if (!describe_files(session, &desc, err) || !describe_macros(session, &desc, err) ||
        !parse_flags(session, flags, &options, &target, err) ||
        !add_options(session, &options, err)) {
        return false;
    }
    desc.options = options.items;
    desc.option_count = (uint32_t)options.count;
    sl_result result = global->methods->create_session(global, &desc, &session->handle);
    return vkml_session_take(session, result, &session->handle, err);
}

/* The file's name without its extension, as an identifier. */
static const char *module_name(vkml_arena *arena, const char *path, vkml_error *err)
{
    const char *file = vkml_path_name(path);
    const char *dot = strrchr(file, '.');
    char *name =
        vkml_arena_copy(arena, file, dot > file ? (size_t)(dot - file) : strlen(file), err);
    for (char *c = name; c && *c; c++) {
        if (!isalnum((unsigned char)*c)) {
            *c = '_';
        }
    }
    return name;
}

static bool load_reference(vkml_session *session, const char *path, vkml_error *err)
{
    vkml_source source;
    const char *name = module_name(session->arena, path, err);
    if (!name || !vkml_sources_read(session->sources, path, &source, err)) {
        return false;
    }
    sl_component *module = vkml_session_load(session, name, path, source.contents, err);
    return module && VKML_APPEND(session->arena, &session->references, module, err);
}

static bool load_main(vkml_session *session, vkml_bytes text, vkml_error *err)
{
    const char *path = session->request->path;
    /* SlangPy names a module as its file, which lets the module's own imports import it back. */
    const char *name = session->request->as_slang_test ? "main"
                       : session->request->function    ? vkml_path_name(path)
                                                       : module_name(session->arena, path, err);
    session->module = name ? vkml_session_load(session, name, path, text, err) : NULL;
    session->warnings = session->module ? vkml_text_finish(&session->log, err) : NULL;
    session->log = (vkml_text){.arena = session->arena};
    return session->warnings != NULL;
}

static bool open_with(vkml_session *session, vkml_unit *unit, bool with_glsl, vkml_error *err)
{
    vkml_slang *slang = unit->slang->loaded;
    if (!vkml_slang_start(slang, with_glsl, err)) {
        return false;
    }
    bool overlaps = unit->shares_slang && slang->generates_in_parallel;
    *session = (vkml_session){.api = &slang->api,
                              .global = slang->global,
                              .shared_lock = overlaps ? &unit->slang->lock : NULL,
                              .files = unit->toolchain->files,
                              .request = unit->request,
                              .sources = &unit->sources,
                              .arena = unit->sources.arena,
                              .log.arena = unit->sources.arena};
    vkml_strings flags = {0};
    vkml_strings references = {0};
    if (!sort_flags(session, &flags, &references, err) || !create(session, &flags, err) ||
        !load_main(session, unit->text, err)) {
        return false;
    }
    unit->skip_validation |= session->skip_validation;
    VKML_EACH(const char *const, path, &references) {
        if (!load_reference(session, *path, err)) {
            return false;
        }
    }
    return true;
}

/* Slang's GLSL module adds an eighth to its start, so it waits for a source that imports it. */
bool vkml_session_open(vkml_session *session, vkml_unit *unit, vkml_error *err)
{
    vkml_toolchain *toolchain = unit->toolchain;
    if (!toolchain->files &&
        !(toolchain->files = VKML_NEW(&toolchain->arena, vkml_slang_files, 1, err))) {
        return false;
    }
    const vkml_slang *slang = vkml_slang_load(unit->slang, err);
    return slang && (open_with(session, unit, unit->request->as_slang_test, err) ||
                     (!slang->has_glsl && strstr(err->message, "[E38201]") &&
                      open_with(session, unit, true, err)));
}
