/* Help texts, made from the tables of commands, options and settings. */
#ifndef CLI_HELP_H
#define CLI_HELP_H

#include <stdio.h>

#include "command.h"

/* `commands` ends with null. */
void print_overview(const command *const *commands, FILE *stream);
void print_command_help(const command *chosen);

/* Prints docs/settings.md. */
void print_settings_page();

#endif
