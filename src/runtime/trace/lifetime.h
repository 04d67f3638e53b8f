/* Starting and stopping, and the ends of threads and processes. */
#ifndef JITLAMP_RUNTIME_TRACE_LIFETIME_H
#define JITLAMP_RUNTIME_TRACE_LIFETIME_H

#include "base/internal.h"

/* Once in a process, and with no lock held. */
void lifetime_prepare(void) INTERNAL(lifetime_prepare);

#endif
