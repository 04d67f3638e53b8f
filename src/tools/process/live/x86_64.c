/* x86-64's system calls and thread pointer, as a tracer sees them. */
#include "tools/process/live/native.h"

#ifdef __x86_64__

enum {
    SYSCALL_BYTES = 2,
    DESCRIPTOR_WORDS = 128 /* the C library has its robust list within so many of its start */
};

const native_facts native = {
    .cpu = &cpu_x86_64, .red_zone = 128, .interrupted_stack = 144, .can_repeat_calls = true};

registers native_registers_at(const task_position *position)
{
    static const uint8_t arguments[] = {
        JITLAMP_X86_64_RDI, JITLAMP_X86_64_RSI, JITLAMP_X86_64_RDX, 10, 8, 9};
    registers known = {.pc = position->pc};
    registers_set(&known, cpu_x86_64.return_address, position->pc);
    registers_set(&known, cpu_x86_64.stack_pointer, position->stack_pointer);
    for (size_t at = 0; position->call.is_known && at < sizeof arguments; at++)
        registers_set(&known, arguments[at], position->call.arguments[at]);
    return known;
}

/* orig_rax stays set after the kernel has turned the thread towards a restart or a signal handler,
 * and rax is then no result. `syscall` leaves its return address in rcx, which tells them apart. */
bool native_call_result(const native_registers *saved, int64_t *result)
{
    *result = (int64_t)saved->rax;
    return (int64_t)saved->orig_rax >= 0 && saved->rcx == saved->rip;
}

void native_set_call_result(native_registers *saved, int64_t result)
{
    saved->rax = (uint64_t)result;
}

void native_repeat_call(native_registers *saved, const system_call *call)
{
    saved->rip -= SYSCALL_BYTES;
    saved->orig_rax = UINT64_MAX;
    saved->rax = call->number;
    saved->rdi = call->arguments[0];
    saved->rsi = call->arguments[1];
    saved->rdx = call->arguments[2];
    saved->r10 = call->arguments[3];
    saved->r8 = call->arguments[4];
    saved->r9 = call->arguments[5];
}

bool native_make_call(native_registers *saved, task task, uint64_t vdso, const system_call *call)
{
    uint8_t code[2 * SMALLEST_PAGE];
    const uint8_t *found =
        memmem(code, task_read_memory(task, vdso, code, sizeof code), "\x0f\x05", SYSCALL_BYTES);
    if (!found)
        return false;
    saved->rip = vdso + (uint64_t)(found - code) + SYSCALL_BYTES;
    native_repeat_call(saved, call);
    return true;
}

uint64_t native_stopped_thread_pointer(task task, const native_registers *saved)
{
    (void)task;
    return saved->fs_base;
}

/* The ABI has the thread pointer point at itself. glibc repeats it two words on. */
uint64_t native_thread_pointer_near(task task, uint64_t robust_list)
{
    uint64_t words[DESCRIPTOR_WORDS], start = robust_list - sizeof words;
    if (task_read_memory(task, start, words, sizeof words) != sizeof words)
        return 0;
    for (size_t at = DESCRIPTOR_WORDS - 2; at--;)
        if (words[at] == start + 8 * at && words[at + 2] == words[at])
            return words[at];
    return 0;
}

uint64_t native_signature_bits(void)
{
    return 0;
}

#endif
