/* Holds a listing against a file's check lines, as LLVM's FileCheck does by default. */
#ifndef VKML_RUNTIME_DIRECTIVES_FILECHECK_H
#define VKML_RUNTIME_DIRECTIVES_FILECHECK_H

#include "base/events.h"
#include "runtime/directives/checks.h"
#include "runtime/directives/listing.h"

/* A check that does not hold is VKML_ERR_CHECK, and a wrongly written one VKML_ERR_INPUT, each at
 * the check's line. Warns if all hold without looking at any value of a buffer. */
bool vkml_filecheck(const vkml_checks *checks, vkml_listing *listing, const vkml_events *events,
                    vkml_error *err);

#endif
