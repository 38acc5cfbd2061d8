/* The check lines of a file, by the rules of LLVM's FileCheck. */
#ifndef VKML_RUNTIME_DIRECTIVES_CHECKS_H
#define VKML_RUNTIME_DIRECTIVES_CHECKS_H

#include "base/text.h"

#define VKML_COUNT_SUFFIX "-COUNT-"

typedef enum {
    VKML_CHECK_PLAIN,
    VKML_CHECK_NEXT,
    VKML_CHECK_SAME,
    VKML_CHECK_EMPTY,
    VKML_CHECK_LABEL,
    VKML_CHECK_DAG,
    VKML_CHECK_NOT,
} vkml_check_kind;

typedef struct {
    const char *text; /* "-NEXT" */
    vkml_check_kind kind;
} vkml_check_suffix;

/* Ends with a NULL text. */
extern const vkml_check_suffix vkml_check_suffixes[];

typedef struct {
    vkml_check_kind kind;
    vkml_loc at;
    const char *label; /* "CHECK-NEXT" */
    const char *pattern;
    uint32_t count;
    bool literal; /* {LITERAL}: brackets and braces stand for themselves */
} vkml_check;

typedef VKML_LIST(vkml_check) vkml_checks;

/* Finds the checks with this prefix in a file's text; there may be none. */
bool vkml_checks_parse(vkml_arena *arena, const char *text, const char *path, const char *prefix,
                       vkml_checks *checks, vkml_error *err);

/* A copy in which each run of blanks is one space, as patterns and text are compared. */
const char *vkml_squeeze_blanks(vkml_arena *arena, const char *text, vkml_error *err);

#endif
