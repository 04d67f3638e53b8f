/* The code is followed from its entries, and what is left is swept. The ops are then sorted by
 * address and cut into blocks. */
#include "derive/graph_build.h"

#include "derive/inline_data.h"
#include "derive/sweep.h"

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
        while (binding < finder->code->binding_count &&
               finder->code->bindings[binding].offset < offset)
            binding++;
        op->binding = binding;
        op->flags |= (marks[offset] & BYTE_HAS_BINDINGS_AFTER_LABEL ? OP_HAS_BINDINGS : 0) |
                     (marks[end] & BYTE_HAS_BINDINGS_BEFORE_LABEL ? OP_HAS_BINDINGS_AFTER : 0);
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

static bool find_misplaced(finder *finder)
{
    const jitlamp_machine_code *code = finder->code;
    graph *graph = finder->graph;
    for (size_t at = 0; at < code->binding_count; at++) {
        const jitlamp_binding *binding = &code->bindings[at];
        const char *reason = why_misplaced(finder, binding);
        if (!reason)
            continue;
        if (!graph->is_declined)
            graph->is_declined = calloc(code->variable_count, sizeof *graph->is_declined);
        if (!graph->is_declined ||
            !VECTOR_PUSH(&graph->misplaced, (misplaced_binding){binding->offset, reason}))
            return false;
        graph->is_declined[binding->variable] = true;
    }
    return true;
}

static bool find_ops(finder *finder)
{
    jump_tables tables = {0};
    inline_data_follow(finder, &tables);
    sweep(finder, &tables);
    bool has_memory = !finder->is_out_of_memory && jump_tables_finish(&tables, finder);
    jump_tables_release(&tables);
    return has_memory;
}

bool graph_build(graph *graph, const jitlamp_machine_code *code)
{
    finder finder = {.graph = graph, .code = code};
    bool is_whole = finder_init(&finder) && find_ops(&finder);
    if (is_whole) {
        put_in_order(graph);
        is_whole = form_blocks(&finder) && find_misplaced(&finder);
    }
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
    free(graph->misplaced.items);
    free(graph->is_declined);
}
