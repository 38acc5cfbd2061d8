/* FileCheck's patterns, with their variables and regular expressions. */
#ifndef VKML_RUNTIME_DIRECTIVES_MATCH_PATTERN_H
#define VKML_RUNTIME_DIRECTIVES_MATCH_PATTERN_H

#include "base/text.h"
#include "runtime/directives/match/match.h"

/* ---- POSIX extended regular expressions, as FileCheck needs them: a row of pieces, each of which
 * is text, an expression, or the same text as an earlier piece. libc's regexec takes minutes over
 * some short ones, and reads escapes such as \b that FileCheck does not. Errors have no place. */

/* A state of the automaton. All but a jump lead on to the next one. */
typedef struct {
    enum {
        VKML_ERE_TAKE, /* one character of `set` */
        VKML_ERE_LINE_START,
        VKML_ERE_LINE_END,
        VKML_ERE_FORK, /* leads `skip` states on as well */
        VKML_ERE_JUMP, /* leads only there */
    } kind;
    int32_t skip;
    uint8_t set[256 / 8];
} vkml_ere_state;

typedef struct {
    size_t first, end; /* of its states */
    size_t repeats;    /* the number of the piece whose text it matches again; or 0 */
} vkml_ere_piece;

/* Start with `{.arena = arena}`. */
typedef struct {
    vkml_arena *arena;
    VKML_LIST(vkml_ere_state) states;
    VKML_LIST(vkml_ere_piece) pieces;
} vkml_ere;

/* Each adds one piece. Their numbers count from 1. */
bool vkml_ere_add_text(vkml_ere *ere, const char *text, size_t length, vkml_error *err);
bool vkml_ere_add_expression(vkml_ere *ere, const char *expression, vkml_error *err);
bool vkml_ere_add_repeat(vkml_ere *ere, size_t piece, vkml_error *err);

/* ---- Finds a regular expression in a text. That takes time in step with the size of each, but
 * sharing a match out among the pieces can take far more, and so has a limit. Errors have no place.
 */

/* Takes the first match, the longest there, and then the longest for each piece in turn. The ends
 * of the text are ends of lines. `*bounds` is NULL if there is no match, and else belongs to the
 * expression's arena: piece number N runs from item N - 1 to item N. Without `divided`, only the
 * first and the last item need be set. */
bool vkml_ere_search(const vkml_ere *ere, const char *text, size_t length, bool divided,
                     const size_t **bounds, vkml_error *err);

/* ---- FileCheck's variables, and its numeric blocks: [[#%X,NAME:== expression]]. Errors have no
 * place. */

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

/* ---- Looks for one check's pattern: text, with {{regular expressions}} and [[variables]] in it.
 */

/* Characters of the text, up to but not including `end`. */
typedef struct {
    size_t start, end;
} vkml_range;

/* A text being checked, and what its checks have captured. Release `scratch` when done. */
typedef struct {
    vkml_arena *arena;
    const char *text;
    vkml_variables variables;
    vkml_arena scratch;
} vkml_matcher;

/* Finds the first match within `range`, and captures its variables. Finding none is no failure; a
 * pattern that is wrongly written is. */
bool vkml_pattern_find(vkml_matcher *matcher, const vkml_check *check, vkml_range range,
                       bool *found, vkml_range *match, vkml_error *err);

/* Adds the values of the variables that the check names to an error that is set. */
void vkml_pattern_explain(const vkml_matcher *matcher, const vkml_check *check, vkml_error *err);

#endif
