/* The reference to the commands, as a man page and as the manual's docs/commands.md. */
#include <ctype.h>
#include <string.h>

#include "base/version.h"
#include "cli/common/print.h"
#include "cli/help.h"

typedef struct {
    const char *term, *meaning;
} definition;

/* A markup language. In each format, %s stands for the text. */
typedef struct {
    const char *section, *usage, *paragraph;
    const char *list_head; /* takes the heading of the terms */
    const char *term, *meaning;
    const char *example_head, *example_purpose, *example_line, *example_foot;
    /* The characters that need a backslash in prose and in terms. */
    const char *special_in_prose, *special_in_terms;
} markup;

static const markup roff = {
    .section = ".SH \"%s\"\n",
    .usage = ".B %s\n",
    .paragraph = ".PP\n%s\n",
    .list_head = "",
    .term = ".TP\n.B %s\n",
    .meaning = "\\&%s\n",
    .example_head = ".PP\n.EX\n",
    .example_purpose = "# %s\n",
    .example_line = "%s\n",
    .example_foot = ".EE\n",
    .special_in_prose = "-\\",
    .special_in_terms = "-\\",
};

static const markup markdown = {
    .section = "\n## %s\n",
    .usage = "\n`%s`\n",
    .paragraph = "\n%s\n",
    .list_head = "\n| %s | Meaning |\n|---|---|\n",
    .term = "| `%s` ",
    .meaning = "| %s |\n",
    .example_head = "\n```sh\n",
    .example_purpose = "# %s\n",
    .example_line = "%s\n",
    .example_foot = "```\n",
    .special_in_prose = "",
    .special_in_terms = "|",
};

static const char introduction[] =
    "Results go to standard output, and diagnostics and progress to standard error. An error reads "
    "file:line:column: message. Colour and progress are shown only on a terminal. Options may "
    "stand before or after the arguments, and -- ends them.";

static const definition exit_codes[] = {
    {"0", "all checks hold"},
    {"1", "a check failed: a mismatch, a wrong gradient, a finding of --check, or a slowdown "
          "against --baseline; for test, any test failed or broke"},
    {"2", "the input is wrong: the usage, a job, a data file, or a shader that does not compile; "
          "for test, the usage, or no test was found"},
    {"3", "the environment failed: no device or a lost one, a time-out, a lack of memory or disk "
          "space, or a crash in the compiler or driver"},
    {"77", "the device lacks a feature or a limit that the job needs; test counts these as skips"},
    {0},
};

static const char exit_code_note[] =
    "Over several cases the code is the first of 2, 3 and 1 that occurs, and 77 only if every case "
    "was skipped.";

static const definition variables[] = {
    {"VKML_DEVICE", "the device to use where --device is not given; by default a GPU where there "
                    "is one, else the software device"},
    {"VKML_CACHE_DIR", "the folder of compiled kernels; by default vkml in the XDG cache folder"},
    {"VKML_CACHE_MB", "the limit on that folder's size; by default 512"},
    {"VKML_HOME",
     "the folder with Slang, Vulkan and the kernel library, if not that of vkml itself"},
    {"VKML_SLANG_DIR", "a Slang installation to use in place of the bundled one"},
    {"VKML_VALIDATE", "if 1, any message of the Vulkan validation layer fails the run"},
    {"NO_COLOR", "if not empty, nothing is printed in colour"},
    {0},
};

/* Prints `format` with `text` in the place of its %s. */
static void print_marked(const char *format, const char *text, const char *special)
{
    const char *gap = strstr(format, "%s");
    if (!gap) {
        return;
    }
    vkml_print("%.*s", (int)(gap - format), format);
    for (; *text; text++) {
        vkml_print("%s%c", strchr(special, *text) ? "\\" : "", *text);
    }
    vkml_print("%s", gap + 2);
}

static void print_prose(const markup *language, const char *format, const char *text)
{
    print_marked(format, text, language->special_in_prose);
}

static void print_definition(const markup *language, const char *term, const char *meaning)
{
    char sentence[512];
    snprintf(sentence, sizeof sentence, "%c%s", toupper((unsigned char)*meaning), meaning + 1);
    print_marked(language->term, term, language->special_in_terms);
    print_prose(language, language->meaning, sentence);
}

static void print_definitions(const markup *language, const char *heading, const definition *list)
{
    print_prose(language, language->list_head, heading);
    for (; list->term; list++) {
        print_definition(language, list->term, list->meaning);
    }
}

static void print_command(const markup *language, const vkml_cli_command *command)
{
    char line[128];
    snprintf(line, sizeof line, "vkml %s", command->name);
    print_prose(language, language->section, line);
    snprintf(line, sizeof line, "vkml %s [OPTION]...%s%s", command->name,
             *command->operands ? " " : "", command->operands);
    print_prose(language, language->usage, line);
    print_prose(language, language->paragraph, command->description);

    print_prose(language, language->list_head, "Option");
    VKML_CLI_EACH_OPTION(option, command) {
        print_definition(language, vkml_help_synopsis(option).text, option->help);
    }
    vkml_print("%s", language->example_head);
    for (const vkml_cli_example *example = command->examples; example->purpose; example++) {
        print_prose(language, language->example_purpose, example->purpose);
        print_prose(language, language->example_line, example->command_line);
    }
    vkml_print("%s", language->example_foot);
}

static void print_reference(const markup *language, const char *exit_title,
                            const char *environment_title)
{
    print_prose(language, language->paragraph, introduction);
    print_prose(language, language->list_head, "Command");
    for (const vkml_cli_command *command = vkml_cli_commands; command->name; command++) {
        print_definition(language, command->name, command->summary);
    }
    print_definition(language, "--version", "name the versions of vkml, Slang and SPIRV-Tools");
    for (const vkml_cli_command *command = vkml_cli_commands; command->name; command++) {
        print_command(language, command);
    }
    print_prose(language, language->section, exit_title);
    print_definitions(language, "Code", exit_codes);
    print_prose(language, language->paragraph, exit_code_note);
    print_prose(language, language->section, environment_title);
    print_definitions(language, "Variable", variables);
}

void vkml_help_man(void)
{
    vkml_print(".TH VKML 1 \"\" \"vkml %s\" \"User Commands\"\n", VKML_VERSION);
    vkml_print(".SH NAME\nvkml \\- %s\n", vkml_cli_purpose);
    vkml_print(".SH SYNOPSIS\n.B vkml\nCOMMAND [OPTION]... [ARGUMENT]...\n.SH DESCRIPTION\n");
    print_reference(&roff, "EXIT STATUS", "ENVIRONMENT");
}

void vkml_help_markdown(void)
{
    vkml_print("<!-- Made from cli/commands.c by `vkml help --markdown > docs/commands.md`. -->\n");
    vkml_print("# Commands\n");
    print_reference(&markdown, "Exit codes", "Environment");
}
