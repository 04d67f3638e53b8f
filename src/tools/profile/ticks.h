/* The sampling process: a fork of the profiler that traces the targets, and sends their stacks
 * back. tracer.h says why it is a process of its own. It ends when the target does, when the
 * duration is over, or when the other side of its socket is shut. */
#ifndef JITLAMP_TOOLS_PROFILE_TICKS_H
#define JITLAMP_TOOLS_PROFILE_TICKS_H

#include "tools/profile/request.h"

#include <signal.h>

/* For the fork, which has blocked its signals. `mask` and `status_pipe` are as in launch.h. */
void ticks_run(const sampler_request *request, int socket, const sigset_t *mask, int status_pipe);

#endif
