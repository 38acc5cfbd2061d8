#include "base/error.h"

#include <stdio.h>
#include <string.h>

void vkml_error_set(vkml_error *err, vkml_status status, vkml_loc at, const char *format, ...)
{
    /* Built aside, since the arguments may quote the error that this one replaces. */
    vkml_error made = {.status = status, .line = at.line, .column = at.column};
    snprintf(made.path, sizeof made.path, "%s", at.path ? at.path : "");
    snprintf(made.key, sizeof made.key, "%s", at.key ? at.key : "");
    va_list args;
    va_start(args, format);
    vsnprintf(made.message, sizeof made.message, format, args);
    va_end(args);
    *err = made;
}

void vkml_error_append(vkml_error *err, const char *format, ...)
{
    size_t length = strlen(err->message);
    va_list args;
    va_start(args, format);
    vsnprintf(err->message + length, sizeof err->message - length, format, args);
    va_end(args);
}

void vkml_error_move(vkml_error *err, vkml_loc at)
{
    char text[VKML_ERROR_TEXT_BYTES];
    vkml_error_set(err, err->status, at, "%s", vkml_error_format(err, text));
}

const char *vkml_error_format(const vkml_error *err, char *text)
{
    char position[24] = "";
    if (err->line && err->column) {
        snprintf(position, sizeof position, ":%u:%u", err->line, err->column);
    } else if (err->line) {
        snprintf(position, sizeof position, ":%u", err->line);
    }
    snprintf(text, VKML_ERROR_TEXT_BYTES, "%s%s%s%s%s%s", err->path, position,
             err->path[0] ? ": " : "", err->key, err->key[0] ? ": " : "", err->message);
    return text;
}
