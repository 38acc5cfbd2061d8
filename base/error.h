/* How every layer reports failure. A call that can fail returns false or NULL, and takes the error
 * to fill in as its last parameter. */
#ifndef VKML_BASE_ERROR_H
#define VKML_BASE_ERROR_H

#include <stdarg.h>

#include "base/util.h"
#include "include/vkml.h"

/* A place in one of the user's files. Whatever is unknown is zero. */
typedef struct {
    const char *path;
    uint32_t line, column; /* from 1 */
    const char *key;       /* in a JSON file, as "steps[2].args.x" */
} vkml_loc;

#define VKML_NOWHERE ((vkml_loc){0})

void vkml_error_set(vkml_error *err, vkml_status status, vkml_loc at, const char *format, ...)
    VKML_PRINTF(4, 5);

/* Adds to the message of an error that is set. */
void vkml_error_append(vkml_error *err, const char *format, ...) VKML_PRINTF(2, 3);

/* Moves an error that is set to `at`. The place that it had, if any, then leads its message. */
void vkml_error_move(vkml_error *err, vkml_loc at);

/* Sets an error and is false, so that a caller reports and returns in one statement. A macro,
 * since compilers and analysers must see the value. */
#define vkml_fail(err, status, at, ...) (vkml_error_set(err, status, at, __VA_ARGS__), false)

#endif
