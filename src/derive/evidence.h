/* What the code shows about the things that the host has left to their defaults: that the function
 * is entered by a call, and that its callees keep System V's convention and take no arguments on
 * the stack. The solver gathers the evidence. Where it is against a default, the ops are amended to
 * assume less, and the solver runs again. */
#ifndef JITLAMP_DERIVE_EVIDENCE_H
#define JITLAMP_DERIVE_EVIDENCE_H

#include "derive/machine.h"

/* What the whole function does with a stack slot. */
typedef struct slot_use {
    bool is_written;
    bool is_read;
    bool is_pushed;
    uint8_t pushed_from; /* a register, or NO_REGISTER */
} slot_use;

typedef struct unlisted_call {
    uint32_t op;
    stack_base base; /* of the stack pointer */
    int32_t offset;
    bool has_frame_pointer;
} unlisted_call;

/* All zeros has seen nothing. */
typedef struct evidence {
    bool watches_slots;     /* only where there are variables to lose, and unlisted calls */
    VECTOR(slot_use) slots; /* by item */
    VECTOR(unlisted_call) calls;
    unsigned unrestored; /* the callee-saved registers that some balanced return lacks */
    bool has_balanced_return;
    bool pops_too_much;
    bool uses_callers_frame_pointer;
    bool restores_from_frame_pointer;
    bool has_framed_exit;
    bool is_out_of_memory;
} evidence;

void evidence_reset(evidence *evidence, bool watches_slots);
void evidence_release(evidence *evidence);

void evidence_observe_stack(evidence *evidence, machine *machine, const graph *graph, const op *op);

/* Takes each op, with the machine as it is before it. */
static inline void evidence_observe(evidence *evidence, machine *machine, const graph *graph,
                                    const op *op)
{
    if (evidence->watches_slots || op->to == RSP || op->kind == OP_LEAVE)
        evidence_observe_stack(evidence, machine, graph, op);
}

/* Takes each op that does not fall through. */
void evidence_observe_exit(evidence *evidence, const machine *machine, graph *graph, const op *op);

/* Does the function seem to begin in a frame that other code has built? */
bool evidence_doubts_entry(const evidence *evidence, const jitlamp_machine_code *code);

/* Amends the ops. Returns whether that changes what any of them does. */
bool evidence_apply(const evidence *evidence, const machine *machine, graph *graph);

#endif
