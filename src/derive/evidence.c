#include "derive/evidence.h"

enum {
    MOST_ARGUMENT_BYTES = 1024,
    FARTHEST_POP = 32 /* in instructions, from a call to the removal of its arguments */
};

void evidence_reset(evidence *evidence, bool watches_slots)
{
    evidence_release(evidence);
    *evidence = (struct evidence){.watches_slots = watches_slots};
}

void evidence_release(evidence *evidence)
{
    free(evidence->slots.items);
    free(evidence->calls.items);
}

/* For the slot at `reg` plus `offset`. NULL if it is not in the frame. */
static slot_use *use_at(evidence *evidence, machine *machine, unsigned reg, int64_t offset)
{
    stack_base base = pointers_fixed_base_of(&machine->pointers, reg);
    if (!base)
        return NULL;
    offset = (offset + machine->pointers.offsets[reg]) & -SLOT_ALIGNMENT;
    uint32_t slot = values_slot(&machine->values, base, offset);
    while (evidence->slots.count <= slot)
        if (!VECTOR_PUSH(&evidence->slots, (slot_use){0})) {
            evidence->is_out_of_memory = true;
            return NULL;
        }
    return &evidence->slots.items[slot];
}

/* A caller's register is saved in order to be read, even in a function that never returns.
 * Compilers remove arguments by popping them into any free register, so only a pop into the
 * register that was pushed counts as a read. */
static void observe_slot(evidence *evidence, machine *machine, const op *op)
{
    bool pushes = op->kind == OP_PUSH, pops = op->kind == OP_POP;
    slot_use *use = pushes || pops ? use_at(evidence, machine, RSP, pushes ? -WORD : 0)
                                   : use_at(evidence, machine, op->base, op->number);
    if (!use)
        return;
    if (pushes || op->kind == OP_STORE || (op->flags & OP_WRITES_MEMORY)) {
        use->is_written = true;
        use->is_read |= op->from != NO_REGISTER && values_have_original(&machine->values, op->from);
        use->is_pushed |= pushes;
        use->pushed_from = pushes ? op->from : use->pushed_from;
    } else {
        use->is_read |= !pops || !use->is_pushed || use->pushed_from == op->to;
    }
}

void evidence_observe_stack(evidence *evidence, machine *machine, const graph *graph, const op *op)
{
    const pointers *pointers = &machine->pointers;
    if (op->kind == OP_LEAVE ||
        ((op->kind == OP_COPY || op->kind == OP_ADD) && op->to == RSP && op->from == RBP)) {
        evidence->restores_from_frame_pointer = true;
        evidence->uses_callers_frame_pointer |=
            !pointers->is_guessed &&
            values_are_equal(&machine->values, FIRST_ORIGINAL + RBP, RBP, WORD);
    }
    if (!evidence->watches_slots)
        return;
    observe_slot(evidence, machine, op);
    stack_base base = pointers_fixed_base_of(pointers, RSP);
    if (op->kind != OP_CALL || op->flags & OP_IS_LISTED || !base)
        return;
    unlisted_call call = {(uint32_t)(op - graph->ops.items), base,
                          pointers->offsets[RSP] + (op->flags & OP_JUMPS_AS_CALL ? WORD : 0),
                          machine_base_of(machine, RBP) == BASE_CFA};
    evidence->is_out_of_memory |= !VECTOR_PUSH(&evidence->calls, call);
}

static bool holds_return_address(const machine *machine, uint32_t location)
{
    return values_are_equal(&machine->values, FIRST_ORIGINAL + RETURN_ADDRESS, location, WORD);
}

/* A function may pop its return address on purpose, to move it or to hand it on. */
static bool has_popped_too_much(const machine *machine)
{
    int32_t top = machine->pointers.offsets[RSP];
    if (machine_base_of(machine, RSP) != BASE_CFA || top <= -WORD || top % SLOT_ALIGNMENT)
        return false;
    for (unsigned reg = 0; reg < GENERAL_COUNT; reg++)
        if (!(machine->code->preserved >> reg & 1) && holds_return_address(machine, reg))
            return false;
    uint32_t slot = values_find_slot(&machine->values, BASE_CFA, top);
    return !slot || !holds_return_address(machine, slot);
}

/* For a caller's frame, an unwinder takes the rules of the byte before the return address. */
static void allow_for_return_to(graph *graph, const op *op, bool may_cost_instruction)
{
    if (op && op->offset && (may_cost_instruction || !graph_has_op_at(graph, op->offset - 1)))
        graph->ops.items[op - graph->ops.items].flags |= OP_MAY_BE_RETURNED_TO;
}

void evidence_observe_exit(evidence *evidence, const machine *machine, graph *graph, const op *op)
{
    bool returns = op->kind == OP_RETURN, is_unwound = machine_is_unwound(machine);
    if (!returns && !op_may_leave(op))
        return;
    if (!returns && !is_unwound) { /* its return address may be on the stack */
        evidence->has_framed_exit = true;
        allow_for_return_to(graph, graph_op_after(graph, op), false);
    }
    if (machine->pointers.is_guessed)
        return;
    evidence->pops_too_much |= has_popped_too_much(machine);
    if (returns && is_unwound) {
        evidence->has_balanced_return = true;
        evidence->unrestored |= machine_unrestored(machine);
    }
}

