#include "tools/tracer/watchdog.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static void await_end_of(int pipe)
{
    setsid();
    prctl(PR_SET_NAME, "trace-watchdog");
    while (read(pipe, &(char){0}, 1) < 0 && errno == EINTR)
        continue;
}

bool watchdog_start(watchdog *watchdog, void (*clean_up)(void *context), void *context)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC))
        return false;
    pid_t child = fork();
    if (!child) {
        close(ends[1]);
        await_end_of(ends[0]);
        clean_up(context);
        _exit(0);
    }
    close(ends[0]);
    if (child < 0)
        close(ends[1]);
    else
        *watchdog = (struct watchdog){child, ends[1]};
    return child > 0;
}

void watchdog_stop(watchdog *watchdog)
{
    if (!watchdog->child)
        return;
    kill(watchdog->child, SIGKILL);
    while (waitpid(watchdog->child, NULL, 0) < 0 && errno == EINTR)
        continue;
    close(watchdog->pipe);
    *watchdog = (struct watchdog){0};
}
