/* `vkml help` and --help. */
#include "cli/help.h"

#include <string.h>

#include "cli/common/print.h"

enum {
    LINE_COLUMNS = 80,
    OPTION_COLUMNS = 32,
};

/* Prints the words of `text` from column `indent`, which the first line has reached already. */
static void print_wrapped(const char *text, int indent)
{
    int column = indent;
    while (*text) {
        int length = (int)strcspn(text, " ");
        if (column > indent && column + 1 + length > LINE_COLUMNS) {
            vkml_print("\n%*s", indent, "");
            column = indent;
        }
        int gap = column > indent;
        vkml_print("%*s%.*s", gap, "", length, text);
        column += gap + length;
        text += length + (text[length] == ' ');
    }
    vkml_print("\n");
}

vkml_option_synopsis vkml_help_synopsis(const vkml_cli_option *option)
{
    vkml_option_synopsis synopsis;
    const char letter[] = {'-', option->letter, ',', ' ', '\0'};
    snprintf(synopsis.text, sizeof synopsis.text, "%s--%s%s%s", option->letter ? letter : "",
             option->name, option->value ? " " : "", option->value ? option->value : "");
    return synopsis;
}

void vkml_help_overview(FILE *stream)
{
    vkml_print_styled(stream, VKML_PLAIN, "vkml: %s\n\n", vkml_cli_purpose);
    vkml_print_styled(stream, VKML_BOLD, "Usage:");
    vkml_print_styled(stream, VKML_PLAIN, " vkml COMMAND [OPTION]... [ARGUMENT]...\n\n");
    vkml_print_styled(stream, VKML_BOLD, "Commands:\n");
    for (const vkml_cli_command *command = vkml_cli_commands; command->name; command++) {
        vkml_print_styled(stream, VKML_PLAIN, "  %-11s%s\n", command->name, command->summary);
    }
    vkml_print_styled(stream, VKML_BOLD, "\nExamples:\n");
    vkml_print_styled(stream, VKML_PLAIN,
                      "  vkml init saxpy.slang -o saxpy.json\n"
                      "  vkml run saxpy.json\n\n"
                      "'vkml help COMMAND' gives a command's options, and 'vkml --version' the\n"
                      "versions in use.\n");
}

static void print_option(const vkml_cli_option *option)
{
    vkml_option_synopsis synopsis = vkml_help_synopsis(option);
    int indent = option->letter ? 2 : 6;
    int gap = OPTION_COLUMNS - indent - (int)strlen(synopsis.text);
    bool fits = gap >= 2;
    vkml_print("%*s%s%s%*s", indent, "", synopsis.text, fits ? "" : "\n",
               fits ? gap : OPTION_COLUMNS, "");
    print_wrapped(option->help, OPTION_COLUMNS);
}

void vkml_help_command(const vkml_cli_command *command)
{
    vkml_print_styled(stdout, VKML_BOLD, "Usage:");
    vkml_print(" vkml %s [OPTION]...%s%s\n\n", command->name, *command->operands ? " " : "",
               command->operands);
    print_wrapped(command->description, 0);
    vkml_print_styled(stdout, VKML_BOLD, "\nOptions:\n");
    VKML_CLI_EACH_OPTION(option, command) {
        print_option(option);
    }
    vkml_print_styled(stdout, VKML_BOLD, "\nExamples:\n");
    for (const vkml_cli_example *example = command->examples; example->purpose; example++) {
        vkml_print_styled(stdout, VKML_DIM, "  # %s\n", example->purpose);
        vkml_print("  %s\n", example->command_line);
    }
}

int vkml_help_main(const vkml_options *options, vkml_arena *arena)
{
    (void)arena;
    vkml_error err;
    if (options->operands.count) {
        const vkml_cli_command *command = vkml_cli_find_command(options->operands.items[0], &err);
        if (!command) {
            return vkml_print_error(&err);
        }
        vkml_help_command(command);
    } else if (options->completions) {
        if (!vkml_help_completions(options->completions, &err)) {
            return vkml_print_error(&err);
        }
    } else if (options->man) {
        vkml_help_man();
    } else if (options->markdown) {
        vkml_help_markdown();
    } else {
        vkml_help_overview(stdout);
    }
    return VKML_EXIT_OK;
}
