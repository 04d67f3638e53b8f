/* Every signal frame has the number, the error code and the address of the thread's last trap, even
 * if that was handled long ago and this signal is a timer's. So a trap is believed only if the
 * interrupted instruction could have caused it, and the resume flag is set: the CPU sets that in
 * the flags that it saves at a fault. */
#include "tools/stacks/faults_x86_64.h"

#include "tools/stacks/instructions_x86_64.h"

#include <signal.h>

enum {
    /* In a ucontext_t. */
    SAVED_FLAGS = 176,
    SAVED_ERROR = 192,
    SAVED_TRAP = 200,
    SAVED_FLOATING_STATE = 224, /* a pointer to what FXSAVE writes */

    MXCSR_MASK_SHIFT = 7,

    RESUME_FLAG = 1 << 16,
    ERROR_WRITE = 1 << 1,
    ERROR_FETCH = 1 << 4,
    ERROR_PROTECTION_KEY = 1 << 5,

    TRAP_DIVIDE = 0,
    TRAP_INVALID_OPCODE = 6,
    TRAP_STACK_SEGMENT = 12,
    TRAP_PROTECTION = 13,
    TRAP_PAGE = 14,
    TRAP_X87 = 16,
    TRAP_SIMD = 19,

    UNKNOWN_CODE = SI_KERNEL - 1, /* a fault with an address, and no known reason */
    USER_ADDRESS_BITS = 47
};

static fault inferred(int number, int code, uint64_t address)
{
    return (fault){{.number = number, .code = code, .address = address}, .is_code_inferred = true};
}

/* SEGV_MAPERR or SEGV_ACCERR, or 0 if the mappings may permit it. */
static int refusal(const process *process, uint64_t address, uint32_t needed)
{
    const region *region = process_region_at(process, address);
    if (region)
        return region->flags & needed ? 0 : SEGV_ACCERR;
    if (process_mapping_at(process, address))
        return needed == PF_W ? SEGV_ACCERR : 0;
    return SEGV_MAPERR;
}

static fault page_fault(const process *process, uint64_t address, uint64_t error)
{
    uint32_t needed = error & ERROR_FETCH ? PF_X : error & ERROR_WRITE ? PF_W : PF_R;
    int code = error & ERROR_PROTECTION_KEY ? SEGV_PKUERR : refusal(process, address, needed);
    if (code)
        return inferred(SIGSEGV, code, address);
    /* In anonymous memory, a guard that has no mapping of its own. In a file's, either a page past
     * its end or, as gcore calls everything readable, a forbidden read. */
    if (!process_mapping_at(process, address))
        return inferred(SIGSEGV, UNKNOWN_CODE, address);
    return needed == PF_W || process->signal.number == SIGBUS
               ? inferred(SIGBUS, BUS_ADRERR, address)
           : process->signal.number == SIGSEGV ? inferred(SIGSEGV, UNKNOWN_CODE, address)
                                               : (fault){0};
}

/* The exceptions that are flagged and not masked tell which it was. Of several, the kernel reports
 * the first in this order. */
static fault floating_point_fault(process *process, uint64_t frame, uint64_t trap, uint64_t pc)
{
    static const struct {
        uint32_t flags;
        int code;
    } kinds[] = {{0x01, FPE_FLTINV},
                 {0x04, FPE_FLTDIV},
                 {0x08, FPE_FLTOVF},
                 {0x12, FPE_FLTUND},
                 {0x20, FPE_FLTRES}};
    struct {
        uint16_t control, status;
        uint32_t others[5], mxcsr;
    } state;
    uint64_t address;
    if (!process_read_word(process, frame + SAVED_FLOATING_STATE, &address) ||
        !process_read(process, address, &state, sizeof state))
        return (fault){0};
    uint32_t raised = trap == TRAP_X87 ? state.status & ~(uint32_t)state.control
                                       : state.mxcsr & ~(state.mxcsr >> MXCSR_MASK_SHIFT);
    for (size_t at = 0; at < sizeof kinds / sizeof *kinds; at++)
        if (raised & kinds[at].flags)
            return inferred(SIGFPE, kinds[at].code, pc);
    return (fault){0};
}

static bool touches(const instruction_effects *effects, uint64_t pc, uint64_t address)
{
    bool does = address - pc < LONGEST_INSTRUCTION;
    for (size_t at = 0; at < effects->count; at++)
        does |= address - effects->accesses[at].address < effects->accesses[at].size;
    return does;
}

fault x86_64_saved_fault(const evidence *evidence, const thread *thread, uint64_t frame,
                         const registers *saved, fault stated)
{
    process *process = evidence->process;
    uint64_t flags, error, trap, address;
    if (!process_read_word(process, frame + SAVED_FLAGS, &flags) ||
        !process_read_word(process, frame + SAVED_ERROR, &error) ||
        !process_read_word(process, frame + SAVED_TRAP, &trap) ||
        !process_read_word(process, frame + process->cpu->signal_frame.fault_address, &address))
        return (fault){0};
    instruction_effects effects = x86_64_effects(evidence->modules, saved, thread->thread_pointer);
    bool is_touched = touches(&effects, saved->pc, address);
    /* An emulator may not set the flag. An interrupt sets it too, within a string instruction. */
    bool has_faulted =
        flags & RESUME_FLAG && (!effects.is_repeated || is_touched || trap == TRAP_PROTECTION);
    if (stated.info.number && (has_faulted || is_touched))
        return stated;
    if (!has_faulted)
        return (fault){0};
    if (trap == TRAP_PAGE && is_touched)
        return page_fault(process, address, error);
    if (trap == TRAP_DIVIDE && effects.is_division)
        return inferred(SIGFPE, FPE_INTDIV, saved->pc);
    if ((trap == TRAP_X87 || trap == TRAP_SIMD) && effects.is_floating_point)
        return floating_point_fault(process, frame, trap, saved->pc);
    if (trap == TRAP_INVALID_OPCODE && !effects.is_repeated)
        return inferred(SIGILL, ILL_ILLOPN, saved->pc);
    if (trap == TRAP_PROTECTION || trap == TRAP_STACK_SEGMENT)
        return inferred(trap == TRAP_PROTECTION ? SIGSEGV : SIGBUS, SI_KERNEL, 0);
    return (fault){0};
}

fault x86_64_next_fault(const evidence *evidence, const thread *thread)
{
    const process *process = evidence->process;
    uint64_t pc = thread->registers.pc;
    int code = refusal(process, pc, PF_X);
    if (code)
        return inferred(SIGSEGV, code, pc);
    instruction_effects effects =
        x86_64_effects(evidence->modules, &thread->registers, thread->thread_pointer);
    for (size_t at = 0; at < effects.count; at++) {
        const memory_access *access = &effects.accesses[at];
        code = refusal(process, access->address, access->is_write ? PF_W : PF_R);
        int64_t high_bits = (int64_t)access->address >> USER_ADDRESS_BITS;
        if (code)
            return high_bits && high_bits != -1 ? inferred(SIGSEGV, SI_KERNEL, 0)
                                                : inferred(SIGSEGV, code, access->address);
    }
    return (fault){0};
}

uint64_t x86_64_plain_store(const evidence *evidence, const thread *thread)
{
    instruction_effects effects =
        x86_64_effects(evidence->modules, &thread->registers, thread->thread_pointer);
    const memory_access *only = effects.accesses;
    bool is_plain = effects.count == 1 && only->is_write && !effects.is_indirect_branch &&
                    !(only->address >> USER_ADDRESS_BITS) &&
                    (only->size <= sizeof(uint64_t) || only->address % only->size == 0);
    return is_plain ? only->address : 0;
}
