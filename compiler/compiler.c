#include "compiler/compiler.h"

#include <string.h>

#include "compiler/diagnostics.h"
#include "compiler/state.h"

vkml_compiler *vkml_compiler_create(bool use_cache, const vkml_events *events, vkml_error *err)
{
    vkml_arena arena = {0};
    vkml_compiler *compiler = VKML_NEW(&arena, vkml_compiler, 1, err);
    if (!compiler) {
        return NULL;
    }
    *compiler =
        (vkml_compiler){.events = events, .arena = arena, .thread_limit = VKML_SHARING_THREADS};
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
    for (size_t i = 0; i < VKML_COUNT(compiler->slangs); i++) {
        vkml_arena_release(&compiler->slangs[i].arena);
    }
    for (size_t i = 0; i < VKML_COUNT(compiler->toolchains); i++) {
        vkml_arena_release(&compiler->toolchains[i].arena);
    }
    vkml_arena arena = compiler->arena;
    vkml_arena_release(&arena);
}

const vkml_events *vkml_compiler_events(const vkml_compiler *compiler)
{
    return compiler->events;
}

void vkml_compiler_favor_speed(vkml_compiler *compiler, size_t threads)
{
    compiler->favors_speed = true;
    compiler->thread_limit = vkml_min(vkml_max(threads, 1), VKML_MAX_COMPILE_THREADS);
}

void vkml_compiler_trim(vkml_compiler *compiler)
{
    enum {
        WORTH_A_RESTART = 8 /* which takes as long as one or two kernels */
    };
    if (!compiler->favors_speed && compiler->compiled_count >= WORTH_A_RESTART) {
        uint64_t start_ns = vkml_now_ns();
        vkml_arena_release(&compiler->slangs->arena);
        compiler->slangs->loaded = NULL;
        vkml_heap_trim();
        compiler->busy_ns += vkml_now_ns() - start_ns;
    }
    compiler->compiled_count = 0;
}

bool vkml_compiler_warm(vkml_compiler *compiler, vkml_error *err)
{
    uint64_t start_ns = vkml_now_ns();
    bool started = vkml_slang_warm(compiler->slangs, err);
    compiler->busy_ns += vkml_now_ns() - start_ns;
    return started;
}

uint64_t vkml_compiler_busy_ns(const vkml_compiler *compiler)
{
    return compiler->busy_ns;
}

const char *vkml_compiler_slang_version(vkml_compiler *compiler, vkml_error *err)
{
    return vkml_slang_version(compiler->slangs, err);
}

const char *vkml_compiler_spirv_tools_version(vkml_compiler *compiler, vkml_error *err)
{
    const vkml_spirv_tools *tools = vkml_toolchain_tools(compiler->toolchains, err);
    return tools ? vkml_spirv_tools_version(tools) : NULL;
}

const char *vkml_compiler_disassemble(vkml_compiler *compiler, const vkml_kernel *kernel,
                                      vkml_arena *arena, vkml_error *err)
{
    const vkml_spirv_tools *tools = vkml_toolchain_tools(compiler->toolchains, err);
    return tools ? vkml_spirv_disassemble(tools, kernel, arena, err) : NULL;
}

/* A unit for a question about a source, which is asked on the calling thread. */
typedef struct {
    vkml_arena arena;
    vkml_unit unit;
    uint64_t start_ns;
} inquiry;

static bool begin(vkml_compiler *compiler, const vkml_request *request, inquiry *q, vkml_error *err)
{
    *q = (inquiry){.unit = {.request = request,
                            .toolchain = compiler->toolchains,
                            .slang = compiler->slangs,
                            .sources = {.arena = &q->arena, .events = compiler->events}},
                   .start_ns = vkml_now_ns()};
    vkml_emit(compiler->events, VKML_EVENT_ACTIVITY, "compiling %s", request->path);
    return vkml_unit_read(&q->unit, &q->unit.sources, err);
}

static void end(vkml_compiler *compiler, inquiry *q)
{
    vkml_arena_release(&q->arena);
    compiler->busy_ns += vkml_now_ns() - q->start_ns;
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
    VKML_EACH(vkml_parameter_info, info, &from->unset) {
        if (!keep_string(arena, &info->name, err) || !keep_string(arena, &info->bound, err) ||
            !keep_string(arena, &info->example, err) ||
            !VKML_APPEND(arena, &to->unset, *info, err)) {
            return false;
        }
    }
    return true;
}

bool vkml_compiler_outline(vkml_compiler *compiler, const vkml_request *request, vkml_arena *arena,
                           vkml_outline *outline, vkml_error *err)
{
    inquiry q;
    vkml_outline found = {0};
    bool ok = begin(compiler, request, &q, err) &&
              vkml_frontend_of(&q.unit)->outline(&q.unit, &found, err) &&
              copy_outline(arena, &found, outline, err);
    end(compiler, &q);
    return ok;
}

void vkml_kernel_warn(const vkml_kernel *kernel, const vkml_events *events)
{
    vkml_diagnostics_warn(kernel->warnings, kernel->path, events);
    vkml_diagnostics_warn(kernel->link_warnings, kernel->path, events);
    if (kernel->has_empty_array) {
        vkml_diagnostics_warn("warning: the defaults of the specialization constants give an array "
                              "a length below 1, so the kernel cannot run with them",
                              kernel->path, events);
    }
}
