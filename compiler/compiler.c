#include "compiler/compiler.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "compiler/cache.h"
#include "compiler/codec.h"
#include "compiler/diagnostics.h"
#include "compiler/identity.h"
#include "compiler/slang/function.h"
#include "compiler/slang/program.h"
#include "compiler/spirv/constants.h"
#include "compiler/spirv/scan.h"
#include "compiler/spirv/settle.h"
#include "compiler/spirv/tools.h"

struct vkml_compiler {
    const vkml_events *events;
    vkml_arena arena; /* for what lasts as long as the compiler */
    vkml_cache cache; /* has no folder if it is off */
    const char *slang_path;
    vkml_digest identity; /* of the programs that make a kernel */
    vkml_slang slang;
    const vkml_spirv_tools *tools;
    uint64_t busy_ns;
};

vkml_compiler *vkml_compiler_create(bool use_cache, const vkml_events *events, vkml_error *err)
{
    vkml_arena arena = {0};
    vkml_compiler *compiler = VKML_NEW(&arena, vkml_compiler, 1, err);
    if (!compiler) {
        return NULL;
    }
    *compiler = (vkml_compiler){.events = events, .arena = arena};
    /* Having no folder for a cache only costs time; a wrong setting is the user's to mend. */
    vkml_error problem;
    if (use_cache && !vkml_cache_locate(&compiler->arena, &compiler->cache, &problem) &&
        problem.status != VKML_ERR_ENVIRONMENT) {
        *err = problem;
        vkml_compiler_destroy(compiler);
        return NULL;
    }
    return compiler;
}

void vkml_compiler_destroy(vkml_compiler *compiler)
{
    if (!compiler) {
        return;
    }
    vkml_slang_finish(&compiler->slang);
    vkml_arena arena = compiler->arena;
    vkml_arena_release(&arena);
}

static bool find_slang(vkml_compiler *compiler, vkml_error *err)
{
    if (compiler->slang_path) {
        return true;
    }
    vkml_arena scratch = {0};
    vkml_text text = {.arena = &scratch};
    const char *slang = vkml_slang_find(&scratch, err);
    const char *tools = slang ? vkml_path_home(&scratch, VKML_SPIRV_TOOLS_IN_HOME, err) : NULL;
    if (tools) {
        /* The path of the tools stands for the home, where the kernel library is too. */
        vkml_text_printf(&text, "%s\n%s\n", vkml_path_name(slang), tools);
        vkml_identify_file(&text, slang);
        vkml_identify_file(&text, tools);
        vkml_identify_program(&text);
    }
    if (tools && vkml_text_finish(&text, err)) {
        compiler->identity = vkml_digest_of(text.data, text.length);
        compiler->slang_path = vkml_arena_copy(&compiler->arena, slang, strlen(slang), err);
    }
    vkml_arena_release(&scratch);
    return compiler->slang_path != NULL;
}

static bool load_slang(vkml_compiler *compiler, vkml_error *err)
{
    return find_slang(compiler, err) &&
           vkml_slang_load(&compiler->slang, compiler->slang_path, err);
}

static bool load_tools(vkml_compiler *compiler, vkml_error *err)
{
    if (!compiler->tools) {
        compiler->tools = vkml_spirv_tools_load(&compiler->arena, err);
    }
    return compiler->tools != NULL;
}

static bool start_slang(vkml_compiler *compiler, bool with_glsl, vkml_error *err)
{
    uint64_t start_ns = vkml_now_ns();
    bool started = load_slang(compiler, err) && vkml_slang_start(&compiler->slang, with_glsl, err);
    compiler->busy_ns += vkml_now_ns() - start_ns;
    return started;
}

bool vkml_compiler_warm(vkml_compiler *compiler, vkml_error *err)
{
    return start_slang(compiler, false, err);
}

uint64_t vkml_compiler_busy_ns(const vkml_compiler *compiler)
{
    return compiler->busy_ns;
}

