/* The blocks of a companion that belong to one process.
 *
 * A server that forks for each request would fill the disk if each child had new blocks. So a
 * companion has a circle of slots, and a new process takes over the slot of the one that ended
 * longest ago. The events there are counted as overwritten.
 *
 * The companion must be locked. A result that is an int is 0 or an errno. */
#ifndef JITLAMP_RUNTIME_TRACE_SLOT_H
#define JITLAMP_RUNTIME_TRACE_SLOT_H

#include "format/trace_store.h"

/* Reserves disk space for between one and `*count` blocks in a row, and stores how many.
 * `*slot` is the offset of the process's slot, or 0 if it has yet to claim one. */
int slot_offer_blocks(trace_store *rings, uint64_t *slot, size_t *count, uint64_t *offset)
    INTERNAL(slot_offer_blocks);

/* Marks the blocks that were just offered as used. Otherwise they are offered again. */
int slot_take_blocks(trace_store *rings, uint64_t slot, size_t count) INTERNAL(slot_take_blocks);

#endif
