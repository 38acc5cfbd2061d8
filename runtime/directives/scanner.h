/* The words and numbers of one TEST_INPUT line. Blanks and comments may stand between them. */
#ifndef VKML_RUNTIME_DIRECTIVES_SCANNER_H
#define VKML_RUNTIME_DIRECTIVES_SCANNER_H

#include "base/arena.h"

typedef struct {
    vkml_arena *arena;
    const char *path;
    uint32_t line;
    const char *start, *at; /* of the whole line, and of what is left */
} vkml_scanner;

/* The first character of the next token; zero at the end. */
char vkml_scan_peek(vkml_scanner *scanner);

/* The place of the next token. */
vkml_loc vkml_scan_place(vkml_scanner *scanner);

/* Takes the next token if it is this word or mark. */
bool vkml_scan_accept(vkml_scanner *scanner, const char *token);
bool vkml_scan_expect(vkml_scanner *scanner, const char *token, vkml_error *err);

/* Fails with "expected WANTED, not 'x'". */
void vkml_scan_unexpected(vkml_scanner *scanner, const char *wanted, vkml_error *err);

bool vkml_scan_at_word(vkml_scanner *scanner);
const char *vkml_scan_word(vkml_scanner *scanner, vkml_error *err);

/* A number is 32 bits, which its spelling alone decides. */
typedef struct {
    enum {
        VKML_LITERAL_INTEGER,
        VKML_LITERAL_FLOAT,
        VKML_LITERAL_HALF
    } kind;
    uint32_t bits;
    double value; /* as written, before any rounding or cutting */
} vkml_literal;

bool vkml_scan_literal(vkml_scanner *scanner, vkml_literal *literal, vkml_error *err);

/* An integer from 0 to 2^31 - 1. */
bool vkml_scan_count(vkml_scanner *scanner, uint32_t *count, vkml_error *err);

#endif
