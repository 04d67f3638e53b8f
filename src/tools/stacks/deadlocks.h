/* Finding the threads whose waits can never end. */
#ifndef JITLAMP_TOOLS_STACKS_DEADLOCKS_H
#define JITLAMP_TOOLS_STACKS_DEADLOCKS_H

#include "tools/stacks/locks.h"

/* `waits` has one for each thread. In a live process, a wait loses its owner if it seems to be part
 * of a deadlock and cannot be shown to be. */
deadlocks deadlocks_find(lock_reader *reader, thread_wait *waits);

#endif
