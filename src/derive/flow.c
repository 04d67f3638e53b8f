/* The lowest block that has changed runs next, so most instructions are visited about once.
 *
 * Nothing says whether a call returns. The first attempt assumes so. If frames then contradict each
 * other, a second lets the code after a call be reached in other ways first, and drops the call's
 * own path where it disagrees. If a return is still unbalanced, a third trusts no callee.
 * Where nothing contradicts the assumption, trust.c says whether anything supports it. All this
 * is done once more if evidence.c finds a reason to doubt the callees. */
#include "derive/flow.h"

#include "derive/evidence.h"

#include <string.h>

typedef enum attempt {
    ATTEMPT_EAGER,
    ATTEMPT_WARY,
    ATTEMPT_DISTRUSTFUL
} attempt;

/* Paths whose targets are unknown are merged into one state for each of these kinds. */
typedef enum merge_kind {
    MERGED_JUMPS,
    MERGED_TAIL_JUMPS, /* with no frame; they count only if there are no others */
    MERGED_RETURNS,    /* from local calls */
    MERGED_COUNT
} merge_kind;

typedef struct queue {
    numbers heap;
    bool *has;
} queue;

typedef struct solver {
    flow *flow;
    attempt attempt;
    queue changed;
    queue after_calls;
    queue direct;        /* blocks with one way in, which may lie far out of line */
    kept_state *waiting; /* for each block: the state from a call just before it */
    kept_state *tables;  /* for each jump table: the state from all the jumps through it */
    kept_state merged[MERGED_COUNT];
    evidence evidence;
    bool has_applied_evidence;
    bool has_merged_changed;
    bool has_local_calls;
    bool has_contradiction;
    bool is_unbalanced;
    int sweep_pass;
} solver;

