/* Starts the user's own debugger with our extension loaded. */
#ifndef JITLAMP_CLI_DEBUGGERS_LAUNCH_H
#define JITLAMP_CLI_DEBUGGERS_LAUNCH_H

#include "cli/debuggers/extension.h"

/* The check exits so, from Python. A debugger's own status does not tell whether Python ran. */
#define PYTHON_CHECK_STATUS 73
#define PYTHON_CHECK "import os; os._exit(73)"

typedef struct debugger {
    const char *variable;     /* in the environment; it may name the program */
    const char *const *names; /* to try on PATH otherwise; NULL ends this list and the next */
    const char *const *python_check; /* arguments that run PYTHON_CHECK */
    const char *packages;            /* Debian's, for a debugger with Python */
    extension extension;
} debugger;

/* Becomes the debugger, with argv[1] and on as its arguments. Returns only on a failure. */
int launch_debugger(const debugger *debugger, int argc, char **argv);

#endif
