/* The option --debug-file-directory, which every command that reads DWARF takes. */
#ifndef JITLAMP_CLI_DIRECTORIES_H
#define JITLAMP_CLI_DIRECTORIES_H

#include <jitlamp/program.h>

enum {
    OPTION_DIRECTORY = 0x1000
};

#define DIRECTORY_OPTION {"debug-file-directory", required_argument, NULL, OPTION_DIRECTORY}
#define DIRECTORY_HELP                                                                             \
    "      --debug-file-directory DIR\n"                                                           \
    "                        look for debug files here, not in /usr/lib/debug; may repeat\n"

void directories_add(const char *directory);

/* The directories given so far, with warnings sent to standard error. */
const jitlamp_program_options *directories_options(void);

#endif
