/* The mappings cannot tell an overflow: a guard may have no mapping of its own, a large frame may
 * jump over it, and a wild pointer may land in it. The frames can. A stack has overflowed if the
 * address that faulted is part of a frame, which is memory that the thread had a right to use. */
#include "tools/stacks/overflow.h"

#include "tools/stacks/faults_x86_64.h"

#include <signal.h>

enum {
    /* What code may use below the stack pointer: x86-64's red zone, and the reach of AArch64's
     * store that also moves the pointer. */
    RED_ZONE_X86_64 = 128,
    RED_ZONE_AARCH64 = 512,
    /* A frame that seems larger joins two stacks, as where a runtime switches to its own. */
    LARGEST_SPANNING_FRAME = 64 << 20
};

/* Past this, the stack pointer is wild. */
static const uint64_t largest_frame = (uint64_t)1 << 36;

static bool is_writable(const process *process, uint64_t address)
{
    const region *region = process_region_at(process, address);
    return region && region->flags & PF_W;
}

/* If the stack has no room for a handler's signal frame, the kernel replaces the signal with one
 * that has no address, and looks like a protection fault. */
static bool recover_address(const evidence *evidence, uint64_t stack_pointer, uint64_t *address)
{
    const process *process = evidence->process;
    *address = stack_pointer;
    if (!is_writable(process, stack_pointer))
        return true;
    if (process->cpu->machine != EM_X86_64)
        return false;
    *address = x86_64_plain_store(evidence, &process->threads.items[0]);
    return *address;
}

/* With no caller, the frame's size is unknown. The stack must then end just above the address. */
static bool is_at_end_of_stack(const process *process, uint64_t stack_pointer, uint64_t address)
{
    uint64_t next_page = (address | (SMALLEST_PAGE - 1)) + 1;
    return (address < stack_pointer || next_page - stack_pointer <= SMALLEST_PAGE) &&
           is_writable(process, next_page);
}

/* A frame that jumps the guard can land in other memory, and the thread then runs on until it
 * touches the guard from below. The main thread's guard is a gap, so a mapped page within its
 * frames is one that the program has protected. */
static bool is_in_spanning_frame(const process *process, const native_stack *stack, size_t first,
                                 uint64_t address)
{
    if (process->threads.items[0].id == process->id && process_region_at(process, address))
        return false;
    for (size_t at = first; at + 1 < stack->frames.count; at++) {
        const native_frame *frame = &stack->frames.items[at];
        uint64_t size = frame[1].stack_pointer - frame->stack_pointer;
        if (frame->method == UNWIND_SIGNAL || size > LARGEST_SPANNING_FRAME)
            return false;
        if (address - frame->stack_pointer < size)
            return true;
    }
    return false;
}

static bool is_in_frame(const process *process, const native_stack *stack, size_t first,
                        uint64_t address)
{
    const native_frame *frame = &stack->frames.items[first];
    uint64_t top = frame->stack_pointer;
    uint64_t red_zone = process->cpu->machine == EM_X86_64 ? RED_ZONE_X86_64 : RED_ZONE_AARCH64;
    if (top < red_zone || address < top - red_zone || address == frame->pc)
        return false;
    if (first + 1 == stack->frames.count)
        return is_at_end_of_stack(process, top, address);
    uint64_t end = frame[1].stack_pointer;
    bool is_top_usable = is_writable(process, top) && address >= (top | (SMALLEST_PAGE - 1)) + 1;
    if (!is_top_usable && address < end)
        return end - top <= largest_frame;
    return is_in_spanning_frame(process, stack, first, address);
}

static void measure(const native_stack *stack, size_t first, uint64_t *used)
{
    uint64_t total = 0;
    for (size_t at = first; at + 1 < stack->frames.count; at++) {
        const native_frame *frame = &stack->frames.items[at];
        uint64_t size = frame[1].stack_pointer - frame->stack_pointer;
        if (frame->method == UNWIND_SIGNAL || size > largest_frame)
            return;
        total += size;
    }
    if (!stack->stop)
        *used = total;
}

bool overflow_explains(const evidence *evidence, const fault *fault, uint64_t *used)
{
    const native_stack *stack = &evidence->stacks[0];
    uint64_t address = fault->info.address;
    if (fault->info.number != SIGSEGV || fault->frame >= stack->frames.count)
        return false;
    if (fault->info.code == SI_KERNEL &&
        (fault->frame ||
         !recover_address(evidence, stack->frames.items[0].stack_pointer, &address)))
        return false;
    if (!is_in_frame(evidence->process, stack, fault->frame, address))
        return false;
    measure(stack, fault->frame, used);
    return true;
}
