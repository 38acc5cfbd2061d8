#include "cli/common/options.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

vkml_request vkml_options_request(const vkml_options *options)
{
    return (vkml_request){.path = options->operands.items[0],
                          .entry = options->entry,
                          .function = options->function,
                          .derivative = options->derivative,
                          .specialize = options->specialize,
                          .defines = options->defines,
                          .include = options->include,
                          .flags = options->slang_flags,
                          .scalar_layout = options->scalar_layout,
                          .column_major = options->column_major,
                          .fast_math = options->fast_math};
}

const char *vkml_options_device(const vkml_options *options)
{
    const char *choice = options->device ? options->device : getenv("VKML_DEVICE");
    return choice ? choice : "";
}

bool vkml_options_pick_cases(const vkml_options *options, const vkml_strings *names, size_t *first,
                             size_t *end, vkml_error *err)
{
    *first = 0;
    *end = names->count;
    if (!options->case_name) {
        return true;
    }
    vkml_suggestion suggestion = {.wrong = options->case_name};
    for (size_t i = 0; i < names->count; i++) {
        if (strcmp(names->items[i], options->case_name) == 0) {
            *first = i;
            *end = i + 1;
            return true;
        }
        vkml_suggestion_offer(&suggestion, names->items[i]);
    }
    vkml_error_set(err, VKML_ERR_INPUT, (vkml_loc){.path = options->operands.items[0]},
                   "no case is named '%s'", options->case_name);
    vkml_suggestion_append(&suggestion, err);
    return false;
}
