/* A command's --help, laid out from its table. scripts/man-page reads this layout. */
#ifndef JITLAMP_CLI_HELP_H
#define JITLAMP_CLI_HELP_H

#include "cli/command.h"

#include <stdio.h>

void help_print(FILE *out, const command *command);

#endif
