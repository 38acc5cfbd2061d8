/* C structs whose members lie where a kernel has them. */
#ifndef VKML_CLI_DESCRIBE_STRUCTS_H
#define VKML_CLI_DESCRIBE_STRUCTS_H

#include "compiler/spirv/kernel.h"

typedef struct {
    const char *wanted, *body; /* equal ones are defined once */
    const char *name;
} vkml_c_struct;

/* Start with the first four members. */
typedef struct {
    vkml_text *text; /* gets the definitions, each after those that it uses */
    const char *prefix;
    vkml_strings *symbols; /* that the header has used */
    vkml_error *err;
    VKML_LIST(vkml_c_struct) defined;
} vkml_c_structs;

/* Defines PREFIX_`name` for a struct's ordinary data, padded to `size_bytes`, with assertions. */
bool vkml_c_define(vkml_c_structs *structs, const vkml_type *type, const char *name,
                   uint64_t size_bytes);

/* Appends text that can stand inside a C comment. */
void vkml_c_comment_text(vkml_text *text, const char *content);

#endif