const char *vkml_compiler_slang_version(vkml_compiler *compiler, vkml_error *err)
{
    return load_slang(compiler, err) ? compiler->slang.api.version() : NULL;
}

const char *vkml_compiler_spirv_tools_version(vkml_compiler *compiler, vkml_error *err)
{
    return load_tools(compiler, err) ? vkml_spirv_tools_version(compiler->tools) : NULL;
}

const char *vkml_compiler_disassemble(vkml_compiler *compiler, const vkml_kernel *kernel,
                                      vkml_arena *arena, vkml_error *err)
{
    return load_tools(compiler, err) ? vkml_spirv_disassemble(compiler->tools, kernel, arena, err)
                                     : NULL;
}

/* Without a validator that can be trusted, the kernel gets a warning and its chance. */
static bool validate(vkml_compiler *compiler, const vkml_session *session,
                     const vkml_spirv_module *module, vkml_kernel *kernel, vkml_error *err)
{
    uint64_t start_ns = vkml_now_ns();
    bool is_loaded = load_tools(compiler, err);
    bool is_trusted = is_loaded && !vkml_spirv_tools_outdated(compiler->tools);
    if (!is_trusted) {
        vkml_spirv_hide_language(module);
    }
    bool is_valid = session->skip_validation ||
                    (is_loaded && vkml_spirv_validate(compiler->tools, kernel, err));
    compiler->busy_ns += vkml_now_ns() - start_ns;
    if (is_valid || is_trusted) {
        return is_valid;
    }
    const char *warnings = vkml_format(
        session->arena, err, "%swarning: %s: %s\n", kernel->link_warnings,
        is_loaded ? "the validator is outdated, and may be wrong" : "the SPIR-V is not validated",
        err->message);
    kernel->link_warnings = warnings;
    return warnings != NULL;
}

static bool finish(vkml_compiler *compiler, const vkml_session *session, vkml_draft *draft,
                   vkml_error *err)
{
    vkml_arena *arena = session->arena;
    vkml_kernel *kernel = &draft->kernel;
    vkml_spirv_module module;
    if (draft->constants.count) {
        if (!vkml_spirv_index(arena, kernel->spirv, kernel->spirv_words, &module, err)) {
            return false;
        }
        vkml_spirv_specialize(&module, &draft->constants);
    }
    VKML_EACH(const vkml_source, source, &session->sources->seen) {
        if (source->found && !VKML_APPEND(arena, &kernel->files, source->path, err)) {
            return false;
        }
    }
    return vkml_spirv_index(arena, kernel->spirv, kernel->spirv_words, &module, err) &&
           vkml_spirv_scan(arena, &module, kernel, err) &&
           vkml_spirv_settle(arena, &module, &draft->claims, kernel, err) &&
           validate(compiler, session, &module, kernel, err);
}

static bool read_text(const vkml_request *request, vkml_sources *sources, vkml_bytes *text,
                      vkml_error *err)
{
    vkml_source source = {.contents = {request->text, request->text ? strlen(request->text) : 0}};
    bool found = request->text || vkml_sources_read(sources, request->path, &source, err);
    *text = source.contents;
    return found;
}

static bool open_once(vkml_compiler *compiler, const vkml_request *request, vkml_bytes text,
                      vkml_sources *sources, bool with_glsl, vkml_session *session, vkml_error *err)
{
    if (!start_slang(compiler, with_glsl, err)) {
        return false;
    }
    uint64_t start_ns = vkml_now_ns();
    bool opened = vkml_session_open(session, &compiler->slang, request, text, sources, err);
    compiler->busy_ns += vkml_now_ns() - start_ns;
    return opened;
}

/* Slang's GLSL module adds an eighth to its start, so it waits for a source that imports it. */
static bool open_session(vkml_compiler *compiler, const vkml_request *request, vkml_bytes text,
                         vkml_sources *sources, vkml_session *session, vkml_error *err)
{
    vkml_emit(compiler->events, VKML_EVENT_ACTIVITY, "compiling %s", request->path);
    return open_once(compiler, request, text, sources, request->as_slang_test, session, err) ||
           (!compiler->slang.has_glsl && strstr(err->message, "[E38201]") &&
            open_once(compiler, request, text, sources, true, session, err));
}

