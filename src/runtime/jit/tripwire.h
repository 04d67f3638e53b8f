/* Notices that one stock debugger has left and another has attached since our last call. */
#ifndef JITLAMP_JIT_TRIPWIRE_H
#define JITLAMP_JIT_TRIPWIRE_H

#include "base/internal.h"

#include <stdbool.h>

/* These make system calls, so they are for when a debugger is there. */
void tripwire_set(void) INTERNAL(tripwire_set);
bool tripwire_was_crossed(void) INTERNAL(tripwire_was_crossed); /* and sets it again */
void tripwire_remove(void) INTERNAL(tripwire_remove);

#endif
