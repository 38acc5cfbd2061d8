/* `vkml run`: the cases of one job. */
#include "cli/commands.h"
#include "cli/suite/suite.h"

int vkml_run_main(const vkml_options *options, vkml_arena *arena)
{
    (void)arena; /* each round has its own */
    vkml_pool_desc desc = {
        .options = options, .capture = options->json, .saves_memory = !options->watch};
    return vkml_run_rounds(&desc, vkml_run_single_file, &(vkml_strings){0});
}
