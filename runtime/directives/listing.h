/* The text that a test's checks are held against: its buffers, printed one value to a line. */
#ifndef VKML_RUNTIME_DIRECTIVES_LISTING_H
#define VKML_RUNTIME_DIRECTIVES_LISTING_H

#include "base/file.h"
#include "base/tensor/dtype.h"

#define VKML_TYPE_HEADER "type: "

/* The lines that hold one buffer's values, counted from 0. */
typedef struct {
    const char *name;
    size_t first_line, line_count;
} vkml_listing_part;

/* Start with `{.text.arena = arena}`. Text that is no buffer's may be added to `text` directly,
 * if no buffer follows it. */
typedef struct {
    vkml_text text;
    VKML_LIST(vkml_listing_part) parts;
} vkml_listing;

/* Adds a buffer as values of `dtype` under a header, or with VKML_DTYPE_NONE as hexadecimal words.
 * `type_name` is the shader's name for that type, which tells uintptr_t from uint64_t. */
bool vkml_listing_add(vkml_listing *listing, const char *name, vkml_dtype dtype,
                      const char *type_name, vkml_bytes bytes, vkml_error *err);

/* Of the buffers and their headers. */
size_t vkml_listing_line_count(const vkml_listing *listing);

/* Whether this is the header of floating-point values. */
bool vkml_listing_heads_floats(const char *line);

/* Adds "actual: ..." for this line to an error that is set, and then the lines around it. */
void vkml_listing_quote(const vkml_listing *listing, size_t line, vkml_error *err);

#endif
