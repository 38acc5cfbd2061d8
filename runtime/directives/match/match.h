/* What a test printed, and the two things to hold that against: a golden file, or check lines. */
#ifndef VKML_RUNTIME_DIRECTIVES_MATCH_MATCH_H
#define VKML_RUNTIME_DIRECTIVES_MATCH_MATCH_H

#include "base/events.h"
#include "base/file.h"
#include "base/tensor/dtype.h"
#include "base/text.h"

/* ---- The text that a test's checks are held against: its buffers, printed one value to a line. */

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

/* ---- Holds a listing against the text that a file expects. */

typedef struct {
    const char *path;
    vkml_strings lines; /* without the blank ones at the end */
} vkml_golden;

bool vkml_golden_parse(vkml_arena *arena, const char *text, const char *path, vkml_golden *golden,
                       vkml_error *err);

/* Whether it holds no value, and so would match any buffer. */
bool vkml_golden_is_empty(const vkml_golden *golden);

/* Floats match within a tolerance, and lines beyond the golden's go unchecked. A difference is
 * VKML_ERR_CHECK, at the golden's line. */
bool vkml_golden_match_buffers(const vkml_golden *golden, vkml_listing *listing, vkml_error *err);

/* Every line must be the same, and none may be added. */
bool vkml_golden_match_exactly(const vkml_golden *golden, vkml_listing *listing, vkml_error *err);

/* ---- The check lines of a file, by the rules of LLVM's FileCheck. */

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

/* ---- Holds a listing against a file's check lines, as LLVM's FileCheck does by default. */

/* A check that does not hold is VKML_ERR_CHECK, and a wrongly written one VKML_ERR_INPUT, each at
 * the check's line. Warns if all hold without looking at any value of a buffer. */
bool vkml_filecheck(const vkml_checks *checks, vkml_listing *listing, const vkml_events *events,
                    vkml_error *err);

#endif
