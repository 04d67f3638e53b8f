/* The code is followed from its entries, and what is left is swept. The ops are then sorted by
 * address and cut into blocks. */
#include "derive/graph_build.h"

#include "derive/hidden_entries.h"
#include "derive/inline_data.h"
#include "derive/sweep.h"

#include <string.h>

/* Each exchange moves one op to its final index. */
static void put_in_order(graph *graph)
{
    for (uint32_t at = 0, before = 0; at <= graph->length / 64; at++) {
        graph->starts[at].before = before;
        before += (uint32_t)__builtin_popcountll(graph->starts[at].bits);
    }
    op *ops = graph->ops.items, *next = ops;
    for (uint32_t at = 0; at <= graph->length / 64; at++)
        for (uint64_t bits = graph->starts[at].bits; bits; bits &= bits - 1, next++)
            while (next->offset != at * 64 + (uint32_t)__builtin_ctzll(bits)) {
                op *final = &ops[graph_rank(graph, next->offset)], other = *final;
                *final = *next;
                *next = other;
            }
}

static op *op_at(graph *graph, uint32_t offset)
{
    return (op *)graph_op_at(graph, offset);
}

static void mark_return_point(graph *graph, uint32_t offset)
{
    op *op = offset ? op_at(graph, offset) : NULL;
    if (op)
        op->flags |= OP_MAY_BE_RETURNED_TO;
}

static void finish_jump(const finder *finder, op *jump)
{
    uint32_t end = jump->offset + jump->length, target = (uint32_t)jump->number;
    bool returns = jump->kind == OP_RETURN;
    if ((returns || op_may_leave(jump)) &&
        idiom_may_push_return(&finder->source, jump, finder->graph->ops.items) &&
        (!returns || finder->marks[end] & BYTE_IS_REFERENCED))
        jump->flags |= OP_MAY_BE_CALL;
    if (jump->kind == OP_JUMP && jump->flags & OP_HAS_TARGET) {
        op *before = target < SWITCH_LENGTH ? NULL : op_at(finder->graph, target - SWITCH_LENGTH);
        if (before && before->kind == OP_JUMP)
            idiom_lower_switch(&finder->source, before, true);
    } else if (finder->marks[end] & BYTE_IS_REFERENCED && !(jump->flags & OP_HAS_TABLE) &&
               !(finder->marks[end] & BLOCK_IS_TARGET) &&
               (!returns || jump->flags & OP_MAY_BE_CALL)) {
        mark_return_point(finder->graph, end); /* it may be a call of a form that is not known */
    }
}

/* The idioms that are quicker to find once all the ops are in order. */
static void lower_idioms(finder *finder)
{
    graph *graph = finder->graph;
    bool moves_by_register = false;
    for (op *op = graph->ops.items; op < graph->ops.items + graph->ops.count; op++)
        if (op->kind >= OP_JUMP && op->kind <= OP_RETURN)
            finish_jump(finder, op);
        else if (op->kind == OP_CALL)
            graph->has_unlisted_call |= !(op->flags & OP_IS_LISTED);
        else if (op->writes == 1U << RSP && op->kind == OP_OTHER)
            moves_by_register |= idiom_lower_stack_move(&finder->source, op);
    for (size_t at = 0; moves_by_register && at < graph->ops.count; at++)
        idiom_lower_constant(&finder->source, &graph->ops.items[at]);
    for (size_t at = 0; at < finder->return_points.count; at++)
        mark_return_point(graph, finder->return_points.items[at]);
}

/* The index of the first binding at an offset that has one, searching from an index near it. */
static uint32_t seek_binding(const jitlamp_machine_code *code, uint32_t at, uint32_t offset)
{
    while (code->bindings[at].offset < offset)
        at++;
    while (at && code->bindings[at - 1].offset >= offset)
        at--;
    return at;
}

/* Where one instruction begins inside another, both are cut off from their neighbours. So no block
 * lies among another's instructions. */
static bool form_blocks(finder *finder)
{
    graph *graph = finder->graph;
    uint16_t *marks = finder->marks;
    for (uint32_t at = 0, end = 0, binding = 0; at < graph->ops.count; at++) {
        op *op = &graph->ops.items[at];
        uint32_t offset = op->offset;
        if (offset != end)
            marks[offset] |= BLOCK_BEGINS;
        else if (offset && op_falls_through(op - 1))
            marks[offset] |= BLOCK_IS_JOIN;
        if (offset < end)
            marks[end] |= BLOCK_BEGINS;
        end = offset + op->length;
        op->flags |= (marks[offset] & BYTE_HAS_BINDINGS_AFTER_LABEL ? OP_HAS_BINDINGS : 0) |
                     (marks[end] & BYTE_HAS_BINDINGS_BEFORE_LABEL ? OP_HAS_BINDINGS_AFTER : 0);
        if (op->flags & (OP_HAS_BINDINGS | OP_HAS_BINDINGS_AFTER))
            op->binding = binding =
                seek_binding(finder->code, binding, op->flags & OP_HAS_BINDINGS ? offset : end);
        if (!(marks[offset] & BLOCK_BEGINS))
            continue;
        if (!VECTOR_PUSH(&graph->blocks, (block){at, marks[offset] & UINT8_MAX}))
            return false;
        op->block = (uint32_t)graph->blocks.count;
    }
    return true;
}

