/* The trace with its companion, and the stream. Under the output lock, but for outputs_count_lost.
 */
#ifndef JITLAMP_RUNTIME_TRACE_OUTPUTS_H
#define JITLAMP_RUNTIME_TRACE_OUTPUTS_H

#include "runtime/trace/file.h"

jitlamp_status outputs_open(jitlamp_error *error) INTERNAL(outputs_open);
void outputs_close(void) INTERNAL(outputs_close);

/* The first is not under the lock. */
void outputs_prepare_fork(void) INTERNAL(outputs_prepare_fork);
void outputs_enter_child(void) INTERNAL(outputs_enter_child);

/* Brings the catalog in the companion up to date, if there is such a file. */
bool outputs_write_catalog(void) INTERNAL(outputs_write_catalog);

/* Sets OBSTACLE_RINGS_LOST if the companion has been truncated. */
void outputs_check_rings(void) INTERNAL(outputs_check_rings);

/* Counts the records of a ring that is gone. The stream has been given some of them. */
void outputs_count_lost_ring(uint64_t records, uint64_t streamed) INTERNAL(outputs_count_lost_ring);

/* Up to `*count` more blocks for a ring, or NULL. It stores how many. */
trace_block *outputs_map_blocks(size_t *count) INTERNAL(outputs_map_blocks);

/* Gives a block to the stream, if there is one. `streamed` counts the ring's records that it has
 * been given, since a flush gives it the start of a block early. */
void outputs_stream(const trace_block *block, uint64_t *streamed) INTERNAL(outputs_stream);

/* Writes the catalog's latest notes to the stream, and the count of lost events to both files. */
void outputs_flush(void) INTERNAL(outputs_flush);

/* That, and marks the stream as having all of this process's events. */
void outputs_finish(void) INTERNAL(outputs_finish);

/* For an event that was to be recorded. It takes the lock if it can. */
void outputs_count_lost(void) INTERNAL(outputs_count_lost);

#endif
