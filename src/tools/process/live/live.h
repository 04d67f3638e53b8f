/* A running process as a `process`. A capture takes each thread's registers and stack, and changes
 * nothing that the process does; docs/stacks.md says how. When it returns, every thread is
 * running again.
 *
 * It installs no signal handler, and takes neither a SIGCHLD nor an exit status from its caller.
 * tracer.h says when the caller may get SIGCHLDs that it did not expect. */
#ifndef JITLAMP_TOOLS_PROCESS_LIVE_LIVE_H
#define JITLAMP_TOOLS_PROCESS_LIVE_LIVE_H

#include "tools/process/process.h"

/* `id` may be that of any thread, and the process may be the caller's own. `sysroot`, which may be
 * NULL, takes the place of the process's root. No thread is stopped. Close the process whatever the
 * result. */
jitlamp_status live_open(process *process, uint32_t id, const char *sysroot, jitlamp_error *error);

/* Gives an open process its threads, once. Memory that was read before is read afresh. `reader` may
 * be NULL. */
jitlamp_status live_capture(process *process, const thread_reader *reader, jitlamp_error *error);

/* The address of the g of a Go thread's system stack. 0 unless that, the thread's m, its
 * goroutine's g and that one's stack were copied with the thread, and so are read from its point of
 * view. */
uint64_t live_system_g(const process *process, const thread *thread);

#endif
