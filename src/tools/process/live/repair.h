/* Undoing what a stop did to a system call. A thread that was running may have been inside a call
 * when the interrupt came, or may have entered one just then. At the stop that call has ended, but
 * the thread has not yet seen its result. */
#ifndef JITLAMP_TOOLS_PROCESS_LIVE_REPAIR_H
#define JITLAMP_TOOLS_PROCESS_LIVE_REPAIR_H

#include "tools/process/live/tracee.h"
#include "tools/process/live/transfer.h"

/* The thread makes its call again for the rest of a transfer, and is then given the sum of the
 * counts. That takes as long as the call would have blocked, and the tracer must stay for it. */
typedef struct repair {
    transfer transfer;
    native_registers saved; /* at the first stop */
    bool is_in_call;
    bool has_raised_sigpipe; /* by the call for the rest */
} repair;

/* At a thread's first stop. False if the thread is ready to be released. True if it has been set
 * running, and its next stop must go to repair_continue, whose result means the same. */
bool repair_begin(repair *repair, task task, const tracee_stop *stop, const native_registers *saved,
                  bool has_seccomp);
bool repair_continue(repair *repair, task task, tracee_stop *stop, bool must_end);

#endif
