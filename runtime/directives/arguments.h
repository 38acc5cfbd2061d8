/* What the arguments of a directive ask for. */
#ifndef VKML_RUNTIME_DIRECTIVES_ARGUMENTS_H
#define VKML_RUNTIME_DIRECTIVES_ARGUMENTS_H

#include "runtime/directives/directives.h"

typedef struct {
    vkml_request request;
    vkml_strings features; /* that the device must have */
    uint64_t groups[3];
    bool compute, typed_output, compile_only;
} vkml_test_settings;

/* The settings belong to the arena. */
bool vkml_test_settings_parse(vkml_arena *arena, const vkml_test_file *file,
                              const vkml_directive *test, const vkml_events *events,
                              vkml_test_settings *settings, vkml_error *err);

/* Slang's runner works in the parent of its `tests` folder, so paths in arguments and in expected
 * warnings start there. Gives the folder of `path` as seen from that place, as "tests/bugs/"; or ""
 * if no folder above it has that name, and paths start beside the file. */
const char *vkml_suite_folder(vkml_arena *arena, const char *path, vkml_error *err);

#endif
