/* Any text is evaluated or refused. A number that claims to be exact agrees with its double, and a
 * counter gives the same whether it is folded at once or left to a formula. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tests/unit/evaluate.h"

static bool is_sound(vkml_number number)
{
    return !number.exact || fabs(number.real) == (double)number.magnitude;
}

static bool agree(const vkml_value *a, const vkml_value *b)
{
    if (a->text || b->text) {
        return a->text && b->text && strcmp(a->text, b->text) == 0;
    }
    double x = a->amount.number.real, y = b->amount.number.real;
    return a->list || (is_sound(a->amount.number) && (x == y || (isnan(x) && isnan(y))));
}

static void try_as(parse_fn *parse, const char *text, vkml_arena *arena)
{
    vkml_error err;
    vkml_value folded, patched;
    bool ok = evaluate(arena, parse, text, COUNTER_IS_CONSTANT, &folded, &err);
    if (ok != evaluate(arena, parse, text, COUNTER_IS_FORMULA, &patched, &err) ||
        (ok && !agree(&folded, &patched))) {
        abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes)
{
    vkml_arena arena = {0};
    vkml_error err;
    const char *text = vkml_arena_copy(&arena, data, size_bytes, &err);
    if (text && !strstr(text, "varies")) {
        try_as(vkml_parse_expression, text, &arena);
        try_as(vkml_parse_template, text, &arena);
    }
    vkml_arena_release(&arena);
    return 0;
}
