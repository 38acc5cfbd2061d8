/* The parts of reading and running a test. */
#ifndef VKML_RUNTIME_DIRECTIVES_PRIVATE_H
#define VKML_RUNTIME_DIRECTIVES_PRIVATE_H

#include "runtime/device/info.h"
#include "runtime/directives/directives.h"
#include "runtime/directives/match/match.h"

/* ---- Finds the slips that this format passes over in silence, since any odd line is a comment to
 * it. Each function adds to the file's warnings, and fails only for a lack of memory. */

/* What follows the slashes and blanks of a line that is all comment; else NULL. */
const char *vkml_comment_text(const char *line);

bool vkml_test_file_warn(vkml_arena *arena, vkml_test_file *file, uint32_t line, vkml_error *err,
                         const char *format, ...) VKML_PRINTF(5, 6);

/* For a comment line that is no directive, and may have been meant as one, or as an input. */
bool vkml_typos_in_comment(vkml_arena *arena, vkml_test_file *file, const char *text, uint32_t line,
                           vkml_error *err);

/* For lines that look like checks, and that no directive would run. */
bool vkml_typos_in_checks(vkml_arena *arena, vkml_test_file *file, const vkml_strings *lines,
                          vkml_error *err);

/* ---- What the arguments of a directive ask for. */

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

/* ---- The device features that a directive can ask for, by the names of -render-feature. */

/* An unknown name is VKML_ERR_INPUT at `at`, even after a feature that the device lacks, which is
 * VKML_ERR_UNSUPPORTED. */
bool vkml_require_features(const vkml_gpu_info *device, const vkml_strings *names, vkml_loc at,
                           vkml_error *err);

/* ---- Holds what a test printed against its check lines or its golden files. */

typedef struct {
    vkml_arena *arena;
    const vkml_events *events;
    const vkml_test_file *file;
    const vkml_directive *test;
} vkml_test_run;

/* The console text holds the compiler's warnings. By default there must be none. */
bool vkml_judge_console(const vkml_test_run *run, const char *warnings, vkml_error *err);

bool vkml_judge_buffers(const vkml_test_run *run, vkml_listing *listing, bool update,
                        vkml_error *err);

#endif
