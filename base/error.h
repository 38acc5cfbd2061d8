/* How every layer reports failure. A call that can fail returns false or NULL, and takes the error
 * to fill in as its last parameter. */
#ifndef VKML_BASE_ERROR_H
#define VKML_BASE_ERROR_H

#include <stdarg.h>

#include "base/util.h"

typedef enum {
    VKML_OK,
    VKML_ERR_CHECK,       /* the work ran, and its result is wrong */
    VKML_ERR_INPUT,       /* usage, a job or a data file */
    VKML_ERR_COMPILE,     /* a shader; the message holds the compiler's own diagnostics */
    VKML_ERR_ENVIRONMENT, /* no device, a lost one, a time-out, a crash, a full disk */
    VKML_ERR_MEMORY,      /* of the host or the device */
    VKML_ERR_UNSUPPORTED, /* the device lacks a feature or a limit */
} vkml_status;

/* A place in one of the user's files. Whatever is unknown is zero. */
typedef struct {
    const char *path;
    uint32_t line, column; /* from 1 */
    const char *key;       /* in a JSON file, as "steps[2].args.x" */
} vkml_loc;

#define VKML_NOWHERE ((vkml_loc){0})

/* Owns its text, so it outlives any arena and may be copied down a pipe. Longer text is cut. */
typedef struct {
    vkml_status status;
    uint32_t line, column;
    char path[1024];
    char key[256];
    char message[8192]; /* starts in lower case; may have several lines, with no newline last */
} vkml_error;

void vkml_error_set(vkml_error *err, vkml_status status, vkml_loc at, const char *format, ...)
    VKML_PRINTF(4, 5);

/* Adds to the message of an error that is set. */
void vkml_error_append(vkml_error *err, const char *format, ...) VKML_PRINTF(2, 3);

/* Moves an error that is set to `at`. The place that it had, if any, then leads its message. */
void vkml_error_move(vkml_error *err, vkml_loc at);

/* Sets an error and is false, so that a caller reports and returns in one statement. A macro,
 * since compilers and analysers must see the value. */
#define vkml_fail(err, status, at, ...) (vkml_error_set(err, status, at, __VA_ARGS__), false)

/* Enough for vkml_error_format to cut nothing. */
#define VKML_ERROR_TEXT_BYTES (sizeof(vkml_error) + 32)

/* Writes "path:line:column: key: message", without the parts that are unknown. Returns `text`. */
const char *vkml_error_format(const vkml_error *err, char text[static VKML_ERROR_TEXT_BYTES]);

#endif