/* The kernel belongs to the sources' arena. */
static const vkml_kernel *build(vkml_compiler *compiler, const vkml_request *request,
                                vkml_bytes text, vkml_sources *sources, vkml_error *err)
{
    vkml_draft *draft = VKML_NEW(sources->arena, vkml_draft, 1, err);
    vkml_session session;
    if (!draft || !open_session(compiler, request, text, sources, &session, err)) {
        return NULL;
    }
    uint64_t start_ns = vkml_now_ns();
    bool built = vkml_program_build(&session, draft, err);
    compiler->busy_ns += vkml_now_ns() - start_ns;
    return built && finish(compiler, &session, draft, err) ? &draft->kernel : NULL;
}

/* Imports are not in the key but checked on each hit, as only compiling tells which they are. The
 * file's own text is, so that going back to an earlier state of it is a hit. */
static bool make_key(const vkml_compiler *compiler, const vkml_request *request, vkml_bytes text,
                     vkml_arena *arena, vkml_digest *key, vkml_error *err)
{
    char real[PATH_MAX];
    vkml_digest digests[] = {compiler->identity, vkml_digest_of(text.data, text.size_bytes)};
    vkml_text bytes = {.arena = arena};
    vkml_text_append(&bytes, digests, sizeof digests);
    vkml_request_encode(request, &bytes);
    vkml_text_printf(&bytes, "%s", realpath(request->path, real) ? real : "");
    if (!vkml_text_finish(&bytes, err)) {
        return false;
    }
    *key = vkml_digest_of(bytes.data, bytes.length);
    return true;
}

static bool fetch(const vkml_compiler *compiler, vkml_digest key, vkml_sources *sources,
                  vkml_arena *arena, vkml_result *result)
{
    vkml_bytes bytes;
    vkml_error damage;
    return vkml_cache_get(&compiler->cache, key, sources->arena, &bytes) &&
           vkml_result_decode(arena, bytes, result, &damage) &&
           vkml_sources_match(sources, &result->sources);
}

/* A suite of tests may hold some that never compile, and a warm run should not wait for those. */
static bool is_worth_keeping(const vkml_request *request, const vkml_result *result)
{
    return result->kernel || (request->as_slang_test && result->error->status == VKML_ERR_COMPILE);
}

/* A fresh result goes through its bytes too: that frees it from Slang, and gives it no way to
 * differ from a cached one. */
static bool build_and_store(vkml_compiler *compiler, const vkml_request *request, vkml_bytes text,
                            vkml_digest key, vkml_sources *sources, vkml_arena *arena,
                            vkml_result *result, vkml_error *err)
{
    vkml_result fresh = {.kernel = build(compiler, request, text, sources, err), .error = err};
    if (!is_worth_keeping(request, &fresh)) {
        return false;
    }
    fresh.sources = sources->seen;
    vkml_text encoded = {.arena = sources->arena};
    vkml_result_encode(&fresh, &encoded);
    if (!vkml_text_finish(&encoded, err)) {
        return false;
    }
    vkml_bytes bytes = {encoded.data, encoded.length};
    vkml_error problem;
    if (compiler->cache.folder && !vkml_cache_put(&compiler->cache, key, bytes, &problem)) {
        char formatted[VKML_ERROR_TEXT_BYTES];
        vkml_emit(compiler->events, VKML_EVENT_DETAIL, "not cached: %s",
                  vkml_error_format(&problem, formatted));
    }
    return vkml_result_decode(arena, bytes, result, err);
}

