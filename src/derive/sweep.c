/* What is swept may be given a guessed frame, so it must not be data. A run is taken back if it
 * does not look like code. Nothing says where the code begins again after that, so all is in doubt
 * up to the next byte that is known. Such a stretch becomes ops that nothing reaches, and so gets
 * no rule. */
#include "derive/sweep.h"

typedef struct sweeper {
    finder *finder;
    jump_tables *tables;
    VECTOR(jitlamp_stretch) doubts;
    size_t dropped_ops;
} sweeper;

static void add_unknown_predecessor(finder *finder, uint32_t offset)
{
    if (finder->marks[offset] & BYTE_IS_FOLLOWED)
        finder_lead_to(finder, NO_OP, offset, BLOCK_HAS_UNKNOWN_PREDECESSOR);
}

/* Where the boundaries of instructions are unknown, one may begin at any byte. */
static void try_every_byte(finder *finder, uint32_t start, uint32_t end)
{
    for (uint32_t offset = finder_next(finder, start, end, false); offset < end;
         offset = finder_next(finder, offset + 1, end, false)) {
        op op = finder_peek(finder, offset);
        if (op.flags & OP_HAS_TARGET)
            add_unknown_predecessor(finder, (uint32_t)op.number);
        add_unknown_predecessor(finder, offset + 1);
    }
}

static void allow_for_undecodable(finder *finder)
{
    const graph *graph = finder->graph;
    try_every_byte(finder, 0, graph->length);
    for (size_t at = 0; at < graph->ops.count; at++)
        if (graph->ops.items[at].kind == OP_UNDECODABLE)
            add_unknown_predecessor(finder, graph->ops.items[at].offset + 1);
}

/* How many bytes of data begin here, by their marks or by being an address in the function. */
static uint32_t data_length(const finder *finder, uint32_t offset)
{
    unsigned marks = finder->marks[offset];
    if (marks & BYTE_IS_IN_TABLE || (marks & BYTE_BEGINS_ARRAY) == BYTE_IS_READ)
        return 1;
    bool is_address = finder_has_address_at(finder, offset) &&
                      finder_next(finder, offset, offset + WORD, true) == offset + WORD;
    return is_address ? WORD : 0;
}

static bool begins_doubt(const sweeper *sweeper, uint32_t offset)
{
    const finder *finder = sweeper->finder;
    /* Taking runs back must not cost more than the function's length. */
    return sweeper->dropped_ops > finder->bytes.length ||
           (finder->marks[offset] & BYTE_BEGINS_ARRAY) == BYTE_BEGINS_ARRAY ||
           (finder->has_undecodable && offset && graph_has_op_at(finder->graph, offset - 1) &&
            finder_peek(finder, offset - 1).kind == OP_UNDECODABLE);
}

/* How many of the graph's ops to keep, where those from `first` on are a new run that ends at
 * `end`. If it turns into data, it is kept up to its last call, which may never return. */
static size_t count_code(const finder *finder, size_t first, uint32_t end)
{
    const graph *graph = finder->graph;
    const op *ops = graph->ops.items;
    uint32_t known = finder_next(finder, ops[first].offset, end, true);
    for (size_t at = first, kept = first; at < graph->ops.count; at++) {
        const op *op = &ops[at];
        if (op->kind == OP_UNDECODABLE || op->offset + op->length > known ||
            finder->marks[op->offset] & (BYTE_IS_IN_TABLE | BYTE_IS_READ) ||
            op->flags & OP_IS_ZEROS)
            return kept;
        kept = op->kind == OP_CALL ? at + 1 : kept;
    }
    return graph->ops.count;
}

/* False if no code begins here. */
static bool take_run(sweeper *sweeper, uint32_t offset)
{
    finder *finder = sweeper->finder;
    graph *graph = finder->graph;
    size_t first = graph->ops.count;
    uint32_t end = finder_follow_run(finder, (run_start){offset, NO_OP});
    if (finder->is_out_of_memory)
        return false;
    size_t kept = count_code(finder, first, end);
    if (kept < graph->ops.count) {
        sweeper->dropped_ops += graph->ops.count - kept;
        end = graph->ops.items[kept].offset;
        finder_drop_ops(finder, kept);
        if (kept == first)
            return false;
        graph->ops.items[kept - 1].flags |= OP_ENDS_RANGE;
    }
    finder_cover(finder, offset, end);
    finder_lead_to(finder, NO_OP, offset, BLOCK_IS_SWEPT);
    jump_tables_follow(sweeper->tables, finder);
    return true;
}

/* Returns the offset at which to go on. */
static uint32_t sweep_at(sweeper *sweeper, uint32_t offset)
{
    finder *finder = sweeper->finder;
    uint32_t length = data_length(finder, offset);
    if (length)
        return offset + length;
    if (!begins_doubt(sweeper, offset)) {
        op op = finder_peek(finder, offset);
        if (op.kind == OP_PADDING)
            return offset + op.length;
        if (take_run(sweeper, offset))
            return offset;
    }
    uint32_t end = finder_next(finder, offset, finder->bytes.length, true);
    finder->is_out_of_memory |= !VECTOR_PUSH(&sweeper->doubts, (jitlamp_stretch){offset, end});
    return end;
}

static bool is_all_zeros(const finder *finder, uint32_t start, uint32_t end)
{
    while (start < end && !*code_rest_at(&finder->bytes, start).bytes)
        start++;
    return start == end;
}

/* Code that was swept later may have led into the stretch, and that part stands. */
static void decline(finder *finder, jitlamp_stretch doubt)
{
    graph *graph = finder->graph;
    if (is_all_zeros(finder, doubt.start, doubt.end))
        return;
    if (finder->code->binding_count)
        try_every_byte(finder, doubt.start, doubt.end);
    for (uint32_t start = finder_next(finder, doubt.start, doubt.end, false); start < doubt.end;) {
        uint32_t most = doubt.end - start < UINT8_MAX ? doubt.end : start + UINT8_MAX;
        uint32_t end = finder_next(finder, start, most, true);
        op unknown = {.offset = start, .length = (uint8_t)(end - start), .kind = OP_UNDECODABLE};
        if (!VECTOR_PUSH(&graph->ops, unknown)) {
            finder->is_out_of_memory = true;
            return;
        }
        graph->starts[start / 64].bits |= (uint64_t)1 << start % 64;
        finder->marks[start] |= BLOCK_BEGINS;
        start = finder_next(finder, end, doubt.end, false);
    }
}

void sweep(finder *finder, jump_tables *tables)
{
    sweeper sweeper = {.finder = finder, .tables = tables};
    uint32_t length = finder->bytes.length;
    if (finder->has_undecodable && finder->code->binding_count)
        allow_for_undecodable(finder);
    finder->is_sweeping = true;
    for (uint32_t offset = finder_next(finder, 0, length, false);
         offset < length && !finder->is_out_of_memory;)
        offset = finder_next(finder, sweep_at(&sweeper, offset), length, false);
    for (size_t at = 0; at < sweeper.doubts.count; at++)
        decline(finder, sweeper.doubts.items[at]);
    free(sweeper.doubts.items);
}
