/* A handler that takes a signal from another process, and then aborts or raises it again, leaves a
 * core in which the process seems to have ended itself. This looks for the first signal. */
#ifndef JITLAMP_TOOLS_STACKS_SENT_SIGNALS_H
#define JITLAMP_TOOLS_STACKS_SENT_SIGNALS_H

#include "tools/stacks/evidence.h"
#include "tools/stacks/fault.h"

/* Why the signal that ended the process may not be the first. */
typedef enum earlier_signal {
    EARLIER_NONE,
    EARLIER_IN_HANDLER, /* the thread was in the handler of a signal that is unknown */
    EARLIER_POSSIBLE,   /* the process sent it, but the thread that got it was sending nothing */
    EARLIER_UNSEEN      /* the thread sent it, and a handler may lie beyond where its stack stops */
} earlier_signal;

/* The signal whose handler ended the process. If that is unknown, it sets `earlier`. */
fault sent_signal_find(const evidence *evidence, earlier_signal *earlier);

#endif
