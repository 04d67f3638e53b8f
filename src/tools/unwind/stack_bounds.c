#include "tools/unwind/stack_bounds.h"

enum {
    LARGEST_OVERFLOW = 1 << 20, /* the gap that the kernel keeps under a stack */
    LARGEST_FRAME = 1 << 20,
    LARGEST_FIRST_FRAME = 256
};

/* A guard cannot be read in a live process, and is zeros in a core. */
static bool is_blank(process *process, uint64_t page)
{
    static const uint8_t zeros[SMALLEST_PAGE];
    uint8_t bytes[SMALLEST_PAGE];
    return !process_read(process, page, bytes, sizeof bytes) || !memcmp(bytes, zeros, sizeof bytes);
}

/* A blank page may also be a large array, which is then taken for a guard. The blank pages at `low`
 * are those of an overflow. */
static bool has_guard_between(process *process, uint64_t low, uint64_t high)
{
    uint64_t page = low & -(uint64_t)SMALLEST_PAGE;
    high &= -(uint64_t)SMALLEST_PAGE;
    while (page < high && is_blank(process, page))
        page += SMALLEST_PAGE;
    for (; page < high; page += SMALLEST_PAGE)
        if (is_blank(process, page))
            return true;
    return false;
}

/* The C library keeps a thread's own data at the top of its stack. */
bool is_same_stack(process *process, const thread *thread, uint64_t low, uint64_t high)
{
    const region *own = process_region_at(process, low), *other = process_region_at(process, high);
    if (own != other)
        return other && !(own && own->flags & PF_W) && other->start - low <= LARGEST_OVERFLOW;
    if (own && own == process_region_at(process, process->program_name))
        return true;
    return high - low <= LARGEST_FRAME &&
           !(low < thread->thread_pointer && thread->thread_pointer <= high) &&
           !has_guard_between(process, low, high);
}

bool may_begin_stack(process *process, const thread *thread, uint64_t address)
{
    const region *own = process_region_at(process, address);
    uint8_t above[LARGEST_FIRST_FRAME];
    if (!own || own == process_region_at(process, process->program_name))
        return false;
    bool is_first_thread = thread->own_id == process->own_id;
    return own->end - address <= sizeof above ||
           (process->is_live && !process_read(process, address, above, sizeof above)) ||
           is_first_thread ||
           (thread->thread_pointer && (own != process_region_at(process, thread->thread_pointer) ||
                                       address > thread->thread_pointer));
}
