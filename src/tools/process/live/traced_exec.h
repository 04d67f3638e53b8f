/* A thread that is traced while it calls exec gains no privileges from a setuid program. A thread
 * that is running may be about to do just that, and nothing shows it. The new program has not run
 * at the stop that follows, so the thread is made to call exec again, as it is let go. */
#ifndef JITLAMP_TOOLS_PROCESS_LIVE_TRACED_EXEC_H
#define JITLAMP_TOOLS_PROCESS_LIVE_TRACED_EXEC_H

#include "tools/process/live/tracee.h"

/* tracee_release, for a stop that may be a STOP_EXEC. */
void release_after_any_exec(const tracee_stop *stop);

#endif
