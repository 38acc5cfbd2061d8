/* All that the program writes to its standard output and error, and its exit codes. Only the parent
 * process prints. Control characters other than tabs and line ends are shown as escapes, and a
 * failed write is reported when the program ends: callers need not think of either. */
#ifndef VKML_CLI_COMMON_PRINT_H
#define VKML_CLI_COMMON_PRINT_H

#include <stdio.h>

#include "base/file.h"

struct cJSON;

enum {
    VKML_EXIT_OK = 0,
    VKML_EXIT_CHECK = 1,
    VKML_EXIT_INPUT = 2,
    VKML_EXIT_ENVIRONMENT = 3,
    VKML_EXIT_SKIP = 77,
};

int vkml_exit_code(vkml_status status);

/* The exit code over several cases. Start with VKML_EXIT_SKIP, and merge in that of each. */
int vkml_exit_merge(int so_far, int code);

/* Shown only on a terminal, and never under NO_COLOR. */
typedef enum {
    VKML_PLAIN,
    VKML_BOLD,
    VKML_DIM,
    VKML_GREEN,
    VKML_YELLOW,
    VKML_RED,
} vkml_style;

/* Call it before any printing. */
void vkml_print_start(void);

/* To standard output. */
void vkml_print(const char *format, ...) VKML_PRINTF(1, 2);

void vkml_print_styled(FILE *stream, vkml_style style, const char *format, ...) VKML_PRINTF(3, 4);

/* To standard output, as they are: for what is meant to become a file. */
void vkml_print_bytes(vkml_bytes bytes);

/* To standard output. Deletes `value`; NULL counts as a lack of memory. */
void vkml_print_json(struct cJSON *value);

/* "path:line:column: message" to standard error. Returns the error's exit code. */
int vkml_print_error(const vkml_error *err);

/* What must go before a warning for it to read as one. A compiler's says so itself. */
const char *vkml_warning_prefix(const char *warning);

/* Replaces the line of progress, which only a terminal shows and any other printing removes. */
void vkml_print_progress(const char *format, ...) VKML_PRINTF(1, 2);

/* Ends the line that earlier printing left open, if any. */
void vkml_print_end_line(void);

/* The last words of a signal handler, from which it is safe: "vkml: EVENT while ACTIVITY". */
void vkml_print_from_handler(const char *event, const char *activity);

/* Removes the line of progress and writes all that is buffered. False if any output was lost. */
bool vkml_print_flush(vkml_error *err);

#endif
