/* Finds the slips that this format passes over in silence, since any odd line is a comment to it.
 * Each function adds to the file's warnings, and fails only for a lack of memory. */
#ifndef VKML_RUNTIME_DIRECTIVES_TYPOS_H
#define VKML_RUNTIME_DIRECTIVES_TYPOS_H

#include "runtime/directives/directives.h"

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

#endif
