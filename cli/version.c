#include "base/version.h"

#include "cli/commands.h"
#include "cli/print.h"

int vkml_version_main(const vkml_options *options, vkml_arena *arena)
{
    (void)options;
    (void)arena;
    vkml_print("vkml %s\n", VKML_VERSION);
    return VKML_EXIT_OK;
}
