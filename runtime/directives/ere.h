/* POSIX extended regular expressions, as FileCheck needs them: a row of pieces, each of which is
 * text, an expression, or the same text as an earlier piece. libc's regexec takes minutes over some
 * short ones, and reads escapes such as \b that FileCheck does not. Errors have no place. */
#ifndef VKML_RUNTIME_DIRECTIVES_ERE_H
#define VKML_RUNTIME_DIRECTIVES_ERE_H

#include "base/text.h"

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

#endif
