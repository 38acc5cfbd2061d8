/* Request to kernel, through the disk cache. Slang is loaded on the first miss. */
#ifndef VKML_COMPILER_COMPILER_H
#define VKML_COMPILER_COMPILER_H

#include "base/events.h"
#include "compiler/spirv/kernel.h"

/* A type that implements an interface, for dynamic dispatch. */
typedef struct {
    const char *type, *interface;
    int64_t id; /* -1 leaves it to Slang */
} vkml_conformance;

typedef enum {
    VKML_DERIVATIVE_NONE,
    VKML_DERIVATIVE_FORWARD,  /* fwd_diff */
    VKML_DERIVATIVE_BACKWARD, /* bwd_diff */
    VKML_DERIVATIVE_COUNT,
} vkml_derivative;

/* "none", "forward" or "backward". The error has no place. */
const char *vkml_derivative_name(vkml_derivative derivative);
bool vkml_derivative_parse(const char *name, vkml_derivative *derivative, vkml_error *err);

/* All that decides a kernel. Zero is the default everywhere. */
typedef struct {
    const char *path;
    const char *text;  /* stands in for the contents of `path` */
    const char *entry; /* NULL for the file's only compute entry point */

    /* In place of `entry`: a plain function, for which vkml writes one. It may be a member of a
     * namespace or a struct, and have generic arguments and its parameters' types after it. */
    const char *function;
    vkml_derivative derivative; /* of the function; VKML_ERR_INPUT if it has none */

    /* A generic parameter, link-time constant or type, or specialization constant, by name. The
     * value is a number as vkml_number_format writes one, "true", "false", or Slang text. */
    vkml_settings specialize;
    vkml_settings defines;
    vkml_strings include;
    vkml_strings flags; /* slangc's arguments */
    bool scalar_layout, column_major, fast_math;
    bool line_info; /* so that the validation layer can name source lines */

    /* For COMPARE_COMPUTE files, which are compiled as Slang's own runner does it. */
    bool as_slang_test; /* GLSL is enabled, the module is "main", and a bad flag is passed over */
    bool via_glsl, allow_glsl, skip_validation;
    const char *profile;
    vkml_strings capabilities;
    vkml_strings module_arguments, entry_arguments; /* specializations by position */
    VKML_LIST(vkml_conformance) conformances;
    VKML_LIST(vkml_conformance) types; /* to reflect, in order; `interface` may be NULL */
} vkml_request;

/* What the paths of the kernel library's files start with, wherever that is installed. */
#define VKML_LIBRARY_PREFIX "vkml/"

/* `path` itself, unless there is no such file and it names one of the kernel library. */
const char *vkml_source_locate(vkml_arena *arena, const char *path, vkml_error *err);

/* Not thread-safe. Its memory does not grow with the number of requests. */
typedef struct vkml_compiler vkml_compiler;

/* Cheap. `events` must outlive the compiler. */
vkml_compiler *vkml_compiler_create(bool use_cache, const vkml_events *events, vkml_error *err);
void vkml_compiler_destroy(vkml_compiler *compiler);

/* The kernel belongs to the arena. Slang's diagnostics come as VKML_ERR_COMPILE; a wrong entry or
 * specialization is VKML_ERR_INPUT. Emits each file that it depends on, also when it fails. */
const vkml_kernel *vkml_compile(vkml_compiler *compiler, const vkml_request *request,
                                vkml_arena *arena, vkml_error *err);

/* Gives `kernels[i]` for each request, and compiles the misses on several threads. Every event
 * comes on the calling thread, progress among them. `*failed` is the first request that fails, or
 * `count`. Each source is read once, so one long list is cheaper than many short ones. */
bool vkml_compile_many(vkml_compiler *compiler, const vkml_request *requests, size_t count,
                       vkml_arena *arena, const vkml_kernel **kernels, size_t *failed,
                       vkml_error *err);

/* Without a limit it takes a thread for each core, up to 8. */
void vkml_compiler_limit_threads(vkml_compiler *compiler, size_t count);

/* A generic parameter, or a link-time constant or type. */
typedef struct {
    const char *name;
    bool is_type;
    const char *bound;   /* a value's type, or a type's interfaces, if any: "int", "IFloat" */
    const char *example; /* a value that would do, or "" */
} vkml_parameter_info;

typedef VKML_LIST(vkml_parameter_info) vkml_parameter_infos;

/* What a file offers, as far as it shows before specialization. */
typedef struct {
    vkml_strings entries;       /* its compute entry points */
    vkml_parameter_infos unset; /* that have no value, for the request's entry point */
} vkml_outline;

/* Always loads Slang. The outline belongs to the arena. */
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
