/* Tracing as the environment says, in every copy of libjitlamp that the process has. */
#ifndef JITLAMP_RUNTIME_TRACE_ENVIRONMENT_H
#define JITLAMP_RUNTIME_TRACE_ENVIRONMENT_H

#include "base/internal.h"

/* Does in this copy what jitlamp_trace_start_from_env has done in another. */
void environment_follow(void) INTERNAL(environment_follow);

#endif
