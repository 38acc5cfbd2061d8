/* What is printed from the table of commands, all to standard output unless a stream is given. */
#ifndef VKML_CLI_HELP_H
#define VKML_CLI_HELP_H

#include <stdio.h>

#include "cli/commands.h"

typedef struct {
    char text[64];
} vkml_option_synopsis;

/* "-p, --param NAME=VALUE" */
vkml_option_synopsis vkml_help_synopsis(const vkml_cli_option *option);

void vkml_help_overview(FILE *stream);
void vkml_help_command(const vkml_cli_command *command);

/* The whole reference. */
void vkml_help_man(void);
void vkml_help_markdown(void);

/* Fails for a shell that it does not know. */
bool vkml_help_completions(const char *shell, vkml_error *err);

#endif
