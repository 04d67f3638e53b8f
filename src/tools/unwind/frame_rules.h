/* Applies frame rules to a process, whether they come from a table, from deriving or from a guess.
 */
#ifndef JITLAMP_TOOLS_UNWIND_FRAME_RULES_H
#define JITLAMP_TOOLS_UNWIND_FRAME_RULES_H

#include "tools/dwarf/cfi_rules.h"
#include "tools/process/process.h"

/* The rules at a function's first instruction, and for one that keeps a frame pointer. */
frame_rules frame_rules_at_call(const cpu *cpu);
frame_rules frame_rules_by_pointer(const cpu *cpu);

typedef enum step_result {
    STEP_DONE,
    STEP_OUTERMOST,
    STEP_UNREADABLE, /* at `address` */
    STEP_UNKNOWN     /* a rule needs a register that is lost, or an unknown operation */
} step_result;

typedef struct frame_step {
    step_result result;
    uint64_t address; /* where the return address was, or 0 for a register */
    registers caller;
} frame_step;

frame_step frame_rules_apply(const frame_rules *rules, process *process, const registers *frame);

#endif
