/* A store to the mapping would raise SIGBUS if someone had emptied the file. So the kernel does the
 * adding, by FUTEX_WAKE_OP, which is atomic and fails with EFAULT instead. */
#include "runtime/trace/tally.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MAPPED_BYTES = TRACE_TALLY_AT + sizeof(trace_tally),
    /* From <linux/futex.h>, which musl lacks. The operand has 12 bits and a sign among them. */
    PRIVATE_WAKE_OP = 128 | 5,
    OPERATION_ADD = 1 << 28,
    OPERAND_SHIFT = 12,
    OPERAND_MASK = 0xfff
};

void tally_map(mapped_tally *tally, const trace_store *store)
{
    tally_unmap(tally);
    char *start =
        mmap(NULL, MAPPED_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, store->descriptor, 0);
    tally->file_block = start == MAP_FAILED ? NULL : start;
}

void tally_unmap(mapped_tally *tally)
{
    char *start = tally->file_block;
    *tally = (mapped_tally){0}; /* first, since another thread may fork */
    if (start)
        munmap(start, MAPPED_BYTES);
}

static bool add_in_kernel(void *word, int amount)
{
    return syscall(SYS_futex, word, PRIVATE_WAKE_OP, 0, NULL, word,
                   OPERATION_ADD | (amount & OPERAND_MASK) << OPERAND_SHIFT) >= 0;
}

uint64_t tally_add(mapped_tally *tally, uint64_t events)
{
    while (events && tally->file_block) {
        trace_tally *shared = (trace_tally *)(tally->file_block + TRACE_TALLY_AT);
        int room = TRACE_TALLY_BATCH - (int)(tally->added % TRACE_TALLY_BATCH);
        int step = events < (uint64_t)room ? (int)events : room;
        if ((step == room && !add_in_kernel(&shared->batches, 1)) ||
            !add_in_kernel(&shared->rest, step == room ? step - TRACE_TALLY_BATCH : step))
            break;
        tally->added += (uint64_t)step;
        events -= (uint64_t)step;
    }
    return events;
}
