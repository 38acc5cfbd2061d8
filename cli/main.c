#include <string.h>

#include "base/text.h"
#include "cli/common/print.h"
#include "cli/help.h"
#include "cli/worker/worker.h"

static int refuse_usage(const vkml_cli_command *command, const vkml_error *err)
{
    int code = vkml_print_error(err);
    vkml_print_styled(stderr, VKML_PLAIN, "See 'vkml help%s%s'.\n", command ? " " : "",
                      command ? command->name : "");
    return code;
}

static bool is_either(const char *argument, const char *one, const char *other)
{
    return strcmp(argument, one) == 0 || strcmp(argument, other) == 0;
}

static int refuse_early_option(const char *argument)
{
    vkml_error err;
    vkml_error_set(&err, VKML_ERR_INPUT, VKML_NOWHERE, "expected a command before '%s'", argument);
    vkml_suggestion suggestion = {.wrong = argument};
    vkml_suggestion_offer(&suggestion, "--help");
    vkml_suggestion_offer(&suggestion, "--version");
    vkml_suggestion_append(&suggestion, &err);
    return refuse_usage(NULL, &err);
}

static int dispatch(char *const *arguments, vkml_options *options, vkml_arena *arena)
{
    const char *name = arguments[0];
    if (!name) {
        vkml_help_overview(stderr);
        return VKML_EXIT_INPUT;
    }
    if (is_either(name, "--version", "-V")) {
        return vkml_version_main(options, arena);
    }
    name = is_either(name, "--help", "-h") ? "help" : name;
    if (name[0] == '-') {
        return refuse_early_option(name);
    }
    vkml_error err;
    const vkml_cli_command *command = vkml_cli_find_command(name, &err);
    if (!command || !vkml_options_parse(command, arguments + 1, arena, options, &err)) {
        return refuse_usage(command, &err);
    }
    if (options->help) {
        vkml_help_command(command);
        return VKML_EXIT_OK;
    }
    return command->main(options, arena);
}

int main(int count, char **arguments)
{
    vkml_workers_prepare();
    vkml_print_start();

    vkml_options options = {0};
    vkml_arena arena = {0};
    int code = dispatch(arguments + (count > 0), &options, &arena);
    vkml_arena_release(&arena);

    vkml_error err;
    if (vkml_workers_any_ended_badly()) {
        vkml_error_set(&err, VKML_ERR_ENVIRONMENT, VKML_NOWHERE, "a worker failed as it ended");
        code = vkml_print_error(&err);
    }
    return vkml_print_flush(&err) ? code : vkml_print_error(&err);
}
