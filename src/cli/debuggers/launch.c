#include "cli/debuggers/launch.h"

#include "cli/command.h"
#include "cli/messages.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MAX_CHECK_ARGUMENTS = 16
};

/* Relative to this program, so that an installed tree can move. */
static bool find_extension(const char *name, char path[PATH_MAX])
{
    static const char *const directories[] = {JITLAMP_BIN_TO_DATA,
                                              "share/jitlamp" /* a build tree */};
    char program[PATH_MAX];
    if (!realpath("/proc/self/exe", program)) {
        complain("cannot find itself in /proc/self/exe: %m");
        return false;
    }
    const char *directory = dirname(program);
    for (size_t index = 0; index < sizeof directories / sizeof *directories; index++) {
        char candidate[2 * PATH_MAX];
        snprintf(candidate, sizeof candidate, "%s/%s/%s", directory, directories[index], name);
        if (realpath(candidate, path))
            return true;
    }
    complain("%s/%s/%s is missing: install jitlamp again", directory, directories[0], name);
    return false;
}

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
    char extension[PATH_MAX];
    const char *program = find_debugger(debugger);
    if (!program || !find_extension(debugger->extension, extension))
        return EXIT_BAD_INPUT;

    char *load = debugger->load_argument(extension);
    const char **arguments = (const char **)calloc((size_t)argc + 3, sizeof *arguments);
    if (load && arguments) {
        arguments[0] = program;
        arguments[1] = debugger->load_option;
        arguments[2] = load;
        for (int index = 1; index < argc; index++)
            arguments[index + 2] = argv[index];
        execvp(program, (char *const *)arguments);
    }
    complain("cannot run %s with %s: %m", program, extension);
    free(load);
    free((void *)arguments);
    return EXIT_BAD_INPUT;
}
