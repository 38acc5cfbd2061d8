/* Slang's diagnostics, put into vkml's form: "path:line:column: message". */
#ifndef VKML_COMPILER_DIAGNOSTICS_H
#define VKML_COMPILER_DIAGNOSTICS_H

#include "base/events.h"

/* Sets a VKML_ERR_COMPILE from the errors in `text`, at the place of the first. One that has no
 * place is put in `path`. */
void vkml_diagnostics_fail(const char *text, const char *path, vkml_error *err);

/* Emits the warnings in `text`, without those that do not apply under vkml. */
void vkml_diagnostics_warn(const char *text, const char *path, const vkml_events *events);

#endif
