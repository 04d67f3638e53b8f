/* The finder can learn too late that bytes are data. It runs past a call that never returns into a
 * table whose jump it has yet to meet, or it reads one table on into the next. Both show
 * afterwards, as bytes that are two things at once. Each such conflict yields a mark that would
 * have prevented it, and the finder starts again with those marks. Nearly all code needs one round,
 * or two. */
#include "derive/inline_data.h"

enum {
    MOST_ROUNDS = 8,       /* after which the tables that are still in conflict go unused */
    MOST_OPS_BACK = 128,   /* from a jump to the data before it */
    MOST_OPS_OF_DATA = 12, /* from a call to the first sign that data follows it */
    LOCK_PREFIX = 0xf0
};

typedef struct correction {
    uint32_t offset;
    uint32_t data_length; /* of bytes from there on that hold no instructions */
    uint16_t marks;
} correction;

typedef VECTOR(correction) corrections;

static void correct(finder *finder, corrections *all, correction correction)
{
    finder->is_out_of_memory |= !VECTOR_PUSH(all, correction);
}

static unsigned marks_within(const finder *finder, const op *op)
{
    unsigned marks = 0;
    for (unsigned at = 0; at < op->length; at++)
        marks |= finder->marks[op->offset + at];
    return marks;
}

/* Ends a run before `op`, which lies on data, and before the padding that leads up to it. Code may
 * read its own instructions, so a constant ends a run only after a call or a breakpoint. */
static void end_run(finder *finder, corrections *all, const op *op, bool is_table)
{
    if (finder_begins_run(op)) {
        /* A jump into the middle of a table is left to shorten_tables. */
        unsigned marks = finder->marks[op->offset];
        if (is_table && (marks & BYTE_IS_REFERENCED || !(marks & BYTE_IS_IN_TABLE)))
            correct(finder, all, (correction){op->offset, .data_length = 1});
        return;
    }
    const struct op *last = op - 1;
    while (!finder_begins_run(last) && (last->kind == OP_PADDING || last->flags & OP_IS_ZEROS))
        last--;
    /* A breakpoint does run, and so keeps its op. */
    bool traps =
        last + 1 < op && x86_64_is_breakpoint(code_rest_at(&finder->bytes, last[1].offset).bytes);
    uint32_t end = last[traps].offset + last[traps].length;
    if (is_table || traps || last->kind == OP_CALL)
        correct(finder, all, (correction){end, .data_length = op->offset + 1 - end});
}

static void end_runs_on_data(finder *finder, corrections *all)
{
    const graph *graph = finder->graph;
    bool has_met_data = false;
    for (const op *op = graph->ops.items; op < graph->ops.items + graph->ops.count; op++) {
        has_met_data &= !finder_begins_run(op);
        unsigned marks = has_met_data ? 0 : marks_within(finder, op);
        if (!(marks & (BYTE_IS_IN_TABLE | BYTE_IS_READ)))
            continue;
        has_met_data = true;
        end_run(finder, all, op, marks & BYTE_IS_IN_TABLE);
    }
}

/* Nothing says how long the data after the call is, so the sweep is to leave it in doubt. */
static void end_run_at_call(finder *finder, corrections *all, const op *call)
{
    correct(finder, all,
            (correction){call->offset + call->length, .marks = BYTE_IS_DATA | BYTE_BEGINS_ARRAY});
}

/* Takes an op that may be data. Bytes that do not decode may be only a newer instruction, so they
 * count only after an address that the code takes. */
static void end_run_before_data(finder *finder, corrections *all, uint32_t index)
{
    const op *ops = finder->graph->ops.items;
    bool is_data = ops[index].kind != OP_UNDECODABLE;
    for (unsigned left = MOST_OPS_OF_DATA; left-- && index != NO_OP;) {
        is_data |= (finder->marks[ops[index].offset] & BYTE_IS_REFERENCED) != 0;
        index = finder_predecessor(finder, index);
        if (index == NO_OP || ops[index].kind != OP_CALL)
            continue;
        if (is_data)
            end_run_at_call(finder, all, &ops[index]);
        return;
    }
}

