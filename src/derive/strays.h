/* Which of the values from the call have strayed: gone where they are not followed, so that they
 * may come back unseen. Only for the others does "not known to be here" mean "not here". */
#ifndef JITLAMP_DERIVE_STRAYS_H
#define JITLAMP_DERIVE_STRAYS_H

#include "derive/machine.h"

/* A bit for each register whose value at the call strays in `op`, which has yet to run. */
uint32_t strays_of(machine *machine, const op *op);

#endif
