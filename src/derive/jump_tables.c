/* The hard part is where a table ends. A switch with no default has no bound, and a mask may allow
 * more entries than there are. So a table also ends at an entry that leads nowhere in the function,
 * and wherever something else is known to begin. To know as much of that as it can, this follows
 * each entry's code before it reads the next entry. */
#include "derive/jump_tables.h"

enum {
    ENTRIES_A_BYTE = 4, /* of the function: tables that overlap cannot take quadratic time */
    MOST_PADDING = 64
};

static bool is_absolute(const table_layout *layout)
{
    return layout->entry_size == WORD && !layout->base;
}

/* Code may load one address from a table directly, and so may refer to the middle of it. */
unsigned found_table_end_marks(const found_table *table)
{
    if (!is_absolute(&table->layout))
        return BYTE_ENDS_TABLE;
    return BYTE_IS_JUMPED_TO | (table->layout.is_compared ? 0 : BYTE_IS_REFERENCED);
}

static uint64_t target_address(const finder *finder, const table_layout *layout, uint32_t number)
{
    unsigned size = layout->entry_size;
    uint64_t entry = code_number(code_rest_at(&finder->bytes, layout->start + number * size), size);
    uint64_t sign = layout->is_signed ? (uint64_t)1 << (8 * size - 1) % 64 : 0;
    return layout->base + layout->factor * ((entry ^ sign) - sign) +
           (uint64_t)layout->step * number;
}

/* Has it room for another entry, in which nothing else begins? */
static bool has_next_entry(const finder *finder, const found_table *table)
{
    const table_layout *layout = &table->layout;
    uint32_t end = found_table_end(table);
    if ((layout->bound && table->count == layout->bound) ||
        end - layout->start + layout->entry_size >
            code_rest_at(&finder->bytes, layout->start).length)
        return false;
    for (unsigned at = 0; table->count && at < layout->entry_size; at++)
        if (finder->marks[end + at] & found_table_end_marks(table))
            return false;
    return true;
}

/* LLVM gives a case that cannot happen the address just after the function's code. */
static bool is_impossible_case(const finder *finder, const found_table *table, uint64_t address)
{
    uint32_t target = code_offset_of(&finder->bytes, address);
    return target == NO_OFFSET ? code_offset_of(&finder->bytes, address - 1) != NO_OFFSET
                               : target == table->layout.start;
}

/* False if the table has ended. */
static bool read_entry(finder *finder, found_table *table)
{
    const table_layout *layout = &table->layout;
    if (!has_next_entry(finder, table))
        return false;
    uint64_t address = target_address(finder, layout, table->count);
    uint32_t target = code_offset_of(&finder->bytes, address);
    uint32_t start = found_table_end(table), end = start + layout->entry_size;
    if (is_impossible_case(finder, table, address)) {
        target = NO_OFFSET;
    } else if (target == NO_OFFSET) {
        /* Code may fold its lowest case into the address, which then lies before the table. */
        if (!layout->is_compared || finder_next(finder, start, end, true) < end)
            return false;
        table->has_outside_target = true;
    } else if ((target >= layout->start && target < end) ||
               (finder->marks[target] & BLOCK_IS_ENTRY && !layout->is_compared &&
                !is_absolute(layout))) {
        /* Zeros after a table that counts from the function's start would lead to its entry. */
        return false;
    }
    for (uint32_t offset = start; offset < end; offset++)
        finder->marks[offset] |= BYTE_IS_IN_TABLE;
    table->count++;
    if (target != NO_OFFSET)
        finder_lead_to(finder, table->jump, target, BLOCK_IS_TARGET);
    return true;
}

/* An interpreter has a jump through one table after each of its cases, and they share the table. */
static void examine_jump(jump_tables *tables, finder *finder, uint32_t jump)
{
    if (!dispatch_is_computed(finder, jump))
        return;
    dispatch dispatch = dispatch_search(finder, jump, &tables->search_steps);
    for (unsigned at = 0; at < dispatch.array_count; at++)
        finder->marks[dispatch.arrays[at]] |= BYTE_BEGINS_ARRAY;
    if (dispatch.is_outside)
        return;
    if (!dispatch.table.entry_size) {
        finder->is_out_of_memory |= !VECTOR_PUSH(&tables->unresolved, jump);
        return;
    }
    finder->marks[dispatch.table.start] |= BYTE_BEGINS_ARRAY;
    uint64_t key = (uint64_t)dispatch.table.bound << 32 | dispatch.table.start;
    size_t number = map_get(&tables->by_start, key);
    if (!number ||
        !table_layout_is_equal(&tables->found.items[number - 1].layout, &dispatch.table)) {
        number = tables->found.count + 1;
        if (!VECTOR_PUSH(&tables->found, (found_table){.layout = dispatch.table, .jump = jump}) ||
            !VECTOR_PUSH(&tables->open, (uint32_t)number - 1) ||
            !map_put(&tables->by_start, key, number)) {
            finder->is_out_of_memory = true;
            return;
        }
    }
    op *op = &finder->graph->ops.items[jump];
    op->flags |= OP_HAS_TABLE;
    op->number = (int32_t)number - 1;
}

