/* Finds the command that the first arguments name, down through menus such as `jitlamp heap`. */
#ifndef JITLAMP_CLI_MENU_H
#define JITLAMP_CLI_MENU_H

#include "cli/command.h"

/* Runs it, and returns the exit status. */
int menu_run(const command *root, int argc, char **argv);

#endif
