#include "runtime/trace/slot.h"

#include "base/write_signals.h"
#include "runtime/trace/tracer.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

enum {
    FEWEST_SLOTS = 64,
    FIRST_EXTENT_BLOCKS = 3, /* a catalog block and the smallest ring */
    MOST_EXTENTS = 32
};

/* It follows the header of a slot's block. Each extent is twice as long as the one before, so the
 * room that one process leaves suits any other. */
typedef struct slot_record {
    uint64_t next; /* the offset of the next slot in the circle */
    uint64_t used; /* blocks, counted through the extents in order */
    uint32_t process_id;
    uint32_t was_alive; /* when a claim last came past */
    uint64_t extents[MOST_EXTENTS];
} slot_record;

/* Here and not on the stack, which may be a signal handler's. */
static slot_record current_slot;
static trace_block slot_block;

static bool load_slot(const trace_store *rings, uint64_t slot)
{
    return store_read(rings, &current_slot, sizeof current_slot, slot + sizeof(trace_header));
}

static int save_slot(const trace_store *rings, uint64_t slot)
{
    return store_write(rings, &current_slot, sizeof current_slot, slot + sizeof(trace_header));
}

/* The extent that has the slot's block number `*index`, which becomes its number within that. */
static size_t extent_of(uint64_t *index)
{
    size_t extent = 0;
    for (; extent < MOST_EXTENTS && *index >= (uint64_t)FIRST_EXTENT_BLOCKS << extent; extent++)
        *index -= (uint64_t)FIRST_EXTENT_BLOCKS << extent;
    return extent;
}

static uint64_t offset_of_block(uint64_t index)
{
    size_t extent = extent_of(&index);
    return current_slot.extents[extent % MOST_EXTENTS] + index * TRACE_BLOCK_BYTES;
}

/* The lock alone would miss a daemon that has closed its descriptors, and the id alone a process in
 * another namespace. F_SETOWN looks up an id with no system call that tracing does not already
 * make. This process's own id is from before an `exec` or a stop. */
static bool owner_is_alive(const trace_store *rings, uint64_t slot)
{
    return store_byte_is_locked(rings, slot) ||
           (current_slot.process_id != tracer.process_id &&
            (!fcntl(rings->descriptor, F_SETOWN, current_slot.process_id) || errno != ESRCH));
}

/* A ring's newest block tells how many events it has had. A ring has a block before the next one
 * has a number, so the numbers are below the count of blocks. */
