/* Labels at which code that the analysis does not see may enter the function. */
#ifndef JITLAMP_DERIVE_HIDDEN_ENTRIES_H
#define JITLAMP_DERIVE_HIDDEN_ENTRIES_H

#include "derive/jump_tables.h"

/* Gives each such label BLOCK_HAS_UNKNOWN_PREDECESSOR, and a note. The ops are in order, and blocks
 * are yet to be formed. This spoils BYTE_IS_REFERENCED. False when memory has run out. */
bool hidden_entries_find(finder *finder, const jump_tables *tables);

#endif
