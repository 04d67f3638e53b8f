/* What is known of the machine at one point, and what an instruction does to that. */
#ifndef JITLAMP_DERIVE_MACHINE_H
#define JITLAMP_DERIVE_MACHINE_H

#include "derive/graph.h"
#include "derive/pointers.h"

typedef struct machine {
    const jitlamp_machine_code *code;
    const bool *is_declined; /* the graph's */
    values values;
    pointers pointers;
    bool has_moved; /* `pointers` may have changed since this was cleared */
    bool follows_variables;
    bool distrusts_calls; /* any callee may pop its arguments */
    /* BASE_ALIGNED lies at most `slack` bytes below this offset from the CFA. */
    int32_t aligned_from;
    int32_t slack;
} machine;

static inline stack_base machine_base_of(const machine *machine, unsigned reg)
{
    return pointers_base_of(&machine->pointers, reg);
}

/* Is the stack pointer where the call left it? */
static inline bool machine_is_unwound(const machine *machine)
{
    return machine_base_of(machine, RSP) == BASE_CFA && machine->pointers.offsets[RSP] == -WORD;
}

/* The callee-saved registers that are not known to have their values from the call. */
unsigned machine_unrestored(const machine *machine);

void machine_enter(machine *machine, uint32_t entry);

/* Applies the bindings at an offset that come before, or else after, its label. None of them is
 * before number `first`. */
void machine_bind(machine *machine, size_t first, uint32_t offset, bool is_after_label);

/* The same for those before the label, where no op says which is the first. */
void machine_fall_into(machine *machine, uint32_t offset);

void machine_step(machine *machine, const op *op);

/* A call takes two more steps: to the state while the callee runs, and to that after it. The second
 * also takes a `ret` to where it returns. */
void machine_call(machine *machine, const op *call);
void machine_resume(machine *machine, const op *op);

/* The state at the start of a block. */
typedef struct kept_state {
    pointers pointers;
    kept_classes classes;
    bool is_reached;
} kept_state;

void machine_restore(machine *machine, const kept_state *kept);

/* Narrows what is kept to what also holds now. Returns whether that changed it. */
bool machine_join(machine *machine, kept_state *kept);

/* Would a join lose a frame that both sides know? */
bool machine_contradicts(const machine *machine, const kept_state *kept);

#endif
