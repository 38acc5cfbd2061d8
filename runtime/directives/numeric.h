/* FileCheck's variables, and its numeric blocks: [[#%X,NAME:== expression]]. Errors have no
 * place. */
#ifndef VKML_RUNTIME_DIRECTIVES_NUMERIC_H
#define VKML_RUNTIME_DIRECTIVES_NUMERIC_H

#include "base/text.h"

/* Holds both int64_t and uint64_t, between which all values lie. */
__extension__ typedef __int128 vkml_wide;

typedef struct {
    char conversion; /* u, d, x or X; zero if not stated */
    bool prefixed;   /* with "0x" */
    uint8_t precision;
} vkml_numeric_format;

typedef struct {
    const char *name;
    const char *text; /* as captured */
    vkml_wide number;
    vkml_numeric_format format; /* with no conversion, the variable holds only text */
    size_t piece; /* that captures it, in the pattern being built; 0 once it has its value */
} vkml_variable;

typedef VKML_LIST(vkml_variable) vkml_variables;

/* Of the variable's name that `text` starts with; 0 if it starts with none. */
size_t vkml_variable_name_length(const char *text);

/* The last one of that name, or NULL. */
vkml_variable *vkml_variable_find(const vkml_variables *variables, const char *name, size_t length);

typedef struct {
    const char *defines; /* or NULL */
    vkml_numeric_format format;
    const char *expression; /* the regular one that matches its value, or any if it has none */
} vkml_numeric_block;

/* Reads what stands between "[[#" and "]]" on this line of the file. */
bool vkml_numeric_parse(vkml_arena *arena, const char *text, const vkml_variables *variables,
                        uint32_t line, vkml_numeric_block *block, vkml_error *err);

/* The value of text that a block has matched. */
bool vkml_numeric_read(const char *text, vkml_numeric_format format, vkml_wide *number,
                       vkml_error *err);

#endif
