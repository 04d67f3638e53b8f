#include "cli/child.h"

#include "cli/messages.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

enum {
    EXIT_NOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
    EXIT_SIGNAL_BASE = 128
};

static bool was_interrupted;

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
