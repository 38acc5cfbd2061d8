/* Slang files that test themselves in COMPARE_COMPUTE comments: reading one, listing its tests on
 * Vulkan, and running a test to a verdict. docs/directives.md describes the format. */
#ifndef VKML_RUNTIME_DIRECTIVES_DIRECTIVES_H
#define VKML_RUNTIME_DIRECTIVES_DIRECTIVES_H

#include "runtime/plan/plan.h"

/* A COMPARE_COMPUTE line that runs on Vulkan, or would if it were enabled. */
typedef struct {
    const char *name; /* "0", or "3 syn" for a copy of a line that names no API */
    uint32_t number;  /* among all of the file's directives, as its golden files have it */
    uint32_t line;
    const char *disabled;                       /* why it is skipped; or NULL */
    const char *buffer_prefix, *console_prefix; /* of its FileCheck lines; or NULL */
    vkml_strings arguments, implied;            /* as written, and those that its command adds */
} vkml_directive;

typedef struct {
    const char *path, *text;
    VKML_LIST(vkml_directive) tests; /* empty if the file has none */
    /* Lines that look like directives and are not, each with its place, for the caller to show
     * once: they matter most in a file that has no tests. */
    vkml_strings warnings;
    vkml_settings modules; /* what each COMPILE line would write, and from which source */
} vkml_test_file;

/* Cheap: these need no compiler or device. A malformed TEST line is an error for the whole file.
 * The result belongs to the arena, and points to `path` and `text`. */
const vkml_test_file *vkml_test_file_load(vkml_arena *arena, const char *path, vkml_error *err);
const vkml_test_file *vkml_test_file_parse(vkml_arena *arena, const char *text, const char *path,
                                           vkml_error *err);

typedef struct {
    vkml_plan_mode mode;
    bool update; /* write the .expected.txt file where it is missing or does not hold */
} vkml_directive_options;

/* True if the test passes. A skip is VKML_ERR_UNSUPPORTED, with its reason; a result that differs
 * is VKML_ERR_CHECK. A test that passes but checks nothing emits a warning. Only `update` writes.
 */
bool vkml_directive_run(vkml_device *device, const vkml_test_file *file, const vkml_directive *test,
                        const vkml_directive_options *options, vkml_error *err);

#endif
