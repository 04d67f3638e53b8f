/* Starting the command to be sampled.
 *
 * Under Yama's scope 1 a tracer may trace only its descendants. But it cannot be the command's
 * parent, since it would then take the command's exit status for that of a tracee. So the tracer
 * has a child, the keeper, whose child is the command. The keeper adopts the command's orphans,
 * which so stay the tracer's descendants, and exits when the command does. The command keeps the
 * process group, the descriptors and the signals of whoever started the profiler. */
#ifndef JITLAMP_TOOLS_PROFILE_LAUNCH_H
#define JITLAMP_TOOLS_PROFILE_LAUNCH_H

#include <signal.h>
#include <sys/types.h>

/* The keeper writes this to its pipe, and later an int with the status that waitpid gave it. */
typedef struct launch_report {
    pid_t keeper;
    pid_t command;
    int failure; /* an errno if it could not be run */
} launch_report;

/* The caller has blocked its signals, and `mask` is for the command. Returns the keeper's id once
 * the command has called exec, and gives the command's in `started`. Returns -1 if it cannot fork.
 * `status_pipe` is closed on exec. */
pid_t launch_command(char *const *command, const sigset_t *mask, int status_pipe, pid_t *started);

#endif
