/* A child process that cleans up if its parent is killed.
 *
 * SIGKILL cannot be caught, and would leave a host's sites on. The child waits on a pipe that only
 * the parent holds open. It has a session and a name of its own, so that a signal to the parent's
 * group, or to all processes of the parent's name, passes it by. */
#ifndef JITLAMP_TOOLS_TRACER_WATCHDOG_H
#define JITLAMP_TOOLS_TRACER_WATCHDOG_H

#include <stdbool.h>
#include <sys/types.h>

/* All zeros is one that has not started. */
typedef struct watchdog {
    pid_t child;
    int pipe;
} watchdog;

/* `clean_up` runs in the child, on the memory and the descriptors that the parent has now. False,
 * with an errno, if there is no child. */
bool watchdog_start(watchdog *watchdog, void (*clean_up)(void *context), void *context);

/* Ends the child, without its cleaning up. */
void watchdog_stop(watchdog *watchdog);

#endif
