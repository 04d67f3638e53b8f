/* A snap is a copy of every ring, as it is now, in a file of its own. Under the output lock. */
#ifndef JITLAMP_RUNTIME_TRACE_SNAP_H
#define JITLAMP_RUNTIME_TRACE_SNAP_H

#include "base/internal.h"

/* Writes the next of the numbered snaps. */
void snap_for_trigger(void) INTERNAL(snap_for_trigger);
void snap_restart_numbers(void) INTERNAL(snap_restart_numbers);

#endif
