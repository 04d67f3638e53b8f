/* Why a process died or hangs: the fault behind its signal, the message that it left, and the locks
 * that its threads wait for. Whatever cannot be proved is left out. Strings are not escaped, and
 * last as long as the process is open. */
#ifndef JITLAMP_TOOLS_STACKS_CAUSE_H
#define JITLAMP_TOOLS_STACKS_CAUSE_H

#include "tools/stacks/evidence.h"
#include "tools/stacks/faults.h"
#include "tools/stacks/last_message.h"
#include "tools/stacks/sent_signals.h"
#include "tools/stacks/signals.h"
#include "tools/stacks/waits.h"

typedef struct thread_cause {
    fault handled; /* the fault whose signal handler it was in */
    thread_wait wait;
} thread_cause;

typedef struct cause {
    signal_meaning last; /* of the signal that the core has */
    fault original;      /* the signal whose handler went on to end the process with that one */
    earlier_signal earlier;
    bool is_stack_overflow;
    uint64_t stack_used; /* by the stack that overflowed; 0 if it is unknown */
    last_message message;
    thread_cause *threads; /* one for each of the process's */
    deadlocks deadlocks;
} cause;

/* `cause` is all zeros to begin. It needs no release. */
void cause_find(cause *cause, const evidence *evidence, bool has_signal);

/* Equal for two threads of which the same is said, and 0 if nothing is. */
uint64_t cause_thread_key(const cause *cause, size_t thread);

#endif
