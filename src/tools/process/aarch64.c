/* AArch64's registers in cores and in signal frames, and its calls. */
#include "format/calls_aarch64.h"
#include "tools/process/cpu.h"

#include <elf.h>

static registers read_registers(cursor *saved)
{
    registers read = {0};
    for (unsigned number = 0; number <= JITLAMP_AARCH64_SP; number++)
        registers_set(&read, number, cursor_number(saved, 8));
    read.pc = cursor_number(saved, 8);
    return read;
}

static saved_thread read_thread(cursor *saved)
{
    return (saved_thread){.registers = read_registers(saved)};
}

const cpu cpu_aarch64 = {
    .machine = EM_AARCH64,
    .register_count = JITLAMP_AARCH64_SP + 1,
    .stack_pointer = JITLAMP_AARCH64_SP,
    .frame_pointer = JITLAMP_AARCH64_FP,
    .return_address = JITLAMP_AARCH64_RETURN_ADDRESS,
    .preserved = (1 << 30) - (1 << 19), /* x19 to x29 */
    .read_thread = read_thread,
    .ends_with_call = ends_with_call,
    .signal_return = "\x68\x11\x80\xd2\x01\0\0\xd4", /* mov x8, #139; svc #0 */
    .signal_return_bytes = 8,
    .signal_frame = {.info = 0, .context = 312, .fault_address = 304},
    .read_context = read_registers,
};
