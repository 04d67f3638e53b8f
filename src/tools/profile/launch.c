#include "tools/profile/launch.h"

#include "tools/process/live/tracer.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* What the command must get back. A process that ignores SIGCHLD cannot wait for a child. */
typedef struct inheritance {
    sigset_t mask;
    struct sigaction child_action;
} inheritance;

/* Returns when the command has called exec. */
static launch_report start(char *const *command, const inheritance *inherited)
{
    int ends[2];
    launch_report report = {.command = pipe2(ends, O_CLOEXEC) ? -1 : fork()};
    if (report.command < 0)
        return (launch_report){.failure = errno};
    if (!report.command) {
        sigaction(SIGCHLD, &inherited->child_action, NULL);
        sigprocmask(SIG_SETMASK, &inherited->mask, NULL);
        execvp(*command, command);
        _exit(write(ends[1], &errno, sizeof errno) < 0);
    }
    close(ends[1]);
    if (read(ends[0], &report.failure, sizeof report.failure) != sizeof report.failure)
        report.failure = 0;
    return report;
}

static _Noreturn void be_keeper(char *const *command, const inheritance *inherited, int status_pipe,
                                int start_pipe)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    launch_report report = start(command, inherited);
    report.keeper = getpid();
    setsid();
    prctl(PR_SET_NAME, "profile-keeper");
    bool is_heard = write(status_pipe, &report, sizeof report) == sizeof report;
    (void)!write(start_pipe, &report.command, sizeof report.command);
    close_all_but(status_pipe);
    int status = 0;
    for (pid_t ended = 0; ended >= 0 && ended != report.command;)
        ended = waitpid(-1, &status, __WALL);
    _exit(!is_heard || write(status_pipe, &status, sizeof status) != sizeof status);
}

pid_t launch_command(char *const *command, const sigset_t *mask, int status_pipe, pid_t *started)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC))
        return -1;
    inheritance inherited = {.mask = *mask};
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inherited.child_action);
    pid_t keeper = fork();
    if (!keeper)
        be_keeper(command, &inherited, status_pipe, ends[1]);
    close(ends[1]);
    if (read(ends[0], started, sizeof *started) != sizeof *started)
        *started = 0;
    close(ends[0]);
    return keeper;
}
