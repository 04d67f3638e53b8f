#include "runtime/trace/ring.h"

#include "runtime/trace/cpu.h"
#include "runtime/trace/deadline.h"
#include "runtime/trace/outputs.h"

#include <sys/prctl.h>
#include <unistd.h>

enum {
    FIRST_BLOCKS = 2,
    RETRY_DELAY = 1024,
    WATCH_NANOSECONDS = 10000000
};

void ring_reset(ring *ring)
{
    for (size_t at = 0; at < ring->piece_count; at++)
        file_unmap_blocks(ring->pieces[at].blocks, ring->pieces[at].count);
    *ring = (struct ring){.next = file_new_header(TRACE_BLOCK_EVENTS),
                          .is_streamed = *tracer.stream_path.text,
                          .generation = tracer.generation,
                          .most = tracer.options.ring_bytes / TRACE_BLOCK_BYTES};
    ring->epoch = trace_epoch;
}

bool ring_is_current(const ring *ring)
{
    return ring->generation == tracer.generation && tracer_has_started();
}

size_t ring_size(const ring *ring)
{
    return ring_is_current(ring) ? ring->size : 0;
}

static trace_block *block_at(const ring *ring, size_t index)
{
    size_t piece = 0;
    for (; index >= ring->pieces[piece].count; piece++)
        index -= ring->pieces[piece].count;
    return &ring->pieces[piece].blocks[index];
}

/* The owner changes the magic before it reuses a block, and a new sequence follows. */
__attribute__((no_sanitize("thread"))) static bool copy_block(const trace_block *block,
                                                              trace_block *copy)
{
    const volatile uint64_t *from = (const volatile uint64_t *)block;
    const volatile trace_header *header = &block->header;
    uint64_t words[sizeof *header / 8];
    for (size_t at = 0; at < sizeof words / 8; at++)
        words[at] = from[at];
    __builtin_memcpy(&copy->header, words, sizeof words);
    READ_FENCE();
    size_t used = (uint16_t)copy->header.used;
    for (size_t at = 0; at < TRACE_BLOCK_WORDS; at++)
        copy->words[at] = at < used ? from[sizeof words / 8 + at] : 0;
    READ_FENCE();
    return used && header->magic == TRACE_MAGIC && header->sequence == copy->header.sequence &&
           copy->header.check == trace_header_check(&copy->header);
}

bool ring_copy(const ring *ring, size_t index, trace_block *copy)
{
    return copy_block(block_at(ring, index), copy);
}

void ring_stream_open_block(ring *ring)
{
    static trace_block copy; /* not on the stack, which may be a signal handler's */
    const trace_block *block = ring->block;
    if (ring_is_current(ring) && ring->is_streamed && block && copy_block(block, &copy))
        outputs_stream(&copy, &ring->streamed);
}

void ring_end_block(ring *ring)
{
    ring->limit = ring->at;
    bool is_locked = ring->is_streamed && ring->block && output_lock();
    if (is_locked && ring_is_current(ring))
        outputs_stream(ring->block, &ring->streamed);
    ring->block = NULL;
    if (is_locked)
        output_unlock();
}

/* On a full disk the ring stays as large as it is, and tries again now and then. */
static void grow(ring *ring)
{
    if (ring->size >= ring->most || ring->piece_count == RING_MOST_PIECES ||
        (ring->retry_countdown && --ring->retry_countdown) || !output_lock())
        return;
    size_t count = ring->size > FIRST_BLOCKS ? ring->size : FIRST_BLOCKS;
    count = count < ring->most - ring->size ? count : ring->most - ring->size;
    trace_block *blocks = ring_is_current(ring) ? outputs_map_blocks(&count) : NULL;
    if (blocks) {
        if (!ring->size)
            ring->next.ring = tracer.ring_count++;
        ring->pieces[ring->piece_count].blocks = blocks;
        ring->pieces[ring->piece_count++].count = count;
        ring->index = ring->size - 1;
        ring->size += count;
    }
    ring->retry_countdown = blocks ? 0 : ring->size ? RETRY_DELAY / 64 : RETRY_DELAY;
    output_unlock();
}

__attribute__((no_sanitize("thread"))) static void write_ring_header(trace_block *block,
                                                                     const trace_header *header)
{
    volatile uint64_t *to = (volatile uint64_t *)block;
    uint64_t words[sizeof *header / 8];
    __builtin_memcpy(words, header, sizeof words);
    to[0] = TRACE_MAGIC_IN_REUSE;
    WRITE_FENCE();
    for (size_t at = 1; at < sizeof words / 8; at++)
        to[at] = words[at];
    WRITE_FENCE();
    to[0] = words[0];
}

static bool begin_block(ring *ring, uint32_t lane, uint64_t depth)
{
    ring->next.depth = depth;
    ring_end_block(ring);
    if (ring->index + 1 >= ring->size)
        grow(ring);
    if (!ring->size)
        return false;
    trace_header *next = &ring->next;
    if (!next->thread_name[0]) {
        next->thread_id = (uint32_t)gettid();
        prctl(PR_GET_NAME, next->thread_name);
    }
    next->lane = lane;
    next->before = ring->records;
    next->sequence++;
    ring->salt = next->check = trace_header_check(next);
    ring->index = ring->index + 1 < ring->size ? ring->index + 1 : 0;
    trace_block *block = block_at(ring, ring->index);
    write_ring_header(block, next);
    ring->block = block;
    ring->at = ring->limit = block->words;
    atomic_signal_fence(memory_order_seq_cst);
    ring->limit = block->words + TRACE_BLOCK_WORDS;
    return true;
}

uint64_t ring_repair(ring *ring, uint64_t *entry_ticks)
{
    trace_block *block = ring->block;
    if (!block)
        return ring->size ? ring->next.depth : 0;
    uint64_t depth = block->header.depth, *end = block->words + (uint16_t)block->header.used;
    ring->records = block->header.before;
    for (ring->at = block->words; ring->at < end && TRACE_HEAD_WORDS(*ring->at); ring->records++) {
        trace_record_type type = TRACE_HEAD_TYPE(*ring->at);
        depth += (type == TRACE_ENTRY) - (type == TRACE_EXIT);
        *entry_ticks = type == TRACE_ENTRY ? ring->at[1] : 0;
        ring->at += TRACE_HEAD_WORDS(*ring->at);
    }
    ring->limit = block->words + TRACE_BLOCK_WORDS;
    return depth;
}

/* The fast path reads no clock but the counter, so it has to come back here now and then. */
static void watch_run(ring *ring, uint64_t now)
{
    uint64_t rate = ring->next.rate & TRACE_RATE_BITS;
    if (!deadline_watch() || !rate)
        return;
    uint64_t soon = now + ((uint64_t)WATCH_NANOSECONDS << TRACE_RATE_SHIFT) / rate;
    ring->deadline = soon < ring->deadline ? soon : ring->deadline;
}

bool ring_make_room(ring *ring, size_t words, uint64_t now, uint32_t lane, uint64_t depth)
{
    if (now >= ring->deadline) {
        ring->next.rate = clock_rate(&ring->epoch, &ring->deadline);
        ring->next.thread_name[0] = 0; /* to read it again; a reader of cores needs the id */
        if (ring->block)
            __atomic_store_n(&ring->block->header.rate, ring->next.rate, __ATOMIC_RELAXED);
    }
    watch_run(ring, now);
    return ring->limit - ring->at >= (ptrdiff_t)words || begin_block(ring, lane, depth);
}
