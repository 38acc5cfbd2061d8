/* The one table of commands and options. Parsing, help, the man page, the shell completions and
 * the manual's reference all come from it.
 *
 * A command is a function, declared here and defined in the file of its name, and a row in
 * commands.c. An option is a member of vkml_options and a row in commands.c. */
#ifndef VKML_CLI_COMMANDS_H
#define VKML_CLI_COMMANDS_H

#include "cli/common/options.h"

/* Returns the exit code. It runs in the parent process, which never loads Slang or Vulkan: that is
 * for the tasks of cli/worker/worker.h. `arena` lasts as long as the command. */
typedef int vkml_cli_main(const vkml_options *options, vkml_arena *arena);

vkml_cli_main vkml_run_main;

vkml_cli_main vkml_test_main;

vkml_cli_main vkml_compile_main;

vkml_cli_main vkml_bundle_main; /* to which that passes a job or a bundle */

vkml_cli_main vkml_init_main;

vkml_cli_main vkml_gradcheck_main;

vkml_cli_main vkml_bench_main;

vkml_cli_main vkml_tune_main;

vkml_cli_main vkml_devices_main;

vkml_cli_main vkml_cache_main;

vkml_cli_main vkml_help_main;

vkml_cli_main vkml_version_main; /* for --version, which has no row */

typedef struct {
    const char *command_line, *purpose;
} vkml_cli_example;

typedef struct vkml_cli_command {
    unsigned bit; /* in vkml_cli_option.commands */
    const char *name;
    vkml_cli_main *main;
    const char *operands; /* as the usage line shows them */
    size_t min_operands, max_operands;
    const char *extensions; /* of the files that complete an operand, apart by spaces; or NULL */
    const char *words;      /* likewise, the words that do */
    const char *summary, *description;
    vkml_cli_example examples[6]; /* they end with an empty one */
} vkml_cli_command;

/* How an option's value is read, and the type of the member that holds it. */
typedef enum {
    VKML_OPTION_FLAG,       /* bool */
    VKML_OPTION_TEXT,       /* const char * */
    VKML_OPTION_TEXTS,      /* vkml_strings */
    VKML_OPTION_SETTINGS,   /* vkml_settings, from NAME=VALUE */
    VKML_OPTION_DEFINES,    /* vkml_settings, from NAME or NAME=VALUE */
    VKML_OPTION_COUNT,      /* uint64_t, above zero */
    VKML_OPTION_INTEGER,    /* vkml_integer */
    VKML_OPTION_REAL,       /* double, finite and above zero */
    VKML_OPTION_DERIVATIVE, /* vkml_derivative */
    VKML_OPTION_SHARD,      /* vkml_shard */
} vkml_option_kind;

typedef struct {
    unsigned commands;
    char letter; /* or 0 */
    const char *name;
    const char *value; /* its name in the help, which also picks how it completes: FILE, DIR, a|b */
    vkml_option_kind kind;
    size_t offset_bytes; /* in vkml_options */
    const char *help;
} vkml_cli_option;

extern const char vkml_cli_purpose[];

/* Each ends with a row that has no name. */
extern const vkml_cli_command vkml_cli_commands[];
extern const vkml_cli_option vkml_cli_options[];

/* The error suggests the nearest name. */
const vkml_cli_command *vkml_cli_find_command(const char *name, vkml_error *err);

/* Reads the arguments that follow the command's name. The options point into them and the arena. */
bool vkml_options_parse(const vkml_cli_command *command, char *const *arguments, vkml_arena *arena,
                        vkml_options *options, vkml_error *err);

/* The command's first option after `option`, or from the start if that is NULL. NULL at the end. */
const vkml_cli_option *vkml_cli_next_option(const vkml_cli_command *command,
                                            const vkml_cli_option *option);

/* NOLINTBEGIN(bugprone-macro-parentheses): a declaration cannot take them. */
#define VKML_CLI_EACH_OPTION(option, command)                                                      \
    for (const vkml_cli_option *option = vkml_cli_next_option(command, NULL); option;              \
         option = vkml_cli_next_option(command, option))
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