static bool obtain(vkml_compiler *compiler, const vkml_request *request, vkml_sources *sources,
                   vkml_arena *arena, vkml_result *result, vkml_error *err)
{
    vkml_bytes text;
    vkml_digest key;
    if (!read_text(request, sources, &text, err) || !find_slang(compiler, err) ||
        !make_key(compiler, request, text, sources->arena, &key, err)) {
        return false;
    }
    if (compiler->cache.folder) {
        size_t own_files = sources->seen.count;
        bool is_hit = fetch(compiler, key, sources, arena, result);
        vkml_emit(compiler->events, VKML_EVENT_DETAIL, "cache %s: %s%s%s", is_hit ? "hit" : "miss",
                  request->path, request->entry ? " " : "", request->entry ? request->entry : "");
        if (is_hit) {
            return true;
        }
        sources->seen.count = own_files; /* what a stale entry read is no longer relevant */
    }
    return build_and_store(compiler, request, text, key, sources, arena, result, err);
}

/* Ending a session is Slang's work too. */
static void release_scratch(vkml_compiler *compiler, vkml_arena *scratch)
{
    uint64_t start_ns = vkml_now_ns();
    vkml_arena_release(scratch);
    compiler->busy_ns += compiler->slang.loaded ? vkml_now_ns() - start_ns : 0;
}

const vkml_kernel *vkml_compile(vkml_compiler *compiler, const vkml_request *request,
                                vkml_arena *arena, vkml_error *err)
{
    vkml_arena scratch = {0};
    vkml_sources sources = {.arena = &scratch, .events = compiler->events};
    vkml_result result;
    bool obtained = obtain(compiler, request, &sources, arena, &result, err);
    release_scratch(compiler, &scratch);
    if (obtained && !result.kernel) {
        *err = *result.error;
    }
    return obtained ? result.kernel : NULL;
}

static bool keep_string(vkml_arena *arena, const char **string, vkml_error *err)
{
    *string = vkml_arena_copy(arena, *string, strlen(*string), err);
    return *string != NULL;
}

static bool copy_outline(vkml_arena *arena, vkml_outline *from, vkml_outline *to, vkml_error *err)
{
    *to = (vkml_outline){0};
    VKML_EACH(const char *, entry, &from->entries) {
        if (!keep_string(arena, entry, err) || !VKML_APPEND(arena, &to->entries, *entry, err)) {
            return false;
        }
    }
    VKML_EACH(vkml_blank, blank, &from->blanks) {
        if (!keep_string(arena, &blank->name, err) || !keep_string(arena, &blank->bound, err) ||
            !keep_string(arena, &blank->example, err) ||
            !VKML_APPEND(arena, &to->blanks, *blank, err)) {
            return false;
        }
    }
    return true;
}

bool vkml_compiler_outline(vkml_compiler *compiler, const vkml_request *request, vkml_arena *arena,
                           vkml_outline *outline, vkml_error *err)
{
    vkml_arena scratch = {0};
    vkml_sources sources = {.arena = &scratch, .events = compiler->events};
    vkml_bytes text;
    vkml_session session;
    vkml_outline found;
    bool ok = read_text(request, &sources, &text, err) &&
              open_session(compiler, request, text, &sources, &session, err) &&
              vkml_program_outline(&session, &found, err) &&
              copy_outline(arena, &found, outline, err);
    release_scratch(compiler, &scratch);
    return ok;
}

bool vkml_compiler_signature(vkml_compiler *compiler, const vkml_request *request,
                             vkml_arena *arena, vkml_signature *signature, vkml_error *err)
{
    vkml_arena scratch = {0};
    vkml_sources sources = {.arena = &scratch, .events = compiler->events};
    vkml_bytes text;
    vkml_session session;
    bool ok = read_text(request, &sources, &text, err) &&
              open_session(compiler, request, text, &sources, &session, err) &&
              vkml_function_reflect(&session, arena, signature, err);
    release_scratch(compiler, &scratch);
    return ok;
}

void vkml_kernel_warn(const vkml_kernel *kernel, const vkml_events *events)
{
    vkml_diagnostics_warn(kernel->warnings, kernel->path, events);
    vkml_diagnostics_warn(kernel->link_warnings, kernel->path, events);
}