static uint64_t count_slot_events(const trace_store *rings)
{
    uint64_t count = current_slot.used, total = 0;
    uint64_t *ends = mmap(NULL, count * sizeof *ends, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const trace_header *header = &slot_block.header;
    for (uint64_t index = 0; index < count; index++) {
        if (!store_read(rings, &slot_block, sizeof slot_block, offset_of_block(index)) ||
            header->magic != TRACE_MAGIC || header->kind != TRACE_BLOCK_EVENTS)
            continue;
        uint64_t own = block_record_count(&slot_block), end = header->before + own;
        if (ends == MAP_FAILED || header->ring >= count) {
            total += own;
        } else if (end > ends[header->ring]) {
            total += end - ends[header->ring];
            ends[header->ring] = end;
        }
    }
    if (ends != MAP_FAILED)
        munmap(ends, count * sizeof *ends);
    return total;
}

/* The count comes first and the catalog goes last, so that a kill hides no loss. */
static int empty_slot(trace_store *rings)
{
    static const uint64_t empty = TRACE_MAGIC_IN_REUSE;
    rings->preamble.header.overwritten += count_slot_events(rings);
    int failure = store_save(rings);
    while (!failure && current_slot.used)
        failure = store_write(rings, &empty, sizeof empty, offset_of_block(--current_slot.used));
    return failure;
}

/* Returns 0 if half of the slots are in use. One that was in use when it was last seen is passed
 * over once more, since its process may have crashed only a moment ago. */
static uint64_t find_ended_slot(const trace_store *rings)
{
    uint64_t slot = rings->preamble.newest_slot, count = rings->preamble.slot_count, living = 0;
    if (!load_slot(rings, slot))
        return 0;
    for (uint64_t step = 0; step < 2 * count && living < count / 2; step++) {
        if (!load_slot(rings, slot = current_slot.next))
            return 0;
        bool is_alive = owner_is_alive(rings, slot);
        if (!is_alive && !current_slot.was_alive)
            return slot;
        living += is_alive;
        current_slot.was_alive = is_alive;
        save_slot(rings, slot);
    }
    return 0;
}

static int reserve_blocks(trace_store *rings, uint64_t offset, size_t count)
{
    static const trace_block zeros;
    uint64_t end = offset + count * sizeof zeros, *written = &rings->preamble.header.written;
    int failure = fallocate(rings->descriptor, 0, (off_t)offset, (off_t)(end - offset)) ? errno : 0;
    write_signals_drop(failure, NULL);
    if (failure == EOPNOTSUPP) {
        failure = 0;
        for (uint64_t at = offset; at < end && !failure; at += sizeof zeros)
            failure = store_write(rings, &zeros, sizeof zeros, at);
    }
    *written = !failure && end > *written ? end : *written;
    return failure;
}

/* It joins the circle after the newest, and is left in `current_slot`. */
static int add_slot(trace_store *rings, uint64_t *slot)
{
    trace_preamble *preamble = &rings->preamble;
    uint64_t before = preamble->newest_slot;
    *slot = preamble->slots_end ? preamble->slots_end : TRACE_BLOCK_BYTES;
    int failure = before && !load_slot(rings, before) ? EIO : reserve_blocks(rings, *slot, 1);
    if (failure)
        return failure;
    preamble->slots_end = *slot + TRACE_BLOCK_BYTES;
    preamble->slot_count++;
    trace_header header = {
        .magic = TRACE_MAGIC, .version = TRACE_VERSION, .kind = TRACE_BLOCK_SLOT};
    header.check = trace_header_check(&header);
    current_slot = (slot_record){.next = before ? current_slot.next : *slot};
    failure = store_save(rings);
    failure = failure ? failure : store_write(rings, &header, sizeof header, *slot);
    failure = failure ? failure : save_slot(rings, *slot);
    return failure || !before ? failure
                              : store_write(rings, slot, sizeof *slot,
                                            before + sizeof header + offsetof(slot_record, next));
}

static int claim_slot(trace_store *rings, uint64_t *claimed)
{
    trace_preamble *preamble = &rings->preamble;
    uint64_t slot = 0;
    if (preamble->slot_count >= FEWEST_SLOTS && preamble->slot_count >= preamble->slots_wanted &&
        !(slot = find_ended_slot(rings)))
        preamble->slots_wanted = 2 * preamble->slot_count;
    int failure = slot ? empty_slot(rings) : add_slot(rings, &slot);
    if (failure && preamble->slot_count && (slot = find_ended_slot(rings))) /* on a full disk */
        failure = empty_slot(rings);
    current_slot.process_id = tracer.process_id;
    if (failure || (failure = save_slot(rings, slot)))
        return failure;
    store_lock_byte(rings->descriptor, F_SETLK, F_WRLCK, slot);
    *claimed = preamble->newest_slot = slot;
    return 0;
}

int slot_offer_blocks(trace_store *rings, uint64_t *slot, size_t *count, uint64_t *offset)
{
    int failure = !*slot ? claim_slot(rings, slot) : load_slot(rings, *slot) ? 0 : EIO;
    uint64_t index = current_slot.used;
    size_t extent = extent_of(&index);
    if (failure || extent == MOST_EXTENTS)
        return failure ? failure : EFBIG;
    uint64_t length = (uint64_t)FIRST_EXTENT_BLOCKS << extent,
             *start = &current_slot.extents[extent];
    bool is_new = !*start;
    *start = is_new ? rings->preamble.slots_end : *start;
    *count = *count < length - index ? *count : length - index;
    *offset = *start + index * TRACE_BLOCK_BYTES;
    if ((failure = reserve_blocks(rings, *offset, *count)))
        return failure;
    rings->preamble.slots_end += is_new ? length * TRACE_BLOCK_BYTES : 0;
    failure = store_save(rings);
    return failure || !is_new ? failure : save_slot(rings, *slot);
}

int slot_take_blocks(trace_store *rings, uint64_t slot, size_t count)
{
    current_slot.used += count;
    return save_slot(rings, slot);
}
