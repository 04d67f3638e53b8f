/* Starting and stopping, and the ends of threads and processes. */
#ifndef JITLAMP_RUNTIME_TRACE_LIFETIME_H
#define JITLAMP_RUNTIME_TRACE_LIFETIME_H

#include "base/internal.h"

/* Once in a process, and with no lock held. */
void lifetime_prepare(void) INTERNAL(lifetime_prepare);

/* Has the calling thread's lanes released when it ends. Under the output lock. */
void lifetime_watch_thread(void) INTERNAL(lifetime_watch_thread);

#endif
