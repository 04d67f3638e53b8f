/* The rings of a tracer that was started for a command. They are in a memfd, which needs no path
 * that both sides can reach. It is a trace file that only grows, and the mailbox has its number.
 * Under the output lock. A result that is an int is 0 or an errno. */
#ifndef JITLAMP_RUNTIME_TRACE_SHARED_RINGS_H
#define JITLAMP_RUNTIME_TRACE_SHARED_RINGS_H

#include "base/internal.h"
#include "format/trace_file.h"

/* Makes the file if need be, and adds what is new in the catalog. */
int shared_rings_write_catalog(void) INTERNAL(shared_rings_write_catalog);

/* For file_unmap_blocks to unmap. NULL if they are not to be had. */
trace_block *shared_rings_map_blocks(size_t count) INTERNAL(shared_rings_map_blocks);

void shared_rings_tell_lost(void) INTERNAL(shared_rings_tell_lost);
void shared_rings_close(void) INTERNAL(shared_rings_close);

#endif
