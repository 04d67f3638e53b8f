/* What a stop does to each system call. To a call, a tracer's interrupt looks like a signal. The
 * kernel restarts some calls exactly where they were; others fail with EINTR, return a short count,
 * or begin their timeouts again. */
#ifndef JITLAMP_TOOLS_PROCESS_LIVE_CALLS_H
#define JITLAMP_TOOLS_PROCESS_LIVE_CALLS_H

#include "tools/process/live/task.h"

/* The kernel's results for a call that it will restart. Only a tracer sees them. */
enum {
    RESTART_UNLESS_REFUSED = -512, /* ERESTARTSYS */
    RESTART_UNLESS_HANDLED = -514, /* ERESTARTNOHAND: a signal's handler turns it into EINTR */
    RESTART_WHERE_IT_WAS = -516    /* ERESTART_RESTARTBLOCK: it goes on as restart_syscall */
};

/* NULL if a blocked thread can be stopped with no effect, and otherwise a clause that says why not.
 * If an earlier stop has turned the call into restart_syscall, it gets its own number back where
 * that can be told. */
const char *call_why_not_to_stop(task task, const task_status *status, system_call *call);

/* Whether a thread that is blocked in this call is in a queue, which a stop takes it out of. It
 * then loses its turn, and a FUTEX_WAKE in that moment passes it by. */
bool call_waits_in_queue(const system_call *call);

/* Whether EINTR from this call means that it has done nothing. From close, it does not. */
bool call_can_be_repeated(const system_call *call);

/* Where an interrupted sleep writes the time that is left; 0 for any other call. */
uint64_t call_time_left_address(const system_call *call);

/* Whether it leaves open any signal that its process survives. */
bool takes_any_signal(const task_status *status);

/* Whether the signal would have been dropped when it was sent, had the thread not been traced. */
bool signal_is_ignored(const task_status *status, int signal);

#endif
