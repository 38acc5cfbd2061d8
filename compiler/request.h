/* What is asked of the compiler, and what a file can be asked for. */
#ifndef VKML_COMPILER_REQUEST_H
#define VKML_COMPILER_REQUEST_H

#include "base/arena.h"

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

/* The file that `file` means by the path of a kernel or of a job: one of the library, or else one
 * from its own folder. */
const char *vkml_source_beside(vkml_arena *arena, const char *file, const char *path,
                               vkml_error *err);

/* For a path from the command line or the host: `path` itself, unless there is no such file and it
 * names one of the kernel library. */
const char *vkml_source_locate(vkml_arena *arena, const char *path, vkml_error *err);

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

#endif
