#include "tools/stacks/faults.h"

#include "tools/stacks/faults_x86_64.h"

#include <signal.h>

enum {
    /* With the vector registers, which the kernel saves too. AMX's make it 11 KiB. */
    LARGEST_SIGNAL_FRAME = 16 << 10
};

static bool is_of_memory(int number)
{
    return number == SIGSEGV || number == SIGBUS;
}

static bool is_of_instruction(int number)
{
    return number == SIGILL || number == SIGFPE;
}

fault fault_of_signal(const evidence *evidence)
{
    const signal_info *info = &evidence->process->signal;
    bool is_fault = evidence->process->has_signal_details && info->code > 0 &&
                    (is_of_memory(info->number) || is_of_instruction(info->number));
    return is_fault ? (fault){.info = *info} : (fault){0};
}

bool signal_frame_registers(process *process, uint64_t frame, registers *saved)
{
    uint8_t room[LONGEST_SIGNAL_CONTEXT];
    cursor bytes =
        process_read_some(process, frame + process->cpu->signal_frame.context, room, sizeof room);
    *saved = process->cpu->read_context(&bytes);
    return !bytes.fault;
}

/* The kernel writes a siginfo_t only for a handler that asks for one. What lies in its place is
 * believed if the saved registers have the same address. */
static fault read_info(process *process, uint64_t frame, uint64_t pc)
{
    const cpu *cpu = process->cpu;
    signal_info info;
    uint64_t address;
    if (!process_read(process, frame + cpu->signal_frame.info, &info, sizeof info) ||
        !process_read_word(process, frame + cpu->signal_frame.fault_address, &address) ||
        info.code <= 0 || info.code > SI_KERNEL)
        return (fault){0};
    uint64_t expected = info.code == SI_KERNEL ? 0 : address;
    bool agrees = is_of_memory(info.number) ? info.address == expected
                                            : is_of_instruction(info.number) && info.address == pc;
    return agrees ? (fault){.info = info} : (fault){0};
}

static fault read_signal_frame(const evidence *evidence, const thread *thread, uint64_t frame)
{
    registers saved;
    if (!signal_frame_registers(evidence->process, frame, &saved))
        return (fault){0};
    fault stated = read_info(evidence->process, frame, saved.pc);
    return evidence->process->cpu->machine == EM_X86_64
               ? x86_64_saved_fault(evidence, thread, frame, &saved, stated)
               : stated;
}

fault fault_being_handled(const evidence *evidence, size_t thread)
{
    const native_stack *stack = &evidence->stacks[thread];
    for (size_t at = stack->frames.count; at--;) {
        const native_frame *frame = &stack->frames.items[at];
        if (frame->method != UNWIND_SIGNAL)
            continue;
        fault found = read_signal_frame(evidence, &evidence->process->threads.items[thread],
                                        frame->stack_pointer);
        found.frame = at + 1;
        if (found.info.number)
            return found;
    }
    return (fault){0};
}

/* Nothing has run since the return, so the signal frame is still whole, below the stack pointer. It
 * is the one that holds the registers that the thread has now. */
uint64_t returned_signal_frame(const evidence *evidence)
{
    process *process = evidence->process;
    const thread *thread = &process->threads.items[0];
    const registers *now = &thread->registers;
    uint64_t top = now->values[process->cpu->stack_pointer] & -(uint64_t)16;
    for (uint64_t depth = 16; !thread->call.is_known && depth <= LARGEST_SIGNAL_FRAME;
         depth += 16) {
        registers saved;
        if (signal_frame_registers(process, top - depth, &saved) && saved.pc == now->pc &&
            !memcmp(saved.values, now->values, sizeof saved.values))
            return top - depth;
    }
    return 0;
}

fault fault_of_returned_handler(const evidence *evidence)
{
    process *process = evidence->process;
    const thread *thread = &process->threads.items[0];
    int number = process->signal.number;
    if (thread->call.is_known || !(is_of_memory(number) || is_of_instruction(number)))
        return (fault){0};
    uint64_t frame = returned_signal_frame(evidence);
    if (frame)
        return read_signal_frame(evidence, thread, frame);
    /* A core does not say where the alternate signal stack is. */
    return number == SIGSEGV && process->cpu->machine == EM_X86_64
               ? x86_64_next_fault(evidence, thread)
               : (fault){0};
}
