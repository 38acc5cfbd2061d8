/* Request to kernel, through the disk cache. Slang is loaded on the first miss. */
#ifndef VKML_COMPILER_COMPILER_H
#define VKML_COMPILER_COMPILER_H

#include "base/events.h"
#include "compiler/kernel.h"

/* A type that implements an interface, for dynamic dispatch. */
typedef struct {
    const char *type, *interface;
    int64_t id; /* -1 leaves it to Slang */
} vkml_conformance;

/* All that decides a kernel, and so its key in the cache. Zero is the default everywhere. */
typedef struct {
    const char *path;
    const char *text;  /* stands in for the contents of `path` */
    const char *entry; /* NULL for the file's only compute entry point */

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

/* Not thread-safe. Its memory does not grow with the number of requests. */
typedef struct vkml_compiler vkml_compiler;

/* Cheap. `events` must outlive the compiler. */
vkml_compiler *vkml_compiler_create(bool use_cache, const vkml_events *events, vkml_error *err);
void vkml_compiler_destroy(vkml_compiler *compiler);

/* The kernel belongs to the arena. Slang's diagnostics come as VKML_ERR_COMPILE; a wrong entry or
 * specialization is VKML_ERR_INPUT. Emits each file that it depends on, also when it fails. */
const vkml_kernel *vkml_compile(vkml_compiler *compiler, const vkml_request *request,
                                vkml_arena *arena, vkml_error *err);

/* Emits the kernel's warnings, without those that do not apply under vkml. */
void vkml_kernel_warn(const vkml_kernel *kernel, const vkml_events *events);

#endif
