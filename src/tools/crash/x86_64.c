/* x86-64's registers in cores and in signal frames, and its calls. */
#include "tools/crash/cpu.h"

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

static registers read_thread(cursor *saved)
{
    static const uint8_t order[] = {R15, R14, R13, R12, RBP, RBX,   R11, R10,   R9,    R8,
                                    RAX, RCX, RDX, RSI, RDI, OTHER, RIP, OTHER, OTHER, RSP};
    return read_in_order(saved, order, sizeof order);
}

static registers read_context(cursor *saved)
{
    static const uint8_t order[] = {R8,  R9,  R10, R11, R12, R13, R14, R15, RDI,
                                    RSI, RBP, RBX, RDX, RAX, RCX, RSP, RIP};
    return read_in_order(saved, order, sizeof order);
}

/* Of `call r/m`, from its opcode on; or 0 if these bytes are something else. */
static unsigned indirect_call_length(const uint8_t *bytes, unsigned available)
{
    unsigned mode = bytes[1] >> 6, base = bytes[1] & 7;
    bool has_index = mode != 3 && base == 4;
    if (bytes[0] != 0xff || (bytes[1] >> 3 & 7) != 2 || available < 2U + has_index)
        return 0;
    base = has_index ? bytes[2] & 7 : base;
    unsigned displacement = mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0;
    return 2 + has_index + displacement;
}

static bool ends_with_call(const uint8_t bytes[LONGEST_CALL])
{
    bool is_call = bytes[LONGEST_CALL - 5] == 0xe8;
    for (unsigned length = 2; length <= 7; length++)
        is_call |= indirect_call_length(bytes + LONGEST_CALL - length, length) == length;
    return is_call;
}

const core_cpu core_x86_64 = {
    .machine = EM_X86_64,
    .register_count = RIP + 1,
    .stack_pointer = RSP,
    .frame_pointer = RBP,
    .return_address = RIP,
    .pushed_by_call = 8,
    .also_preserved = 1 << RBX, /* libdw 0.188 lists rax in its place */
    .frame_record_is_on_top = true,
    .read_thread = read_thread,
    .ends_with_call = ends_with_call,
    .signal_return = "\x48\xc7\xc0\x0f\0\0\0\x0f\x05", /* mov rax, 15; syscall */
    .signal_return_bytes = 9,
    .signal_frame = {.info = 304, .context = 40, .fault_address = 216},
    .read_context = read_context,
};
