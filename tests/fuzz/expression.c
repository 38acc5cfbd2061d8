/* Any text is evaluated or refused, and a number that claims to be exact agrees with its double. */
#include "runtime/job/expression.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool ask(const void *context, vkml_question question, const char *subject, vkml_value *value,
                vkml_error *err)
{
    (void)context;
    *value = (vkml_value){question == VKML_ASK_DTYPE ? subject : NULL,
                          vkml_number_from_uint(strlen(subject))};
    return subject[0] != 'x' || vkml_fail(err, VKML_ERR_INPUT, VKML_NOWHERE, "unknown name");
}

static bool is_sound(vkml_value value)
{
    return value.text || !value.number.exact ||
           fabs(value.number.real) == (double)value.number.magnitude;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes)
{
    vkml_arena arena = {0};
    vkml_error err;
    unsigned depth = 0;
    vkml_environment environment = {ask, NULL, &arena, &depth, .dry = size_bytes % 4 == 0};
    vkml_value value;
    const char *text = vkml_arena_copy(&arena, data, size_bytes, &err);
    if (text &&
        ((vkml_evaluate(&environment, text, &value, &err) && !is_sound(value)) ||
         (vkml_interpolate(&environment, text, &value, &err) && !is_sound(value)) || depth)) {
        abort();
    }
    vkml_arena_release(&arena);
    return 0;
}
