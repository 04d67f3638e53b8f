/* Whether a process is free to make the system calls that tracing needs. */
#ifndef JITLAMP_TOOLS_TRACER_SANDBOX_H
#define JITLAMP_TOOLS_TRACER_SANDBOX_H

#include "tools/tracer/host.h"

/* Fails if any thread has a seccomp filter that might kill it. */
jitlamp_status sandbox_check(const host *host, jitlamp_error *error);

#endif
