/* What the files of this folder share. */
#ifndef VKML_RUNTIME_DIRECTIVES_INPUTS_PRIVATE_H
#define VKML_RUNTIME_DIRECTIVES_INPUTS_PRIVATE_H

#include "base/arena.h"
#include "base/util.h"
#include "runtime/directives/inputs/inputs.h"
#include "runtime/plan/cursor.h"

/* ---- The words and numbers of one TEST_INPUT line. Blanks and comments may stand between them. */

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

/* ---- The numbers behind `random(...)`: MT19937 as Slang's runner has it, which differs from the
 * standard one in a tempering mask and in using the seeded state without a first twist. */

#define VKML_TWISTER_WORDS 624

/* Zero is a generator at its start. */
typedef struct {
    uint32_t state[VKML_TWISTER_WORDS];
    uint64_t drawn;
    uint64_t asked; /* values that inputs have asked for, some of which take no draw */
} vkml_twister;

uint32_t vkml_twister_next(vkml_twister *twister);

/* ---- The kinds of input that take options in parentheses: `ubuffer(data=[1 2], stride=4)`. */

/* Reads a kind and its options into a zeroed input. All lines of a file share the generator. */
bool vkml_resource_parse(vkml_scanner *scanner, vkml_twister *twister, vkml_input *input,
                         vkml_error *err);

/* ---- The half of the binder that makes buffers, textures and samplers, and puts them in place. */

/* The bindings of the bindless heap. */
enum {
    VKML_HEAP_SAMPLERS,
    VKML_HEAP_COMBINED,
    VKML_HEAP_RESOURCES,
    VKML_HEAP_BINDINGS
};

typedef struct {
    vkml_arena *arena;
    const vkml_request *request;
    const vkml_kernel *kernel;
    vkml_test_binding *result;
    uint64_t total_bytes, output_bytes;
    uint32_t heap_counts[VKML_HEAP_BINDINGS], heap_textures;
} vkml_test_binder;

/* Writes from the cursor on, as far as its block reaches. */
void vkml_slot_write(const vkml_cursor *cursor, const void *bytes, uint64_t size_bytes);

/* Binds a new buffer of zeros at the cursor, and gives its index. */
bool vkml_slot_new_buffer(vkml_test_binder *binder, const vkml_cursor *cursor, vkml_loc at,
                          uint64_t size_bytes, uint32_t *buffer, vkml_error *err);

/* Binds an input that is a buffer, texture, sampler or acceleration structure. */
bool vkml_slot_bind(vkml_test_binder *binder, const vkml_cursor *cursor, const vkml_input *input,
                    vkml_error *err);

/* Warns that an input has no effect on what is at the cursor; `reason` reads on from "as". */
bool vkml_slot_warn(vkml_test_binder *binder, const vkml_cursor *cursor, const vkml_input *input,
                    const char *reason, vkml_error *err);

#endif
