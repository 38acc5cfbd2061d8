/* What stands in the cache's keys for the programs that make a kernel. Their contents are too large
 * to read on every run. Each call appends a line. */
#ifndef VKML_COMPILER_IDENTITY_H
#define VKML_COMPILER_IDENTITY_H

#include "base/text.h"

/* By its size and date. */
void vkml_identify_file(vkml_text *text, const char *path);

/* By the hash that the linker took of it, which survives copying and building again. Without one,
 * as a file. */
void vkml_identify_program(vkml_text *text);

#endif
