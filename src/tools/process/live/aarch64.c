/* AArch64's system calls and thread pointer, as a tracer sees them. A call's result takes the place
 * of its first argument, and ptrace does not show the kernel's copy of that. So a call that has
 * ended cannot be made again. */
#include "tools/process/live/native.h"

#ifdef __aarch64__

#include <sys/ptrace.h>
#include <sys/uio.h>

const native_facts native = {.cpu = &cpu_aarch64, .interrupted_stack = 416};

registers native_registers_at(const task_position *position)
{
    registers known = {.pc = position->pc};
    registers_set(&known, cpu_aarch64.stack_pointer, position->stack_pointer);
    for (unsigned at = 0; position->call.is_known && at < 6; at++)
        registers_set(&known, at, position->call.arguments[at]);
    return known;
}

bool native_call_result(const native_registers *saved, int64_t *result)
{
    *result = (int64_t)saved->regs[0];
    return false;
}

void native_set_call_result(native_registers *saved, int64_t result)
{
    (void)saved, (void)result;
}

void native_repeat_call(native_registers *saved, const system_call *call)
{
    (void)saved, (void)call;
}

bool native_make_call(native_registers *saved, task task, uint64_t vdso, const system_call *call)
{
    (void)saved, (void)task, (void)vdso, (void)call;
    return false;
}

uint64_t native_stopped_thread_pointer(task task, const native_registers *saved)
{
    (void)saved;
    uint64_t pointer = 0;
    ptrace(PTRACE_GETREGSET, task.thread, (void *)NT_ARM_TLS,
           &(struct iovec){&pointer, sizeof pointer});
    return pointer;
}

/* It follows the C library's descriptor of the thread, whose size differs between versions. */
uint64_t native_thread_pointer_near(task task, uint64_t robust_list)
{
    (void)task, (void)robust_list;
    return 0;
}

/* They are the same in every process. `hint 7` is xpaclri, which strips them from x30, and does
 * nothing on a CPU that has no pointer authentication. */
uint64_t native_signature_bits(void)
{
    const uint64_t all = ((uint64_t)1 << 55) - 1;
    uint64_t stripped;
    __asm__("mov x30, %1; hint 7; mov %0, x30" : "=r"(stripped) : "r"(all) : "x30");
    return all ^ stripped;
}

#endif
