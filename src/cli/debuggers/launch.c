#include "cli/debuggers/launch.h"

#include "cli/command.h"
#include "cli/debuggers/extension.h"
#include "cli/messages.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MAX_CHECK_ARGUMENTS = 16
};

/* Returns an errno if the program cannot be run, and otherwise 0. */
static int check_python(const debugger *debugger, const char *program, bool *has_python)
{
    const char *arguments[MAX_CHECK_ARGUMENTS] = {program};
    for (size_t index = 0; debugger->python_check[index]; index++)
        arguments[index + 1] = debugger->python_check[index];

    posix_spawn_file_actions_t silence;
    posix_spawn_file_actions_init(&silence);
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        posix_spawn_file_actions_addopen(&silence, descriptor, "/dev/null", O_RDWR, 0);
    pid_t child;
    int status = 0;
    int error = posix_spawnp(&child, program, &silence, NULL, (char *const *)arguments, environ);
    posix_spawn_file_actions_destroy(&silence);
    if (!error)
        waitpid(child, &status, 0);
    *has_python = WIFEXITED(status) && WEXITSTATUS(status) == PYTHON_CHECK_STATUS;
    return error;
}

#define ADVICE "; install one with Python (on Debian: apt-get install %s), or name one in %s"

static const char *find_debugger(const debugger *debugger)
{
    const char *chosen[] = {getenv(debugger->variable), NULL};
    bool is_chosen = chosen[0] && *chosen[0];
    const char *const *names = is_chosen ? chosen : debugger->names;
    const char *without_python = NULL;
    int error = ENOENT;
    for (const char *const *name = names; *name; name++) {
        bool has_python;
        int failure = check_python(debugger, *name, &has_python);
        if (!failure && has_python)
            return *name;
        if (!failure && !without_python)
            without_python = *name;
        if (name == names)
            error = failure;
    }
    if (without_python)
        complain("%s has no working Python, which the extension needs" ADVICE, without_python,
                 debugger->packages, debugger->variable);
    else
        complain("cannot run %s%s%s: %s" ADVICE, names[0], is_chosen ? ", named by " : "",
                 is_chosen ? debugger->variable : "", strerror(error), debugger->packages,
                 debugger->variable);
    return NULL;
}

int launch_debugger(const debugger *debugger, int argc, char **argv)
{
    const char *program = find_debugger(debugger);
    const char *load[MAX_LOAD_ARGUMENTS];
    size_t load_count = program ? extension_arguments(&debugger->extension, load) : 0;
    if (!load_count)
        return EXIT_BAD_INPUT;

    const char **arguments =
        (const char **)calloc(load_count + (size_t)argc + 1, sizeof *arguments);
    require_memory(arguments);
    size_t count = 0;
    arguments[count++] = program;
    for (size_t index = 0; index < load_count; index++)
        arguments[count++] = load[index];
    for (int index = 1; index < argc; index++)
        arguments[count++] = argv[index];
    execvp(program, (char *const *)arguments);
    complain("cannot run %s: %m", program);
    free((void *)arguments);
    return EXIT_BAD_INPUT;
}
