/* Follows a function from its entries, and keeps its tables and constants apart from its code. */
#ifndef JITLAMP_DERIVE_INLINE_DATA_H
#define JITLAMP_DERIVE_INLINE_DATA_H

#include "derive/jump_tables.h"

/* Takes a finder that has yet to follow anything. Afterwards the data that was found has
 * BYTE_IS_DATA. */
void inline_data_follow(finder *finder, jump_tables *tables);

#endif