/* A binding in code that never runs is harmless, and so is one after a call that never returns. */
static const char *why_misplaced(const finder *finder, const jitlamp_binding *binding)
{
    const graph *graph = finder->graph;
    uint32_t offset = binding->offset;
    unsigned marks = finder->marks[offset];
    bool is_followed = marks & BYTE_IS_FOLLOWED, is_inside = false;
    if (is_followed &&
        (binding->is_after_label || marks & BLOCK_IS_ENTRY || !(marks & BLOCK_BEGINS)))
        return NULL;
    for (uint32_t back = 1; back <= offset && back <= ZYDIS_MAX_INSTRUCTION_LENGTH; back++) {
        const op *op = graph_op_at(graph, offset - back);
        if (op && op->length == back && (op_falls_through(op) || op->kind == OP_CALL))
            return NULL;
        is_inside |= op && op->length > back && finder->marks[op->offset] & BYTE_IS_FOLLOWED;
    }
    return is_inside     ? "a variable is declined: its binding lies inside an instruction"
           : is_followed ? "a variable is declined: nothing falls into its binding, which lacks "
                           "is_after_label"
                         : NULL;
}

/* Gives up `count` variables from number `first` on. False when memory has run out. */
static bool decline(finder *finder, variable_note input, size_t first, size_t count)
{
    graph *graph = finder->graph;
    if (!graph->is_declined)
        graph->is_declined = calloc(finder->code->variable_count + 1, sizeof *graph->is_declined);
    if (graph->is_declined)
        memset(graph->is_declined + first, true, count);
    return graph->is_declined && VECTOR_PUSH(&graph->variable_notes, input);
}

/* The host knows of a path or a callee that the analysis has not followed, so no variable is safe.
 */
static bool find_misplaced_control(finder *finder)
{
    const jitlamp_machine_code *code = finder->code;
    size_t count = code->variable_count;
    for (size_t at = 0; at < code->jump_count + code->call_count; at++) {
        const jitlamp_jump *jump = at < code->jump_count ? &code->jumps[at] : NULL;
        uint32_t offset = jump ? jump->from : code->calls[at - code->jump_count].offset;
        const op *op = graph_op_at(finder->graph, offset);
        if (op && (jump ? op->kind == OP_INDIRECT_JUMP || op_jumps_to(op, jump->to)
                        : op->kind == OP_CALL))
            continue;
        const char *reason =
            jump ? "`jumps` lists this offset, which has no such jump"
                 : "`calls` lists this offset, which has no call of another function";
        if (!decline(finder, (variable_note){offset, reason}, 0, count))
            return false;
        count = 0;
    }
    return true;
}

static bool find_misplaced_bindings(finder *finder)
{
    const jitlamp_machine_code *code = finder->code;
    for (size_t at = 0; at < code->binding_count; at++) {
        const jitlamp_binding *binding = &code->bindings[at];
        const char *reason = why_misplaced(finder, binding);
        if (reason &&
            !decline(finder, (variable_note){binding->offset, reason}, binding->variable, 1))
            return false;
    }
    return true;
}

static bool find_ops(finder *finder)
{
    const jitlamp_machine_code *code = finder->code;
    jump_tables tables = {0};
    inline_data_follow(finder, &tables);
    sweep(finder, &tables);
    bool has_memory = !finder->is_out_of_memory && jump_tables_finish(&tables, finder);
    if (has_memory) {
        put_in_order(finder->graph);
        lower_idioms(finder);
    }
    if (has_memory && code->binding_count && code->flags & DERIVE_ASSUMES_ENTRY)
        has_memory = hidden_entries_find(finder, &tables);
    jump_tables_release(&tables);
    return has_memory;
}

bool graph_build(graph *graph, const jitlamp_machine_code *code)
{
    finder finder = {.graph = graph, .code = code};
    bool is_whole = finder_init(&finder) && find_ops(&finder) && form_blocks(&finder) &&
                    find_misplaced_control(&finder) && find_misplaced_bindings(&finder);
    finder_release(&finder);
    return is_whole;
}

void graph_release(graph *graph)
{
    free(graph->ops.items);
    free(graph->blocks.items);
    free(graph->starts);
    free(graph->tables.items);
    free(graph->table_targets.items);
    free(graph->variable_notes.items);
    free(graph->is_declined);
}