void jump_tables_follow(jump_tables *tables, finder *finder)
{
    uint64_t most = (uint64_t)ENTRIES_A_BYTE * finder->bytes.length;
    for (finder_follow_pending(finder); !finder->is_out_of_memory; finder_follow_pending(finder)) {
        if (tables->jumps_done < finder->unlisted_jumps.count) {
            examine_jump(tables, finder, finder->unlisted_jumps.items[tables->jumps_done++]);
        } else if (tables->open.count) {
            found_table *table = &tables->found.items[tables->open.items[tables->open.count - 1]];
            tables->open.count -= tables->entries_read++ > most || !read_entry(finder, table);
        } else {
            return;
        }
    }
}

/* Does only padding lie between its end and the next thing that is known? */
static bool has_known_end(const finder *finder, const found_table *table)
{
    code_range range = code_rest_at(&finder->bytes, table->layout.start);
    uint32_t end = found_table_end(table);
    for (uint32_t offset = end; offset < end + MOST_PADDING;) {
        unsigned marks = finder->marks[offset];
        if (offset == range.offset + range.length || marks & (BYTE_IS_REFERENCED | BYTE_IS_READ) ||
            (marks & BYTE_IS_JUMPED_TO && graph_has_op_at(finder->graph, offset)))
            return true;
        op op = finder_peek(finder, offset);
        if (op.kind != OP_PADDING && range.bytes[offset - range.offset])
            break;
        offset += op.kind == OP_PADDING ? op.length : 1;
    }
    return false;
}

static bool is_inside_instruction(const finder *finder, uint32_t offset)
{
    for (uint32_t back = 1; back <= offset && back < ZYDIS_MAX_INSTRUCTION_LENGTH; back++)
        if (graph_has_op_at(finder->graph, offset - back) &&
            finder_peek(finder, offset - back).length > back)
            return true;
    return false;
}

static bool is_whole(const found_table *table)
{
    return table->count && table->count == table->layout.bound;
}

/* Was something else found in it, after it was read? */
static bool is_contradicted(const finder *finder, const found_table *table)
{
    const table_layout *layout = &table->layout;
    unsigned marks = BYTE_IS_FOLLOWED | (is_whole(table) ? 0 : found_table_end_marks(table));
    for (uint32_t offset = layout->start; offset < found_table_end(table); offset++)
        if (finder->marks[offset] &
            (offset < layout->start + layout->entry_size ? BYTE_IS_FOLLOWED : marks))
            return true;
    return false;
}

static table_trust trust_of(const finder *finder, const found_table *table, const uint32_t *targets,
                            size_t count)
{
    if (!count || is_contradicted(finder, table))
        return TABLE_IS_UNUSABLE;
    if (is_whole(table))
        return TABLE_IS_KNOWN;
    if (table->has_outside_target)
        return TABLE_IS_UNUSABLE;
    for (size_t at = 0; at < count; at++)
        if (is_inside_instruction(finder, targets[at]))
            return TABLE_IS_UNUSABLE;
    return has_known_end(finder, table) ? TABLE_IS_KNOWN : TABLE_IS_GUESSED;
}

static bool add_to_graph(const finder *finder, const found_table *table)
{
    graph *graph = finder->graph;
    size_t first = graph->table_targets.count;
    if (!VECTOR_RESERVE(&graph->table_targets, table->count + 1))
        return false;
    for (uint32_t number = 0; number < table->count; number++) {
        uint32_t target =
            code_offset_of(&finder->bytes, target_address(finder, &table->layout, number));
        if (target != NO_OFFSET && target != table->layout.start && graph_has_op_at(graph, target))
            graph->table_targets.items[graph->table_targets.count++] = target;
    }
    size_t count = graph->table_targets.count - first;
    table_trust trust = trust_of(finder, table, graph->table_targets.items + first, count);
    return VECTOR_PUSH(&graph->tables, (jump_table){(uint32_t)first, (uint32_t)count, trust});
}

bool jump_tables_finish(const jump_tables *tables, finder *finder)
{
    graph *graph = finder->graph;
    for (size_t at = 0; at < tables->found.count; at++)
        if (!add_to_graph(finder, &tables->found.items[at]))
            return false;
    for (size_t at = 0; at < finder->unlisted_jumps.count; at++) {
        uint32_t jump = finder->unlisted_jumps.items[at];
        op *op = &graph->ops.items[jump];
        if (!(op->flags & OP_HAS_TABLE))
            continue;
        const found_table *table = &tables->found.items[op->number];
        if (graph->tables.items[op->number].trust == TABLE_IS_UNUSABLE)
            op->flags &= ~OP_HAS_TABLE;
        else if (is_whole(table) && dispatch_is_only(finder, jump, &table->layout))
            op->flags |= OP_IS_LISTED;
    }
    return true;
}

void jump_tables_release(jump_tables *tables)
{
    free(tables->found.items);
    free(tables->open.items);
    free(tables->unresolved.items);
    map_release(&tables->by_start);
    *tables = (jump_tables){0};
}
