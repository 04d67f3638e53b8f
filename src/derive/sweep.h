/* Decodes the bytes that no known path reaches. They may be code that an indirect jump or the
 * unwinder enters, and such code may lead on into the rest. */
#ifndef JITLAMP_DERIVE_SWEEP_H
#define JITLAMP_DERIVE_SWEEP_H

#include "derive/jump_tables.h"

/* Afterwards every byte is in an op, or is data or padding. */
void sweep(finder *finder, jump_tables *tables);

#endif