/* What pops too much may instead lie after a call that never returns. */
bool evidence_doubts_entry(const evidence *evidence, const jitlamp_machine_code *code)
{
    return code->flags & DERIVE_ASSUMES_ENTRY && !evidence->has_balanced_return &&
           (evidence->pops_too_much || evidence->uses_callers_frame_pointer);
}

/* A function that returns with a callee-saved register changed, and never saved it, has another
 * convention, and so may its callees. Nearly every convention keeps the frame pointer. */
static unsigned doubtful_registers(const evidence *evidence, const jitlamp_machine_code *code,
                                   const graph *graph)
{
    if (!evidence->unrestored || !(code->flags & DERIVE_ASSUMES_CONVENTION))
        return 0;
    unsigned saved = 0, unsaved = 0;
    for (const op *op = graph->ops.items; op < graph->ops.items + graph->ops.count; op++) {
        bool copies = op->kind == OP_PUSH || op->kind == OP_STORE || op->kind == OP_COPY;
        saved |= op->kind == OP_ENTER                 ? 1U << RBP
                 : copies && op->from < GENERAL_COUNT ? 1U << op->from
                                                      : 0;
        unsaved |= op_registers_written(op) & ~saved;
    }
    unsaved &= evidence->unrestored;
    return unsaved ? unsaved | (SYSTEM_V_PRESERVED & ~(1U << RBP)) : 0;
}

static slot_use use_of(const evidence *evidence, const machine *machine, stack_base base,
                       int64_t offset)
{
    uint32_t slot = offset % SLOT_ALIGNMENT ? 0 : values_find_slot(&machine->values, base, offset);
    return slot && slot < evidence->slots.count ? evidence->slots.items[slot] : (slot_use){0};
}

/* A callee may overwrite its arguments. Those are on top of the stack, and the function writes them
 * and never reads them back. */
static int32_t possible_argument_bytes(const evidence *evidence, const machine *machine,
                                       const unlisted_call *call)
{
    int32_t end = 0;
    for (int32_t at = 0; at < MOST_ARGUMENT_BYTES && call->offset + at < 0; at += SLOT_ALIGNMENT) {
        slot_use use = use_of(evidence, machine, call->base, (int64_t)call->offset + at);
        if (use.is_read)
            break;
        end = use.is_written ? at + SLOT_ALIGNMENT : end;
    }
    return end;
}

static bool removes_arguments(const graph *graph, const op *call)
{
    const op *op = call;
    for (unsigned left = FARTHEST_POP; left && op_falls_through(op); left--) {
        op = graph_op_after(graph, op);
        if (!op || op->kind == OP_PUSH || op->base == RSP)
            return false;
        if (op->kind == OP_POP || (op->kind == OP_ADD && op->to == RSP && op->from == RSP))
            return true;
    }
    return false;
}

/* A callee that pops its arguments shows up as an unbalanced return, unless the function restores
 * the stack pointer from the frame pointer. */
static bool amend_arguments(const evidence *evidence, const machine *machine, graph *graph,
                            const unlisted_call *call)
{
    op *op = &graph->ops.items[call->op];
    int32_t bytes =
        op->flags & OP_MAY_HAVE_ARGUMENTS ? 0 : possible_argument_bytes(evidence, machine, call);
    if (!bytes)
        return false;
    op->flags |= OP_MAY_HAVE_ARGUMENTS;
    op->number = bytes;
    if (evidence->restores_from_frame_pointer && call->has_frame_pointer &&
        use_of(evidence, machine, call->base, call->offset).is_pushed &&
        !removes_arguments(graph, op))
        op->writes |= 1U << RSP;
    return true;
}

/* A jump that is a call may return to any code that nothing else reaches. Only a jump that follows
 * a push is doubtful enough to cost another instruction its frame. */
static void allow_for_returns(const jitlamp_machine_code *code, graph *graph)
{
    bool may_cost_instruction = false;
    for (size_t at = 0; !(code->flags & JITLAMP_DERIVE_GUESS_JUMPS) && at < graph->ops.count; at++)
        may_cost_instruction |= graph->ops.items[at].flags & OP_MAY_BE_CALL;
    for (size_t at = 0; at < graph->blocks.count; at++)
        if (graph->blocks.items[at].flags & BLOCK_IS_SWEPT)
            allow_for_return_to(graph, &graph->ops.items[graph->blocks.items[at].op],
                                may_cost_instruction);
}

bool evidence_apply(const evidence *evidence, const machine *machine, graph *graph)
{
    if (evidence->has_framed_exit)
        allow_for_returns(machine->code, graph);
    bool has_changed = false;
    unsigned doubtful = doubtful_registers(evidence, machine->code, graph);
    for (op *op = graph->ops.items; doubtful && op < graph->ops.items + graph->ops.count; op++)
        if (op->kind == OP_CALL && !(op->flags & OP_IS_LISTED)) {
            op->writes |= doubtful;
            has_changed = true;
        }
    for (size_t at = 0; at < evidence->calls.count; at++)
        has_changed |= amend_arguments(evidence, machine, graph, &evidence->calls.items[at]);
    return has_changed;
}
