/* An early exit for work that can fail in hundreds of places and has only arenas to free, such as a
 * parser. As in Lua, the first fault leaves by longjmp, so what returns has succeeded. Such work
 * keeps that to itself: its entry point is an ordinary call that returns false. */
#ifndef VKML_BASE_ESCAPE_H
#define VKML_BASE_ESCAPE_H

#include <setjmp.h>

#include "base/error.h"

/* Start with `{.err = err}`. */
typedef struct {
    vkml_error *err;
    jmp_buf *target; /* of the innermost vkml_try */
} vkml_escape;

/* False if the work throws. These may nest. */
bool vkml_try(vkml_escape *escape, void (*work)(void *context), void *context);

/* The same, but a lack of memory is thrown on, to the vkml_try around this. */
bool vkml_catch(vkml_escape *escape, void (*work)(void *context), void *context);

/* Ends the innermost vkml_try, with the error that has been set. */
_Noreturn void vkml_throw(const vkml_escape *escape);

/* For the result of a call that sets the escape's error when it fails. */
static inline void vkml_must(const vkml_escape *escape, bool succeeded)
{
    if (!succeeded) {
        vkml_throw(escape);
    }
}

/* The same of one that returns memory. */
static inline void *vkml_must_have(const vkml_escape *escape, void *memory)
{
    vkml_must(escape, memory);
    return memory;
}

#endif
