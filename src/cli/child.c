#include "cli/child.h"

#include "cli/messages.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    EXIT_NOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
    EXIT_SIGNAL_BASE = 128
};

static bool was_interrupted;

int child_find(const char *program)
{
    if (strchr(program, '/'))
        return access(program, X_OK) ? errno : 0;
    const char *folder = getenv("PATH");
    if (!folder)
        return 0; /* libc then has a list of its own */
    for (int failure = ENOENT;; folder++) {
        char path[PATH_MAX];
        int length = (int)strcspn(folder, ":");
        snprintf(path, sizeof path, "%.*s%s%s", length, folder, length ? "/" : "", program);
        if (!access(path, X_OK))
            return 0;
        failure = errno == EACCES ? EACCES : failure;
        folder += length;
        if (!*folder)
            return failure;
    }
}

int child_start_status(int failure)
{
    return failure == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_RUN;
}

int child_exit_status(const char *program, int wait_status)
{
    if (!WIFSIGNALED(wait_status))
        return WEXITSTATUS(wait_status);
    int number = WTERMSIG(wait_status);
    was_interrupted = number == SIGINT;
    complain("%s was ended by a signal: %s", program, strsignal(number));
    return EXIT_SIGNAL_BASE + number;
}

void child_pass_on_interrupt(void)
{
    if (!was_interrupted)
        return;
    signal(SIGINT, SIG_DFL);
    raise(SIGINT);
}
