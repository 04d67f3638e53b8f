/* A command that is killed or stopped cannot end its run, so the host watches the time too. */
#ifndef JITLAMP_RUNTIME_TRACE_DEADLINE_H
#define JITLAMP_RUNTIME_TRACE_DEADLINE_H

#include "base/internal.h"

#include <stdbool.h>

/* Withdraws a request whose time is up, as the command would have. False if there is no deadline to
 * watch. Signal-safe. */
bool deadline_watch(void) INTERNAL(deadline_watch);

#endif