static void queue_push(queue *queue, uint32_t block)
{
    if (queue->has[block])
        return;
    queue->has[block] = true;
    uint32_t *heap = queue->heap.items;
    size_t at = queue->heap.count++;
    for (; at && heap[(at - 1) / 2] > block; at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = block;
}

static uint32_t queue_pop(queue *queue)
{
    uint32_t *heap = queue->heap.items, lowest = heap[0], last = heap[--queue->heap.count];
    size_t at = 0;
    for (size_t child = 1; child < queue->heap.count; at = child, child = 2 * at + 1) {
        child += child + 1 < queue->heap.count && heap[child + 1] < heap[child];
        if (heap[child] > last)
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    queue->has[lowest] = false;
    return lowest;
}

static void queue_clear(queue *queue)
{
    while (queue->heap.count)
        queue->has[queue->heap.items[--queue->heap.count]] = false;
}

static bool queue_init(queue *queue, size_t room)
{
    queue->has = calloc(room, sizeof *queue->has);
    return queue->has && VECTOR_RESERVE(&queue->heap, room);
}

static void queue_release(queue *queue)
{
    free(queue->has);
    free(queue->heap.items);
}

static void reach(solver *solver, uint32_t block)
{
    flow *flow = solver->flow;
    solver->has_contradiction |= machine_contradicts(&flow->machine, &flow->states[block]);
    if (machine_join(&flow->machine, &flow->states[block]))
        queue_push(flow->graph->blocks.items[block].flags & BLOCK_IS_JOIN ? &solver->changed
                                                                          : &solver->direct,
                   block);
}

static void reach_offset(solver *solver, uint32_t offset)
{
    const op *op = graph_op_at(solver->flow->graph, offset);
    if (op)
        reach(solver, op->block - 1);
}

/* Many jumps may share a table, so their states are merged, and only a change goes on to its
 * targets. This leaves the machine in the merged state. */
static void jump_through_table(solver *solver, const op *op)
{
    const graph *graph = solver->flow->graph;
    machine *machine = &solver->flow->machine;
    const jump_table *table = &graph->tables.items[op->number];
    kept_state *merged = &solver->tables[op->number];
    if (table->trust == TABLE_IS_GUESSED && !(machine->code->flags & JITLAMP_DERIVE_GUESS_JUMPS))
        return;
    machine->pointers.is_guessed |= table->trust == TABLE_IS_GUESSED;
    solver->has_contradiction |= machine_contradicts(machine, merged);
    if (!machine_join(machine, merged))
        return;
    machine_restore(machine, merged);
    for (uint32_t at = 0; at < table->target_count; at++)
        reach_offset(solver, graph->table_targets.items[table->first_target + at]);
}

static void jump_indirectly(solver *solver, const op *op)
{
    machine *machine = &solver->flow->machine;
    const jitlamp_machine_code *code = machine->code;
    if (op->flags & OP_IS_LISTED) {
        for (size_t at = first_at(code->jumps, code->jump_count, sizeof *code->jumps, op->offset);
             at < code->jump_count && code->jumps[at].from == op->offset; at++)
            reach_offset(solver, code->jumps[at].to);
        return;
    }
    if (machine->follows_variables)
        solver->flow->why_no_variables = "an indirect jump has no list of targets";
    merge_kind kind = machine_is_unwound(machine) ? MERGED_TAIL_JUMPS : MERGED_JUMPS;
    bool was_guessed = machine->pointers.is_guessed;
    machine->pointers.is_guessed = true;
    if (code->flags & JITLAMP_DERIVE_GUESS_JUMPS)
        solver->has_merged_changed |= machine_join(machine, &solver->merged[kind]);
    machine->pointers.is_guessed = was_guessed;
}

static void leave_block(solver *solver, const op *op)
{
    machine *machine = &solver->flow->machine;
    if (op->kind != OP_CALL)
        trust_observe(&solver->flow->trust, machine, op);
    evidence_observe_exit(&solver->evidence, machine, solver->flow->graph, op);
    if (op->kind == OP_INDIRECT_JUMP) {
        jump_indirectly(solver, op);
        if (op->flags & OP_HAS_TABLE)
            jump_through_table(solver, op);
    } else if (op->kind == OP_RETURN && !machine_is_unwound(machine)) {
        solver->is_unbalanced |= machine_base_of(machine, RSP) == BASE_CFA;
        machine_resume(machine, op);
        solver->has_merged_changed |= machine_join(machine, &solver->merged[MERGED_RETURNS]);
    }
}

void flow_begin_block(flow *flow, uint32_t block)
{
    machine *machine = &flow->machine;
    machine_restore(machine, &flow->states[block]);
    if (flow->graph->blocks.items[block].flags & BLOCK_HAS_UNKNOWN_PREDECESSOR &&
        machine->follows_variables) {
        values_forget_kind(&machine->values, ITEM_VARIABLE, false);
        values_forget_kind(&machine->values, ITEM_SLOT, true);
        values_forget_kind(&machine->values, ITEM_REGISTER, true);
    }
}

static void run_block(solver *solver, uint32_t block)
{
    const graph *graph = solver->flow->graph;
    machine *machine = &solver->flow->machine;
    flow_begin_block(solver->flow, block);
    bool is_after_call = false;
    const op *op = &graph->ops.items[graph->blocks.items[block].op];
    do {
        if (op->flags & OP_HAS_BINDINGS)
            machine_bind(machine, op->binding, op->offset, true);
        evidence_observe(&solver->evidence, machine, graph, op);
        machine_step(machine, op);
        is_after_call = op->kind == OP_CALL || (is_after_call && op->kind == OP_PADDING);
        if (op->kind == OP_CALL) {
            trust_observe(&solver->flow->trust, machine, op);
            machine_call(machine, op);
            machine_resume(machine, op);
        } else if (op->flags & OP_HAS_TARGET) {
            reach_offset(solver, (uint32_t)op->number);
        }
        solver->has_local_calls |= op->kind == OP_LOCAL_CALL;
        if (!op_falls_through(op) || op->kind == OP_LOCAL_CALL) {
            leave_block(solver, op);
            return;
        }
        if (op->flags & OP_HAS_BINDINGS_AFTER)
            machine_bind(machine, op->binding, op->offset + op->length, false);
        op = graph_op_after(graph, op);
    } while (op && !op->block);
    if (op && is_after_call && solver->attempt != ATTEMPT_EAGER) {
        if (machine_join(machine, &solver->waiting[op->block - 1]))
            queue_push(&solver->after_calls, op->block - 1);
    } else if (op) {
        reach(solver, op->block - 1);
    }
}

/* A swept block that a direct jump leads to is first left to that jump. */
static void spread_merged(solver *solver)
{
    flow *flow = solver->flow;
    const graph *graph = flow->graph;
    const kept_state *merged = solver->merged;
    const kept_state *jumps =
        &merged[merged[MERGED_JUMPS].is_reached ? MERGED_JUMPS : MERGED_TAIL_JUMPS];
    solver->has_merged_changed = false;
    flow->machine.values.work += graph->blocks.count;
    if (jumps->is_reached)
        machine_restore(&flow->machine, jumps);
    for (uint32_t at = 0; jumps->is_reached && at < graph->blocks.count; at++) {
        unsigned flags = graph->blocks.items[at].flags;
        if (flags & BLOCK_IS_SWEPT && !(flags & BLOCK_IS_SUBROUTINE) &&
            (!(flags & BLOCK_IS_TARGET) || (solver->sweep_pass && !flow->states[at].is_reached)))
            reach(solver, at);
    }
    for (uint32_t at = 0; merged[MERGED_RETURNS].is_reached && at < graph->blocks.count; at++) {
        const block *block = &graph->blocks.items[at];
        if (!(block->flags & BLOCK_FOLLOWS_CALL))
            continue;
        machine_restore(&flow->machine, &merged[MERGED_RETURNS]);
        machine_fall_into(&flow->machine, graph->ops.items[block->op].offset);
        reach(solver, at);
    }
}

static bool advance(solver *solver)
{
    flow *flow = solver->flow;
    if (solver->direct.heap.count || solver->changed.heap.count) {
        run_block(solver,
                  queue_pop(solver->direct.heap.count ? &solver->direct : &solver->changed));
    } else if (solver->has_merged_changed) {
        spread_merged(solver);
    } else if (solver->after_calls.heap.count) {
        uint32_t block = queue_pop(&solver->after_calls);
        machine_restore(&flow->machine, &solver->waiting[block]);
        bool is_dropped = machine_contradicts(&flow->machine, &flow->states[block]);
        trust_set_dropped(&flow->trust, block, is_dropped);
        if (!is_dropped)
            reach(solver, block);
    } else {
        if (solver->sweep_pass++)
            return false;
        spread_merged(solver);
    }
    return true;
}

static void make_attempt(solver *solver, uint64_t budget)
{
    flow *flow = solver->flow;
    machine *machine = &flow->machine;
    size_t count = flow->graph->blocks.count;
    *solver = (struct solver){.flow = flow,
                              .attempt = solver->attempt,
                              .changed = solver->changed,
                              .after_calls = solver->after_calls,
                              .direct = solver->direct,
                              .waiting = solver->waiting,
                              .tables = solver->tables,
                              .evidence = solver->evidence,
                              .has_applied_evidence = solver->has_applied_evidence};
    /* The last attempt knows no frame after a call, so it would learn less. */
    if (solver->attempt != ATTEMPT_DISTRUSTFUL)
        evidence_reset(&solver->evidence, machine->follows_variables &&
                                              flow->graph->has_unlisted_call &&
                                              !solver->has_applied_evidence);
    memset(flow->states, 0, count * sizeof *flow->states);
    if (solver->attempt != ATTEMPT_EAGER)
        memset(solver->waiting, 0, count * sizeof *solver->waiting);
    memset(solver->tables, 0, flow->graph->tables.count * sizeof *solver->tables);
    trust_reset(&flow->trust);
    queue_clear(&solver->changed);
    queue_clear(&solver->after_calls);
    queue_clear(&solver->direct);
    machine->distrusts_calls = solver->attempt == ATTEMPT_DISTRUSTFUL;
    machine->values.cells.count = 0;
    machine->slack = 0;
    for (size_t at = 0; at < machine->code->entry_count; at++) {
        machine_enter(machine, machine->code->entries[at]);
        reach_offset(solver, machine->code->entries[at]);
    }
    while (machine->values.work <= budget && !machine->values.is_out_of_memory &&
           !(machine->follows_variables && flow->why_no_variables) && advance(solver))
        continue;
    flow->is_over_budget = machine->values.work > budget;
    solver->is_unbalanced &= !solver->has_local_calls;
}

static void solve(solver *solver, uint64_t budget)
{
    flow *flow = solver->flow;
    machine *machine = &flow->machine;
    while (!machine->values.is_out_of_memory) {
        make_attempt(solver, budget);
        if (machine->follows_variables && flow->is_over_budget)
            flow->why_no_variables = "the budget is spent";
        else if (machine->follows_variables && solver->is_unbalanced && solver->attempt)
            flow->why_no_variables = "a return leaves the stack unbalanced";
        if (machine->follows_variables && flow->why_no_variables) {
            machine->follows_variables = false;
            machine->values.work = 0;
        } else if (flow->is_over_budget || solver->attempt == ATTEMPT_DISTRUSTFUL ||
                   !(solver->is_unbalanced || (solver->has_contradiction && !solver->attempt))) {
            return;
        } else {
            solver->attempt++;
        }
    }
}

static void solve_with_evidence(solver *solver)
{
    flow *flow = solver->flow;
    machine *machine = &flow->machine;
    solve(solver, machine->code->budget);
    machine->values.is_out_of_memory |= solver->evidence.is_out_of_memory;
    flow->doubts_entry = evidence_doubts_entry(&solver->evidence, machine->code);
    solver->has_applied_evidence = true;
    if (flow->is_over_budget || flow->doubts_entry ||
        !evidence_apply(&solver->evidence, machine, flow->graph))
        return;
    machine->values.work = 0;
    solve(solver, machine->code->budget);
}

bool flow_solve(flow *flow, graph *graph, const jitlamp_machine_code *code)
{
    size_t count = graph->blocks.count + 1;
    machine *machine = &flow->machine;
    flow->graph = graph;
    flow->states = malloc(count * sizeof *flow->states);
    machine->code = code;
    machine->is_declined = graph->is_declined;
    machine->follows_variables = code->binding_count > 0;
    solver solver = {.flow = flow,
                     .waiting = malloc((count + graph->tables.count) * sizeof(kept_state))};
    bool is_whole = flow->states && solver.waiting && queue_init(&solver.changed, count) &&
                    queue_init(&solver.after_calls, count) && queue_init(&solver.direct, count) &&
                    values_init(&machine->values, code->variable_count) &&
                    trust_init(&flow->trust, graph);
    if (is_whole) {
        solver.tables = solver.waiting + count;
        solve_with_evidence(&solver);
    }
    queue_release(&solver.changed);
    queue_release(&solver.after_calls);
    queue_release(&solver.direct);
    evidence_release(&solver.evidence);
    free(solver.waiting);
    return is_whole && !machine->values.is_out_of_memory &&
           (flow->is_over_budget || trust_settle(&flow->trust, code, flow->states));
}

void flow_release(flow *flow)
{
    values_release(&flow->machine.values);
    trust_release(&flow->trust);
    free(flow->states);
}
