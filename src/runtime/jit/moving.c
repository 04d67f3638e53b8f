/* A breakpoint is an instruction that the debugger writes over the code, so a host that moves code
 * copies it too, and would crash in the copy. Only the debugger knows which bytes it replaced. It
 * puts them back in the old code when it unloads the function. So we withdraw the function for a
 * moment, and then read the right bytes from the old address.
 *
 * The old address may be unmapped and the copy unwritable, so the kernel does each access, and
 * fails where we would fault. */
#include "runtime/jit/moving.h"

#include "base/memory.h"
#include "runtime/jit/breakpoint.h"
#include "runtime/jit/placeholder.h"
#include "runtime/jit/platform.h"
#include "runtime/jit/stock.h"
#include "runtime/jit/watcher.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/uio.h>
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
    const jitlamp_range *copies;
    size_t copy_count;
    buffer suspects;
} repair;

static bool read_code(uint64_t address, void *bytes, size_t count)
{
    struct iovec own = {bytes, count}, code = {(void *)address, count};
    return process_vm_readv(gettid(), &own, 1, &code, 1, 0) == (ssize_t)count;
}

static bool peek(uint64_t address, uint32_t *instruction)
{
    return read_code(address, instruction, BREAKPOINT_BYTES);
}

/* Code that cannot be written is readable and executable. It stays so meanwhile, since other
 * threads may be running the rest of its page. */
static void poke(uint64_t address, uint32_t instruction)
{
    char *start = (char *)address, *page = start - address % (uint64_t)getpagesize();
    struct iovec own = {&instruction, BREAKPOINT_BYTES}, code = {start, BREAKPOINT_BYTES};
    if (process_vm_writev(gettid(), &own, 1, &code, 1, 0) < 0 && errno == EFAULT &&
        !mprotect(page, 1, PROT_READ | PROT_WRITE | PROT_EXEC)) {
        memcpy(start, &instruction, BREAKPOINT_BYTES);
        mprotect(page, 1, PROT_READ | PROT_EXEC);
    }
    __builtin___clear_cache(start, start + BREAKPOINT_BYTES);
}

static void consider(repair *repair, uint64_t old_address, uint64_t new_address, const void *bytes)
{
    suspect found = {.old_address = old_address, .new_address = new_address};
    memcpy(&found.in_copy, bytes, BREAKPOINT_BYTES);
    for (size_t index = 0; index < repair->copy_count; index++)
        found.is_overwritten |=
            old_address - repair->copies[index].start < repair->copies[index].length;
    if (peek(old_address, &found.at_old_address) &&
        (found.is_overwritten || found.at_old_address == found.in_copy))
        buffer_append(&repair->suspects, &found, sizeof found);
}

static void find_suspects(repair *repair, uint64_t old_start, jitlamp_range copy)
{
    _Alignas(uint32_t) uint8_t chunk[READ_AT_ONCE_BYTES];
    for (size_t done = 0; done < copy.length; done += sizeof chunk) {
        size_t count = copy.length - done < sizeof chunk ? copy.length - done : sizeof chunk;
        if (!read_code(copy.start + done, chunk, count))
            return;
        for (size_t at = 0; at + BREAKPOINT_BYTES <= count; at += BREAKPOINT_BYTES)
            if (breakpoint_is_at((uintptr_t)&chunk[at]))
                consider(repair, old_start + done + at, copy.start + done + at, &chunk[at]);
    }
}

/* The debugger has put back its bytes. The copy gets those that it overwrote, and then those that
 * it lacked. A suspect that was no breakpoint has not changed, and is not written to. */
static void take_original_bytes(suspect *first, const suspect *end)
{
    for (suspect *each = first; each < end; each++) {
        uint32_t original = each->in_copy;
        peek(each->old_address, &original);
        if (each->is_overwritten)
            poke(each->old_address, each->at_old_address);
        each->at_old_address = original;
    }
    for (const suspect *each = first; each < end; each++)
        if (each->at_old_address != each->in_copy)
            poke(each->new_address, each->at_old_address);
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
            poke(each->old_address, each->in_copy);
    stock_exchange(with, without);
    take_original_bytes(first, end);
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
    repair repair = {.copies = copies, .copy_count = function_range_count(function)};
    FOR_EACH_RANGE (range, function)
        find_suspects(&repair, range->start, *copies++);
    repair_if_possible(&repair, function);
    buffer_release(&repair.suspects);
    errno = saved_errno;
}
