/* Completion scripts for bash, zsh and fish. */
#include <string.h>

#include "cli/common/print.h"
#include "cli/help.h"

typedef enum {
    COMPLETE_NOTHING,
    COMPLETE_FILES,
    COMPLETE_FOLDERS,
    COMPLETE_WORDS,
} completion_kind;

typedef struct {
    completion_kind kind;
    char list[256]; /* of words, or of the files' extensions (none for any), apart by spaces */
} completion;

static void replace_all(char *text, char from, char to)
{
    for (char *at = strchr(text, from); at; at = strchr(at + 1, from)) {
        *at = to;
    }
}

static completion complete_value(const vkml_cli_option *option)
{
    completion value = {COMPLETE_NOTHING, ""};
    if (strcmp(option->value, "FILE") == 0) {
        value.kind = COMPLETE_FILES;
    } else if (strcmp(option->value, "DIR") == 0) {
        value.kind = COMPLETE_FOLDERS;
    } else if (strchr(option->value, '|')) {
        value.kind = COMPLETE_WORDS;
        snprintf(value.list, sizeof value.list, "%s", option->value);
        replace_all(value.list, '|', ' ');
    }
    return value;
}

static completion complete_command(void)
{
    completion names = {COMPLETE_WORDS, ""};
    for (const vkml_cli_command *command = vkml_cli_commands; command->name; command++) {
        size_t length = strlen(names.list);
        snprintf(names.list + length, sizeof names.list - length, "%s%s", length ? " " : "",
                 command->name);
    }
    return names;
}

static completion complete_operand(const vkml_cli_command *command)
{
    if (command->main == vkml_help_main) {
        return complete_command();
    }
    completion operand = {COMPLETE_NOTHING, ""};
    if (command->extensions || command->words) {
        operand.kind = command->extensions ? COMPLETE_FILES : COMPLETE_WORDS;
        snprintf(operand.list, sizeof operand.list, "%s",
                 command->extensions ? command->extensions : command->words);
    }
    return operand;
}

/* Prints a description that stands inside single quotes, with a backslash before each `special`. */
static void print_description(const char *text, const char *special)
{
    for (; *text; text++) {
        if (*text == '\'') {
            vkml_print("'\\''");
        } else {
            vkml_print("%s%c", strchr(special, *text) ? "\\" : "", *text);
        }
    }
}

/* ---- bash */

static void print_bash_reply(completion reply)
{
    static const char *const kinds[] = {
        [COMPLETE_NOTHING] = "nothing",
        [COMPLETE_FILES] = "files",
        [COMPLETE_FOLDERS] = "folders",
        [COMPLETE_WORDS] = "words",
    };
    vkml_print("_vkml_reply %s %s;;\n", kinds[reply.kind], reply.list);
}

static void print_bash_command(const vkml_cli_command *command)
{
    vkml_print("    %s)\n        case $previous:$word in\n", command->name);
    VKML_CLI_EACH_OPTION(option, command) {
        if (option->value) {
            vkml_print("        --%s:*", option->name);
            if (option->letter) {
                vkml_print(" | -%c:*", option->letter);
            }
            vkml_print(") ");
            print_bash_reply(complete_value(option));
        }
    }
    vkml_print("        *:-*) _vkml_reply words");
    VKML_CLI_EACH_OPTION(option, command) {
        vkml_print(" --%s", option->name);
    }
    vkml_print(";;\n        *) ");
    print_bash_reply(complete_operand(command));
    vkml_print("        esac;;\n");
}

static void print_bash(void)
{
    vkml_print(
        "%s", "_vkml_reply() {\n"
              "    local kind=$1 extension\n"
              "    shift\n"
              "    [[ $kind == files || $kind == folders ]] && compopt -o filenames 2>/dev/null\n"
              "    mapfile -t COMPREPLY < <(\n"
              "        case $kind:$# in\n"
              "        words:*) compgen -W \"$*\" -- \"$word\";;\n"
              "        files:0) compgen -f -- \"$word\";;\n"
              "        files:* | folders:*)\n"
              "            compgen -d -- \"$word\"\n"
              "            for extension; do compgen -f -X \"!*.$extension\" -- \"$word\"; done;;\n"
              "        esac)\n"
              "}\n\n"
              "_vkml() {\n"
              "    local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD-1]}\n"
              "    # Bash splits --name=value at the sign.\n"
              "    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD-2]}\n"
              "    [[ $previous:$word == --*:= ]] && word=\n");
    vkml_print("    if ((COMP_CWORD == 1)); then\n"
               "        _vkml_reply words %s --help --version\n"
               "        return\n"
               "    fi\n"
               "    case ${COMP_WORDS[1]} in\n",
               complete_command().list);
    for (const vkml_cli_command *command = vkml_cli_commands; command->name; command++) {
        print_bash_command(command);
    }
    vkml_print("    esac\n}\n\ncomplete -F _vkml vkml\n");
}

