/* A breakpoint is an instruction that the debugger writes over the code, so a host that moves code
 * copies it too, and would crash in the copy. Only the debugger knows which bytes it replaced. It
 * puts them back in the old code when it unloads the function. So we withdraw the function for a
 * moment, and then read the right bytes from the old address.
 *
 * Code may be unwritable, or even unreadable, so we reach it as the debugger does, through /proc.
 */
#include "runtime/jit/moving.h"

#include "base/memory.h"
#include "runtime/jit/breakpoint.h"
#include "runtime/jit/placeholder.h"
#include "runtime/jit/platform.h"
#include "runtime/jit/stock.h"
#include "runtime/jit/watcher.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum {
    READ_AT_ONCE_BYTES = 512
};

/* Bytes in the copy that look like a breakpoint. They may be the host's own, such as an operand. */
typedef struct suspect {
    uint64_t old_address;
    uint64_t new_address;
    uint32_t in_copy;
    uint32_t at_old_address;
    bool is_overwritten; /* the old address lies in the copy */
} suspect;

typedef struct repair {
    int memory;
    const jitlamp_range *copies;
    size_t copy_count;
    buffer suspects;
} repair;

static bool peek(const repair *repair, uint64_t address, uint32_t *instruction)
{
    return pread(repair->memory, instruction, BREAKPOINT_BYTES, (off_t)address) == BREAKPOINT_BYTES;
}

static bool poke(const repair *repair, uint64_t address, uint32_t instruction)
{
    return pwrite(repair->memory, &instruction, BREAKPOINT_BYTES, (off_t)address) ==
           BREAKPOINT_BYTES;
}

static void consider(repair *repair, uint64_t old_address, uint64_t new_address, const void *bytes)
{
    suspect found = {.old_address = old_address, .new_address = new_address};
    memcpy(&found.in_copy, bytes, BREAKPOINT_BYTES);
    for (size_t index = 0; index < repair->copy_count; index++)
        found.is_overwritten |=
            old_address - repair->copies[index].start < repair->copies[index].length;
    if (peek(repair, old_address, &found.at_old_address) &&
        (found.is_overwritten || found.at_old_address == found.in_copy))
        buffer_append(&repair->suspects, &found, sizeof found);
}

static void find_suspects(repair *repair, uint64_t old_start, jitlamp_range copy)
{
    _Alignas(uint32_t) uint8_t chunk[READ_AT_ONCE_BYTES];
    for (size_t done = 0; done < copy.length; done += sizeof chunk) {
        size_t count = copy.length - done < sizeof chunk ? copy.length - done : sizeof chunk;
        if (pread(repair->memory, chunk, count, (off_t)(copy.start + done)) != (ssize_t)count)
            return;
        for (size_t at = 0; at + BREAKPOINT_BYTES <= count; at += BREAKPOINT_BYTES)
            if (breakpoint_is_at((uintptr_t)&chunk[at]))
                consider(repair, old_start + done + at, copy.start + done + at, &chunk[at]);
    }
}

/* The debugger has put back its bytes. The copy gets those that it overwrote, and then those that
 * it lacked. A suspect that was no breakpoint has not changed, and is not written to. */
static void take_original_bytes(const repair *repair, suspect *first, const suspect *end)
{
    for (suspect *each = first; each < end; each++) {
        uint32_t original = each->in_copy;
        peek(repair, each->old_address, &original);
        if (each->is_overwritten)
            poke(repair, each->old_address, each->at_old_address);
        each->at_old_address = original;
    }
    for (const suspect *each = first; each < end; each++)
        if (each->at_old_address != each->in_copy)
            poke(repair, each->new_address, each->at_old_address);
}

/* `without` is the function's object, less the function. While gdb has that, a placeholder keeps
 * the function's breakpoints enabled. */
static void repair_suspects(const repair *repair, const code_function *function,
                            jit_code_entry *without)
{
    suspect *first = BUFFER_ITEMS(&repair->suspects, suspect);
    const suspect *end = first + BUFFER_COUNT(&repair->suspects, suspect);
    jit_code_entry *with = &object_of(function)->listed.entry;
    sigset_t signals;
    stock_hold_signals(&signals);
    placeholder_lend(function);
    /* lldb puts nothing back unless it finds its breakpoint, and we could not tell if gdb had. */
    for (const suspect *each = first; each < end; each++)
        if (each->is_overwritten)
            poke(repair, each->old_address, each->in_copy);
    stock_exchange(with, without);
    take_original_bytes(repair, first, end);
    stock_exchange(without, with);
    placeholder_remove(function);
    stock_release_signals(&signals);
}

/* An object with no other function is about to be unloaded in any case. */
static bool can_withdraw(const jit_object *object)
{
    stock_situation now = stock_survey();
    return object->is_loaded && (object->live == 1 || !stock_is_using(&now, object));
}

static void repair_if_possible(const repair *repair, const code_function *function)
{
    if (!repair->suspects.size || !can_withdraw(object_of(function)))
        return;
    elf_image without = image_copy(object_image(object_of(function)));
    if (!without.bytes)
        return;
    image_erase(without, function);
    repair_suspects(repair, function,
                    &(jit_code_entry){.symfile_addr = without.bytes, .symfile_size = without.size});
    memory_release(without.bytes);
}

void moving_repair_copy(const code_function *function, const jitlamp_range *copies)
{
    if (host_platform != PLATFORM_LINUX || watcher_look() != WATCHER_STOCK)
        return;
    int saved_errno = errno;
    repair repair = {.memory = open("/proc/thread-self/mem", O_RDWR | O_CLOEXEC),
                     .copies = copies,
                     .copy_count = function_range_count(function)};
    if (repair.memory >= 0) {
        FOR_EACH_RANGE (range, function)
            find_suspects(&repair, range->start, *copies++);
        repair_if_possible(&repair, function);
        buffer_release(&repair.suspects);
        close(repair.memory);
    }
    errno = saved_errno;
}
