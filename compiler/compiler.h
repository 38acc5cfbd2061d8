/* Request to kernel, through the disk cache. A front end is loaded on its first miss. */
#ifndef VKML_COMPILER_COMPILER_H
#define VKML_COMPILER_COMPILER_H

#include "base/events.h"
#include "compiler/request.h"
#include "compiler/spirv/draft.h"

/* Not thread-safe. Its memory does not grow with the number of requests. */
typedef struct vkml_compiler vkml_compiler;

/* Cheap. `events` must outlive the compiler. */
vkml_compiler *vkml_compiler_create(bool use_cache, const vkml_events *events, vkml_error *err);
void vkml_compiler_destroy(vkml_compiler *compiler);

const vkml_events *vkml_compiler_events(const vkml_compiler *compiler);

/* The kernel belongs to the arena. A front end's diagnostics come as VKML_ERR_COMPILE; a wrong
 * entry or specialization is VKML_ERR_INPUT. Emits each file that it depends on, also when it
 * fails. */
const vkml_kernel *vkml_compile(vkml_compiler *compiler, const vkml_request *request,
                                vkml_arena *arena, vkml_error *err);

/* Gives `kernels[i]` for each request, and compiles the misses on several threads. Every event
 * comes on the calling thread, progress among them. `*failed` is the first request that fails, or
 * `count`. Each source is read once, so one long list is cheaper than many short ones. */
bool vkml_compile_many(vkml_compiler *compiler, const vkml_request *requests, size_t count,
                       vkml_arena *arena, const vkml_kernel **kernels, size_t *failed,
                       vkml_error *err);

/* The same for kernels that are to be stored. One that has specialization constants is left
 * unfinished, so that it can take any values for them. */
bool vkml_compile_drafts(vkml_compiler *compiler, const vkml_request *requests, size_t count,
                         vkml_arena *arena, const vkml_draft **drafts, size_t *failed,
                         vkml_error *err);

/* A new compiler favors memory: its few threads share one Slang. After this it has up to `threads`,
 * each with a Slang of its own, which it keeps. */
void vkml_compiler_favor_speed(vkml_compiler *compiler, size_t threads);

/* For when a program has all its kernels. If many had to be compiled, a compiler that favors memory
 * stops Slang until the next miss. */
void vkml_compiler_trim(vkml_compiler *compiler);

/* Never cached. The outline belongs to the arena. */
bool vkml_compiler_outline(vkml_compiler *compiler, const vkml_request *request, vkml_arena *arena,
                           vkml_outline *outline, vkml_error *err);

/* SPIR-V assembly, which belongs to the arena. */
const char *vkml_compiler_disassemble(vkml_compiler *compiler, const vkml_kernel *kernel,
                                      vkml_arena *arena, vkml_error *err);

/* Starts Slang now, so that the first miss does not wait for it. */
bool vkml_compiler_warm(vkml_compiler *compiler, vkml_error *err);

/* The time spent inside front ends and SPIRV-Tools so far, summed over the threads. */
uint64_t vkml_compiler_busy_ns(const vkml_compiler *compiler);

/* The releases in use, as "2026.12", which last as long as the compiler. NULL, with the reason, for
 * one that cannot be loaded. */
const char *vkml_compiler_slang_version(vkml_compiler *compiler, vkml_error *err);
const char *vkml_compiler_spirv_tools_version(vkml_compiler *compiler, vkml_error *err);

/* Emits the kernel's warnings, without those that do not apply under vkml. */
void vkml_kernel_warn(const vkml_kernel *kernel, const vkml_events *events);

#endif
