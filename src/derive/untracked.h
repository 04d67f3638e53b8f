/* To call a rule false, we must know that a caller's register is not where the rule says. But code
 * can move a value where it is not tracked, into arithmetic or the heap, and bring it back unseen.
 * This finds the registers for which that may have happened. */
#ifndef JITLAMP_DERIVE_UNTRACKED_H
#define JITLAMP_DERIVE_UNTRACKED_H

#include "derive/pointers.h"

/* A bit for each register whose value at the call may get an untracked copy in `op`, which has yet
 * to run. */
uint32_t untracked_originals(values *values, const pointers *pointers, const op *op);

#endif
