/* Applies frame rules to a process, whether they come from a table, from deriving or from a guess.
 */
#ifndef JITLAMP_TOOLS_UNWIND_FRAME_RULES_H
#define JITLAMP_TOOLS_UNWIND_FRAME_RULES_H

#include "tools/dwarf/cfi_rules.h"
#include "tools/process/modules.h"

/* The writers of unwind tables that cannot be taken at their word. */
typedef enum table_writer {
    WRITER_OTHER,
    WRITER_GO,
    WRITER_V8
} table_writer;

typedef struct frame_rules {
    register_rule cfa;
    register_rule registers[MOST_REGISTERS];
    uint64_t bias; /* of the module, for an expression that holds an address */
    table_writer writer;
    bool is_signal;         /* the frame is a signal's, and holds all its caller's registers */
    bool interrupts_caller; /* the frame is a function's, but its caller made no call */
    bool switches_stacks;   /* so its caller's frame may lie anywhere; a CFA of 0 says it is gone */
    bool leaves_goroutine;  /* the frame is that of Go's scheduler, which never returns */
} frame_rules;

/* Whether a call instruction seems to end at an address. */
bool code_follows_call(modules *modules, uint64_t address);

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
    bool interrupts_caller; /* these two as in the rules */
    bool switches_stacks;
} frame_step;

frame_step frame_rules_apply(const frame_rules *rules, process *process, const registers *frame);

#endif
