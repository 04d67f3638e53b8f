#include "tools/process/live/stack_copy.h"

#include "containers/pages.h"
#include "tools/process/live/native.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    FIRST_CAPACITY = 256 << 10,
    /* A coroutine's or a signal handler's stack has no known end, and may lie in a huge heap. */
    MOST_FROM_HEAP = 256 << 10,
    MOST_ABOVE_GUARD = 64 << 20,
    MOST_WARMED = 64 << 10,
    SMALLEST_SIGNAL_STACK = 2048,
    NO_STACK_FLAG = 0x7ffffffe, /* all but SS_ONSTACK and SS_AUTODISARM */
    LARGEST_SIGNAL_STACK = 1 << 30,
    FARTHEST_POINTER = 8 << 20
};

uint64_t stack_copy_find_descriptor(task task)
{
    uint64_t head = 0, size;
    return syscall(SYS_get_robust_list, task.thread, &head, &size) ? 0 : head;
}

/* The tracer is a fork of a program with threads, so it must not call malloc. */
static bool reserve(stack_copy *copy, size_t more)
{
    if (copy->capacity - copy->size >= more)
        return true;
    size_t capacity = (copy->size + more + FIRST_CAPACITY) & -(size_t)FIRST_CAPACITY;
    void *bytes = copy->bytes ? mremap(copy->bytes, copy->capacity, capacity, MREMAP_MAYMOVE)
                              : mmap(NULL, capacity, PROT_READ | PROT_WRITE,
                                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (bytes == MAP_FAILED)
        return false;
    copy->bytes = bytes;
    copy->capacity = capacity;
    return true;
}

/* The stack that the thread began on. The C library puts a thread's descriptor at the top of it.
 * The first thread's may have grown since the regions were read. */
static address_range own_stack(const stack_copy *copy, task task, uint64_t descriptor)
{
    const process *process = copy->process;
    bool is_first = task.thread == task.process;
    uint64_t top = is_first ? copy->main_stack : descriptor;
    const region *region = process_region_at(process, top);
    if (!region)
        return (address_range){0};
    if (!is_first)
        return (address_range){region->start, top};
    return (address_range){region > process->regions.items ? region[-1].end : 0, top};
}

static bool holds(address_range range, uint64_t address)
{
    return address >= range.start && address < range.end;
}

static uint64_t end_of_other_stack(const process *process, uint64_t address, uint64_t descriptor)
{
    const region *region = process_region_at(process, address);
    if (!region)
        return address + MOST_FROM_HEAP;
    bool has_guard =
        region > process->regions.items && region[-1].end == region->start && !region[-1].flags;
    uint64_t end = descriptor > address && descriptor < region->end ? descriptor : region->end;
    uint64_t most = has_guard ? MOST_ABOVE_GUARD : MOST_FROM_HEAP;
    return end - address < most ? end : address + most;
}

static bool is_copied(const stack_copy *copy, uint64_t address)
{
    for (size_t at = 0; at < copy->count; at++)
        if (holds(copy->pieces[at], address))
            return true;
    return false;
}

bool stack_copy_append(stack_copy *copy, task task, uint64_t start, uint64_t end)
{
    size_t size = end > start && reserve(copy, end - start)
                      ? task_read_memory(task, start, copy->bytes + copy->size, end - start)
                      : 0;
    if (size)
        copy->pieces[copy->count++] = (address_range){start, start + size};
    copy->size += size;
    return size;
}

/* The red zone may lie in a guard. After an overflow, so may the stack pointer. */
static void add_piece(stack_copy *copy, task task, address_range own, uint64_t descriptor,
                      uint64_t pointer)
{
    if (copy->count == MOST_STACK_COPIES || is_copied(copy, pointer))
        return;
    const region *region = process_region_at(copy->process, pointer);
    pointer = region && !region->flags ? region->end : pointer & -(uint64_t)8;
    uint64_t end =
        holds(own, pointer) ? own.end : end_of_other_stack(copy->process, pointer, descriptor);
    if (!stack_copy_append(copy, task, pointer - native.red_zone, end) &&
        !stack_copy_append(copy, task, pointer, end))
        stack_copy_append(copy, task, (pointer | (SMALLEST_PAGE - 1)) + 1, end);
    copy->stack_count = copy->count;
}

/* A signal frame on an alternate stack has a null uc_link and then a uc_stack that holds the frame
 * itself. Returns the stack pointer that the first such frame interrupted off that stack, or 0. */
static uint64_t find_interrupted_stack(const uint64_t *words, address_range range)
{
    size_t count = (range.end - range.start) / 8, distance = native.interrupted_stack / 8;
    for (size_t at = 1; at + distance < count; at++) {
        uint64_t base = words[at], size = words[at + 2], saved = words[at + distance];
        if (range.start + 8 * at - base < size &&
            size - SMALLEST_SIGNAL_STACK <= LARGEST_SIGNAL_STACK && !words[at - 1] &&
            !(words[at + 1] & NO_STACK_FLAG) && saved && saved - base >= size)
            return saved;
    }
    return 0;
}

static uint64_t lowest_pointer_into(address_range range, const uint64_t *words, size_t count)
{
    for (size_t at = 0; at < count; at++)
        if (holds(range, words[at]))
            range.end = words[at];
    return range.end;
}

void stack_copy_clear(stack_copy *copy)
{
    copy->count = copy->stack_count = copy->size = copy->system_g = 0;
    held_pages_clear(&copy->held);
}

void stack_copy_prepare(stack_copy *copy, task task, uint64_t stack_pointer, uint64_t descriptor)
{
    stack_copy_clear(copy);
    address_range own = own_stack(copy, task, descriptor);
    size_t size = holds(own, stack_pointer) ? own.end - stack_pointer : 0;
    if (size > copy->populated && size <= MOST_ABOVE_GUARD && reserve(copy, size)) {
        pages_populate(copy->bytes, size);
        copy->populated = size;
    }
}

void stack_copy_warm_up(stack_copy *copy, task task, address_range stack)
{
    stack_copy_clear(copy);
    bool is_deep = stack.end - stack.start > MOST_WARMED;
    stack_copy_append(copy, task, stack.start, is_deep ? stack.start + MOST_WARMED : stack.end);
    held_pages_read_ahead(&copy->held, task);
    stack_copy_clear(copy);
}

void stack_copy_take(stack_copy *copy, task task, const registers *registers, uint64_t descriptor)
{
    stack_copy_clear(copy);
    address_range own = own_stack(copy, task, descriptor);
    add_piece(copy, task, own, descriptor, registers->values[native.cpu->stack_pointer]);
    for (size_t at = 0, offset = 0; at < copy->count; at++) {
        address_range range = copy->pieces[at];
        uint64_t next = find_interrupted_stack((const uint64_t *)(copy->bytes + offset), range);
        if (next)
            add_piece(copy, task, own, descriptor, next);
        offset += range.end - range.start;
    }
    if (!own.end || is_copied(copy, own.end - 1))
        return;
    /* Code that has switched stacks keeps the old stack pointer somewhere, and its frame rules may
     * lead there. */
    address_range near = own;
    near.start = own.end - own.start > FARTHEST_POINTER ? own.end - FARTHEST_POINTER : own.start;
    const region *mapped = process_region_at(copy->process, own.end);
    near.start = mapped->start > near.start ? mapped->start : near.start;
    near.end = lowest_pointer_into(near, registers->values, MOST_REGISTERS);
    near.end = lowest_pointer_into(near, (const uint64_t *)copy->bytes, copy->size / 8);
    if (near.end < own.end)
        add_piece(copy, task, own, descriptor, near.end);
}

void stack_copy_hold_pages(stack_copy *copy, task task, thread thread)
{
    thread.copies[0] = copy->count ? copy->pieces[0] : (address_range){0};
    thread.first_copy = copy->bytes;
    held_pages_take(&copy->held, copy->process, task, &thread);
}

void stack_copy_release(stack_copy *copy)
{
    held_pages_release(&copy->held);
    if (copy->bytes)
        munmap(copy->bytes, copy->capacity);
}
