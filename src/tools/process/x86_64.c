/* x86-64's registers in cores and in signal frames, and its calls. */
#include "format/calls_x86_64.h"
#include "tools/process/cpu.h"

#include <elf.h>

/* clang-format off */
enum {
    RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8, R9, R10, R11, R12, R13, R14, R15, RIP, OTHER
};
/* clang-format on */

static registers read_in_order(cursor *saved, const uint8_t *order, size_t count)
{
    registers read = {0};
    for (size_t at = 0; at < count; at++) {
        uint64_t value = cursor_number(saved, 8);
        if (order[at] != OTHER)
            registers_set(&read, order[at], value);
    }
    read.pc = read.values[RIP];
    return read;
}

static saved_thread read_thread(cursor *saved)
{
    static const uint8_t order[] = {R15, R14, R13, R12, RBP, RBX,   R11, R10,   R9,    R8,
                                    RAX, RCX, RDX, RSI, RDI, OTHER, RIP, OTHER, OTHER, RSP};
    cursor call = *saved;
    saved_thread thread = {.registers = read_in_order(saved, order, sizeof order)};
    cursor_skip(saved, 8); /* ss comes before fs_base */
    thread.thread_pointer = cursor_number(saved, 8);
    cursor_skip(&call, 15 * sizeof(uint64_t)); /* to orig_rax, which is -1 outside a call */
    uint64_t number = cursor_number(&call, 8);
    const uint64_t *values = thread.registers.values;
    thread.call =
        (system_call){(int64_t)number >= 0,
                      number,
                      {values[RDI], values[RSI], values[RDX], values[R10], values[R8], values[R9]}};
    return thread;
}

static registers read_context(cursor *saved)
{
    static const uint8_t order[] = {R8,  R9,  R10, R11, R12, R13, R14, R15, RDI,
                                    RSI, RBP, RBX, RDX, RAX, RCX, RSP, RIP};
    return read_in_order(saved, order, sizeof order);
}

const cpu cpu_x86_64 = {
    .machine = EM_X86_64,
    .register_count = RIP + 1,
    .stack_pointer = RSP,
    .frame_pointer = RBP,
    .return_address = RIP,
    .pushed_by_call = 8,
    .preserved = 1 << RBX | 1 << RBP | 1 << R12 | 1 << R13 | 1 << R14 | 1 << R15,
    .frame_record_is_on_top = true,
    .read_thread = read_thread,
    .ends_with_call = ends_with_call,
    .signal_return = "\x48\xc7\xc0\x0f\0\0\0\x0f\x05", /* mov rax, 15; syscall */
    .signal_return_bytes = 9,
    .signal_frame = {.info = 304, .context = 40, .fault_address = 216},
    .read_context = read_context,
};
