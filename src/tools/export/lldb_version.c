#include "tools/export/lldb_version.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    OLDEST_KNOWN = 19,
    NEWEST_KNOWN = 21,
    OLDEST_SOUGHT = 10,
    NEWEST_SOUGHT = 40
};

/* Closes the descriptor. 0 if no line gives a version. */
static unsigned read_version(int descriptor)
{
    static const char marker[] = "lldb version ";
    FILE *output = fdopen(descriptor, "r");
    unsigned version = 0;
    for (char line[512]; output && fgets(line, sizeof line, output);) {
        const char *found = strstr(line, marker);
        if (found && !version)
            version = (unsigned)strtoul(found + strlen(marker), NULL, 10);
    }
    if (output)
        fclose(output);
    else
        close(descriptor);
    return version;
}

/* Returns an errno if the program cannot be run, and otherwise 0. */
static int ask(const char *program, unsigned *version)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC))
        return errno;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    const char *arguments[] = {program, "--version", NULL};
    pid_t child;
    int failure = posix_spawnp(&child, program, &actions, NULL, (char *const *)arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    *version = read_version(ends[0]);
    if (!failure)
        waitpid(child, NULL, 0);
    return failure;
}

jitlamp_status lldb_version_find(unsigned *version, jitlamp_error *error)
{
    const char *chosen = getenv("JITLAMP_LLDB");
    char usual[16] = "lldb";
    const char *program = chosen && *chosen ? chosen : usual;
    int failure = ask(program, version);
    for (unsigned each = NEWEST_SOUGHT; failure && program == usual && each >= OLDEST_SOUGHT;) {
        snprintf(usual, sizeof usual, "lldb-%u", each--);
        failure = ask(usual, version);
    }
    if (failure)
        return FAIL(error, JITLAMP_ERROR_NOT_FOUND,
                    "lldb's cache depends on its version, and %s cannot be run (%s): put lldb on "
                    "PATH, or name it in JITLAMP_LLDB",
                    program == usual ? "lldb" : program, strerror(failure));
    if (!*version)
        return FAIL(error, JITLAMP_ERROR_INVALID, "`%s --version` gives no version of lldb",
                    program);
    if (*version < OLDEST_KNOWN || *version > NEWEST_KNOWN)
        return FAIL(error, JITLAMP_ERROR_INVALID,
                    "%s is lldb %u, and only the caches of lldb %d to %d can be written: name one "
                    "of those in JITLAMP_LLDB, or let lldb fill its own cache on its first run",
                    program, *version, OLDEST_KNOWN, NEWEST_KNOWN);
    return JITLAMP_OK;
}
