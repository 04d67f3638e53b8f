/* One writer's circle of blocks. It starts small and doubles up to its size, so that a thread that
 * says little costs little. Its owner takes no lock but to grow it or to stream a block. */
#ifndef JITLAMP_RUNTIME_TRACE_RING_H
#define JITLAMP_RUNTIME_TRACE_RING_H

#include "format/trace_file.h"
#include "runtime/trace/clock.h"

enum {
    RING_MOST_PIECES = 64
};

typedef struct ring {
    /* The owner's alone. */
    uint64_t *at;
    uint64_t *limit; /* equal to `at` if there is no block to fill */
    uint64_t deadline;
    uint64_t records;
    uint32_t salt;
    trace_block *_Atomic block; /* the one being filled, which is not streamed yet */
    trace_header next;          /* the pattern for new blocks */
    size_t index;               /* of the last block that was begun */
    clock_epoch epoch;
    uint32_t retry_countdown; /* blocks or events until it tries to grow again */
    bool is_streamed;

    /* Changed under the output lock. */
    uint64_t generation;
    uint64_t streamed;
    size_t size;
    size_t most;
    size_t piece_count;
    struct {
        trace_block *blocks;
        size_t count;
    } pieces[RING_MOST_PIECES];
} ring;

/* Whether it belongs to the trace that is now under way. */
bool ring_is_current(const ring *ring) INTERNAL(ring_is_current);

/* Under the output lock. */
void ring_reset(ring *ring) INTERNAL(ring_reset);
size_t ring_size(const ring *ring) INTERNAL(ring_size);

/* A copy of the whole records in a block, while the owner goes on writing.
 * False if there are none. Under the output lock. */
bool ring_copy(const ring *ring, size_t index, trace_block *copy) INTERNAL(ring_copy);

/* Streams what is in the block that the owner is still filling. Under the output lock. */
void ring_stream_open_block(ring *ring) INTERNAL(ring_stream_open_block);

/* For the owner. Streams the block that is being filled; the next record begins another. */
void ring_end_block(ring *ring) INTERNAL(ring_end_block);

/* Finds its position again from the block. Returns the depth of spans there, and sets
 * `*entry_ticks` if the last record is an entry. */
uint64_t ring_repair(ring *ring, uint64_t *entry_ticks) INTERNAL(ring_repair);

/* Makes room for a record at `at`. `depth` is the recorded spans that are open. */
bool ring_make_room(ring *ring, size_t words, uint64_t now, uint32_t lane, uint64_t depth)
    INTERNAL(ring_make_room);

#endif
