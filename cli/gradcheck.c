/* `vkml gradcheck`: the derivatives of a function, or of each case of a job. */
#include "runtime/tools/gradcheck.h"
#include "cli/commands.h"
#include "cli/common/print.h"
#include "cli/suite/suite.h"

/* The two forms take different options, and none may be passed over in silence. */
static const char *find_misuse(const vkml_options *options)
{
    const char *path = options->operands.items[0];
    if (options->operands.count == 2 && vkml_path_has_extension(path, ".json")) {
        return "a job takes no function's name";
    }
    if (options->operands.count == 2) {
        return options->params.count || options->case_name
                   ? "-p and --case apply to a job, not to a function"
                   : NULL;
    }
    if (vkml_path_has_extension(path, ".slang")) {
        return "name the function to check: vkml gradcheck FILE.slang FUNCTION";
    }
    bool for_function = options->ranges.count || options->specialize.count ||
                        options->defines.count || options->include.count ||
                        options->slang_flags.count || options->scalar_layout ||
                        options->column_major || options->fast_math;
    return for_function ? "a job is checked at its buffers' own values, and compiled as it says; "
                          "-p sets its params"
                        : NULL;
}

static int check_round(vkml_suite *suite)
{
    suite->gradients_only = true;
    return vkml_run_single_file(suite);
}

int vkml_gradcheck_main(const vkml_options *options, vkml_arena *arena)
{
    (void)arena; /* each round has its own */
    vkml_error err;
    const char *misuse = find_misuse(options);
    if (misuse) {
        vkml_error_set(&err, VKML_ERR_INPUT, VKML_NOWHERE, "%s", misuse);
        return vkml_print_error(&err);
    }
    if (options->samples > VKML_MAX_GRADCHECK_SAMPLES) {
        vkml_error_set(&err, VKML_ERR_INPUT, VKML_NOWHERE, "--samples takes at most %d",
                       VKML_MAX_GRADCHECK_SAMPLES);
        return vkml_print_error(&err);
    }
    vkml_pool_desc desc = {.options = options, .capture = options->json};
    return vkml_run_rounds(&desc, check_round, &(vkml_strings){0});
}
