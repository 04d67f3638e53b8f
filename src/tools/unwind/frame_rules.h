/* How to get a caller's registers at one address, whoever says so. */
#ifndef JITLAMP_TOOLS_UNWIND_FRAME_RULES_H
#define JITLAMP_TOOLS_UNWIND_FRAME_RULES_H

#include "tools/process/process.h"

#include <elfutils/libdw.h>

typedef enum rule_kind {
    RULE_SAME,
    RULE_LOST,
    RULE_FROM_CFA,      /* the CFA plus `offset` */
    RULE_FROM_REGISTER, /* `reg` plus `offset` */
    RULE_EXPRESSION
} rule_kind;

typedef struct register_rule {
    uint8_t kind;
    bool is_in_memory; /* the result is the value's address */
    uint16_t reg;
    uint32_t operation_count;
    union {
        uint64_t offset;
        const Dwarf_Op *operations;
    };
} register_rule;

typedef struct frame_rules {
    register_rule cfa;
    register_rule registers[MOST_REGISTERS];
    bool is_signal; /* the caller was interrupted, and made no call */
} frame_rules;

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
