/* What tracing needs to know of the CPU that this code runs on. */
#ifndef JITLAMP_TOOLS_PROCESS_LIVE_NATIVE_H
#define JITLAMP_TOOLS_PROCESS_LIVE_NATIVE_H

#include "tools/process/live/task.h"

#include <sys/user.h>

typedef struct user_regs_struct native_registers;

typedef struct native_facts {
    const cpu *cpu;
    unsigned red_zone;          /* bytes under the stack pointer that a function may use */
    unsigned interrupted_stack; /* from a signal frame's uc_stack to its saved stack pointer */
    bool can_repeat_calls;      /* a stop shows all the arguments of a call that has just ended */
} native_facts;

extern const native_facts native;

/* The registers that /proc gives of a blocked thread. */
registers native_registers_at(const task_position *position);

/* Whether a stopped thread is on its way out of a system call, and with what result. The functions
 * after it are only for registers of which that is true. */
bool native_call_result(const native_registers *saved, int64_t *result);
void native_set_call_result(native_registers *saved, int64_t result);
void native_repeat_call(native_registers *saved, const system_call *call);

/* Turns a stopped thread towards a call from which it does not return. It borrows the instruction
 * from the vDSO, and is false if that has none. */
bool native_make_call(native_registers *saved, task task, uint64_t vdso, const system_call *call);

uint64_t native_stopped_thread_pointer(task task, const native_registers *saved);

/* From the address of the thread's list of robust mutexes. 0 if it cannot be found. */
uint64_t native_thread_pointer_near(task task, uint64_t robust_list);

/* The bits of a return address that hold its signature. */
uint64_t native_signature_bits(void);

#endif
