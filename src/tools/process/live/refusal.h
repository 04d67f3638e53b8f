/* Why a process cannot be looked at, and what to do about it. The kernel gives one errno for many
 * causes, so the cause is worked out from /proc. */
#ifndef JITLAMP_TOOLS_PROCESS_LIVE_REFUSAL_H
#define JITLAMP_TOOLS_PROCESS_LIVE_REFUSAL_H

#include "tools/process/live/task.h"

/* These always fail. */
jitlamp_status refuse_absent(uint32_t id, jitlamp_error *error);
jitlamp_status refuse_exec(uint32_t id, jitlamp_error *error);
/* For a process of which no thread is left that was there before. */
jitlamp_status refuse_exited(uint32_t id, const char *when, jitlamp_error *error);
jitlamp_status refuse_permission(task task, jitlamp_error *error);

/* Another look does not count, since it soon lets go. */
jitlamp_status refuse_if_traced(task task, jitlamp_error *error);

/* ptrace takes the ids of our own PID namespace. If /proc shows another's, the two would reach
 * different processes. */
jitlamp_status refuse_if_proc_is_foreign(jitlamp_error *error);

#endif
