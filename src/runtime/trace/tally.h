/* Counting lost events in a file that the process can no longer open or write. A daemon closes
 * every descriptor, and then drops its privileges or changes its root; or its limit on the size of
 * files is lowered. A mapping outlives all that. Under the output lock. */
#ifndef JITLAMP_RUNTIME_TRACE_TALLY_H
#define JITLAMP_RUNTIME_TRACE_TALLY_H

#include "format/trace_store.h"

/* All zeros is one that has no file. */
typedef struct mapped_tally {
    char *file_block;
    uint64_t added;
} mapped_tally;

/* Moves to the file of an open store. */
void tally_map(mapped_tally *tally, const trace_store *store) INTERNAL(tally_map);
void tally_unmap(mapped_tally *tally) INTERNAL(tally_unmap);

/* Returns how many of the events it could not count. */
uint64_t tally_add(mapped_tally *tally, uint64_t events) INTERNAL(tally_add);

#endif