/* ---- zsh */

static void print_zsh_action(completion action)
{
    if (action.kind == COMPLETE_WORDS) {
        vkml_print("(%s)", action.list);
    } else if (action.kind == COMPLETE_FILES && *action.list) {
        replace_all(action.list, ' ', '|');
        vkml_print("_files -g \"*.(%s)(-.)\"", action.list);
    } else if (action.kind != COMPLETE_NOTHING) {
        vkml_print("_files%s", action.kind == COMPLETE_FOLDERS ? " -/" : "");
    }
}

static void print_zsh_option(const vkml_cli_option *option)
{
    const char *takes = option->value ? "=" : "";
    if (option->letter) {
        vkml_print("            '*'{-%c%s,--%s%s}'[", option->letter, option->value ? "+" : "",
                   option->name, takes);
    } else {
        vkml_print("            '*--%s%s[", option->name, takes);
    }
    print_description(option->help, "[]:\\");
    vkml_print("]");
    if (option->value) {
        vkml_print(":");
        print_description(option->value, ":");
        vkml_print(":");
        print_zsh_action(complete_value(option));
    }
    vkml_print("' \\\n");
}

static void print_zsh(void)
{
    vkml_print("#compdef vkml\n\n_vkml() {\n    local -a commands=(\n");
    for (const vkml_cli_command *command = vkml_cli_commands; command->name; command++) {
        vkml_print("        '%s:", command->name);
        print_description(command->summary, "");
        vkml_print("'\n");
    }
    vkml_print("    )\n"
               "    if ((CURRENT == 2)); then\n"
               "        _describe command commands\n"
               "        return\n"
               "    fi\n"
               "    shift words\n"
               "    ((CURRENT--))\n"
               "    case $words[1] in\n");
    for (const vkml_cli_command *command = vkml_cli_commands; command->name; command++) {
        vkml_print("    %s)\n        _arguments -s \\\n", command->name);
        VKML_CLI_EACH_OPTION(option, command) {
            print_zsh_option(option);
        }
        vkml_print("            '*:argument:");
        print_zsh_action(complete_operand(command));
        vkml_print("';;\n");
    }
    vkml_print("    esac\n}\n\n"
               "if [[ $funcstack[1] == _vkml ]]; then _vkml \"$@\"; else compdef _vkml vkml; fi\n");
}

/* ---- fish */

static void print_fish_arguments(completion arguments)
{
    if (arguments.kind == COMPLETE_WORDS) {
        vkml_print(" -a '%s'", arguments.list);
    } else if (arguments.kind == COMPLETE_FOLDERS) {
        vkml_print(" -a '(__fish_complete_directories)'");
    } else if (arguments.kind == COMPLETE_FILES) {
        vkml_print(" -F");
    }
    vkml_print("\n");
}

static void print_fish_command(const vkml_cli_command *command)
{
    vkml_print("\ncomplete -c vkml -n __fish_use_subcommand -a %s -d '", command->name);
    print_description(command->summary, "\\");
    vkml_print("'\ncomplete -c vkml -n '__vkml_runs %s'", command->name);
    print_fish_arguments(complete_operand(command));
    VKML_CLI_EACH_OPTION(option, command) {
        vkml_print("complete -c vkml -n '__vkml_runs %s' -l %s", command->name, option->name);
        if (option->letter) {
            vkml_print(" -s %c", option->letter);
        }
        vkml_print(" -d '");
        print_description(option->help, "\\");
        vkml_print("'%s", option->value ? " -r" : "");
        print_fish_arguments(option->value ? complete_value(option) : (completion){0});
    }
}

static void print_fish(void)
{
    vkml_print("function __vkml_runs\n"
               "    set -l words (commandline -opc)\n"
               "    test \"$words[2]\" = $argv[1]\n"
               "end\n\n"
               "complete -c vkml -f\n");
    for (const vkml_cli_command *command = vkml_cli_commands; command->name; command++) {
        print_fish_command(command);
    }
}

bool vkml_help_completions(const char *shell, vkml_error *err)
{
    static const struct {
        const char *name;
        void (*print)(void);
    } shells[] = {{"bash", print_bash}, {"zsh", print_zsh}, {"fish", print_fish}};
    for (size_t i = 0; i < VKML_COUNT(shells); i++) {
        if (strcmp(shell, shells[i].name) == 0) {
            shells[i].print();
            return true;
        }
    }
    return vkml_fail(err, VKML_ERR_INPUT, VKML_NOWHERE,
                     "--completions takes bash, zsh or fish, not '%s'", shell);
}
