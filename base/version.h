#ifndef VKML_BASE_VERSION_H
#define VKML_BASE_VERSION_H

#define VKML_VERSION "0.1.0"

/* A hash of the library's objects, which the Makefile writes. It is the same in the program and in
 * the shared library, so that the two share their cached kernels. */
extern const char vkml_build_hash[];

#endif
