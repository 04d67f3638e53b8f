/* Tells a debugger where our extension is. extension.c finds it in the installed tree, and the
 * portable command has a file of its own in place of that one. */
#ifndef JITLAMP_CLI_DEBUGGERS_EXTENSION_H
#define JITLAMP_CLI_DEBUGGERS_EXTENSION_H

#include <stddef.h>

enum {
    MAX_LOAD_ARGUMENTS = 4
};

typedef struct extension {
    /* How the debugger loads it from a file. */
    const char *file; /* in share/jitlamp */
    const char *file_option;
    char *(*file_argument)(const char *path); /* allocated; NULL, with errno set, on a failure */

    /* How the debugger imports it from Python's search path. */
    const char *command_option; /* runs one of the debugger's commands */
    const char *python_command; /* runs a line of Python */
    const char *import_command;
} extension;

/* Gives the debugger's arguments that load the extension, which are never freed. Returns how many
 * there are, or complains and returns 0. */
size_t extension_arguments(const extension *extension, const char *arguments[MAX_LOAD_ARGUMENTS]);

#endif