/* Finds data after a call by its looks, where no instruction is known to read it. */
static void end_runs_on_unknown_data(finder *finder, corrections *all)
{
    const graph *graph = finder->graph;
    bool is_after_call = false;
    for (uint32_t index = 0; index < graph->ops.count; index++) {
        const op *op = &graph->ops.items[index];
        is_after_call &= !finder_begins_run(op);
        if (op->flags & OP_IS_ZEROS || op->kind == OP_UNDECODABLE ||
            (is_after_call && finder_has_address_at(finder, op->offset)))
            end_run_before_data(finder, all, index);
        is_after_call = op->kind == OP_CALL || (is_after_call && op->kind == OP_PADDING);
    }
}

/* Real code has a jump into an instruction only to pass over its lock prefix. */
static bool is_decoded_data(const finder *finder, const op *op)
{
    unsigned first = *code_rest_at(&finder->bytes, op->offset).bytes == LOCK_PREFIX ? 2 : 1;
    for (unsigned at = first; at < op->length; at++)
        if (finder->marks[op->offset + at] & BYTE_IS_JUMPED_TO)
            return true;
    return op->flags & OP_IS_ZEROS;
}

/* Data that was decoded can run on into the middle of a dispatch, and so hide the very table that
 * it is. If the path to a jump has such data, the call before that data never returns. */
static void end_run_before_jump(finder *finder, corrections *all, uint32_t index)
{
    bool has_met_data = false;
    for (unsigned left = MOST_OPS_BACK; left-- && index != NO_OP;
         index = finder_predecessor(finder, index)) {
        const op *op = &finder->graph->ops.items[index];
        if (op->kind == OP_CALL && has_met_data)
            end_run_at_call(finder, all, op);
        if (op->kind == OP_CALL)
            return;
        has_met_data = has_met_data || is_decoded_data(finder, op);
    }
}

/* Ends each table at the first byte that has one of `marks`. */
static void shorten_tables(finder *finder, const jump_tables *tables, corrections *all,
                           unsigned marks)
{
    for (size_t at = 0; at < tables->found.count; at++) {
        const found_table *table = &tables->found.items[at];
        unsigned ending = marks & found_table_end_marks(table);
        uint32_t offset = table->layout.start + table->layout.entry_size;
        while (offset < found_table_end(table) && !(finder->marks[offset] & ending))
            offset++;
        if (offset < found_table_end(table))
            correct(finder, all,
                    (correction){offset, .marks = (uint16_t)(finder->marks[offset] & ending)});
    }
}

static bool has_data(const finder *finder, const jump_tables *tables)
{
    return tables->found.count || finder->has_constants;
}

/* Data that was decoded is full of short jumps. So a jump into an instruction or a table counts
 * only when there is no other conflict. Returns whether there are new corrections. */
static bool find_conflicts(finder *finder, const jump_tables *tables, corrections *all)
{
    size_t before = all->count;
    if (has_data(finder, tables))
        end_runs_on_data(finder, all);
    shorten_tables(finder, tables, all, BYTE_IS_REFERENCED | BYTE_IS_READ);
    if (all->count == before && (finder->has_zeros_or_references || tables->unresolved.count))
        end_runs_on_unknown_data(finder, all);
    bool is_settled = all->count == before;
    for (size_t at = 0; is_settled && at < tables->unresolved.count; at++)
        end_run_before_jump(finder, all, tables->unresolved.items[at]);
    if (all->count == before)
        shorten_tables(finder, tables, all, BYTE_IS_JUMPED_TO);
    return all->count > before && !finder->is_out_of_memory;
}

static void mark_data(finder *finder)
{
    uint32_t length = finder->bytes.length;
    for (uint32_t offset = finder_next(finder, 0, length, false); offset < length;
         offset = finder_next(finder, offset + 1, length, false)) {
        unsigned marks = finder->marks[offset];
        if (marks & BYTE_IS_IN_TABLE || (marks & BYTE_BEGINS_ARRAY) == BYTE_IS_READ)
            finder_mark_data(finder, offset, offset + 1);
    }
}

void inline_data_follow(finder *finder, jump_tables *tables)
{
    jump_tables_follow(tables, finder);
    corrections all = {0};
    for (int round = 1; round < MOST_ROUNDS && find_conflicts(finder, tables, &all); round++) {
        jump_tables_release(tables);
        finder_restart(finder);
        for (const correction *at = all.items; at < all.items + all.count; at++) {
            finder->marks[at->offset] |= at->marks;
            finder_mark_data(finder, at->offset, at->offset + at->data_length);
        }
        jump_tables_follow(tables, finder);
    }
    free(all.items);
    if (has_data(finder, tables))
        mark_data(finder);
}
