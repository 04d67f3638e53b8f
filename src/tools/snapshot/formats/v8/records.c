/* A run of numbers may begin and end inside a record, so it is stored a field at a time. Two
 * threads may then share a record, but never a column's row. */
#include "tools/snapshot/formats/v8/records.h"

typedef struct number_run {
    records *records;
    uint64_t first;
    const uint64_t *numbers;
    size_t count;
    size_t fields;
} number_run;

/* One field of a run: the values for the rows from `row` to `end` lie `step` apart. */
typedef struct slice {
    const uint64_t *values;
    size_t step;
    size_t row;
    size_t end;
} slice;

#define FOR_EACH_VALUE(value, slice)                                                               \
    for (uint64_t value, at_ = 0; (slice).row < (slice).end && ((value) = (slice).values[at_], 1); \
         (slice).row++, at_ += (slice).step)

static slice slice_of(const number_run *run, size_t field)
{
    size_t skipped = (field + run->fields - run->first % run->fields) % run->fields;
    if (skipped >= run->count)
        return (slice){0};
    size_t row = (run->first + skipped) / run->fields;
    size_t end = row + (run->count - skipped + run->fields - 1) / run->fields;
    return (slice){run->numbers + skipped, run->fields, row,
                   end < run->records->room ? end : run->records->room};
}

__attribute__((cold)) static void note_fault(const number_run *run, record_fault fault, size_t row,
                                             size_t field, uint64_t value)
{
    records *records = run->records;
    uint64_t position = row * run->fields + field;
    pthread_mutex_lock(&records->lock);
    if (!records->fault || position < records->fault_position) {
        records->fault = fault;
        records->fault_position = position;
        records->fault_value = value;
    }
    pthread_mutex_unlock(&records->lock);
}

/* `types` may be NULL. */
static inline void store_types(const number_run *run, size_t field, const type_list *list,
                               uint8_t *traits, uint32_t *types)
{
    const uint8_t *kinds = list->kinds.items;
    size_t known = list->kinds.count;
    slice slice = slice_of(run, field);
    FOR_EACH_VALUE (type, slice) {
        if (type >= known) {
            note_fault(run, RECORD_BAD_TYPE, slice.row, field, type);
            return;
        }
        traits[slice.row] = kinds[type];
        if (types)
            types[slice.row] = (uint32_t)type;
    }
}

static void store_narrow(const number_run *run, size_t field, record_fault fault, uint32_t *column)
{
    slice slice = slice_of(run, field);
    FOR_EACH_VALUE (value, slice) {
        if (value > UINT32_MAX) {
            note_fault(run, fault, slice.row, field, value);
            return;
        }
        column[slice.row] = (uint32_t)value;
    }
}

/* Returns whether any value needed the high half. */
static bool store_wide(const number_run *run, size_t field, wide_column column)
{
    bool is_wide = false;
    slice slice = slice_of(run, field);
    FOR_EACH_VALUE (value, slice) {
        column.low[slice.row] = (uint32_t)value;
        if (value > UINT32_MAX) {
            column.high[slice.row] = (uint32_t)(value >> 32);
            is_wide = true;
        }
    }
    return is_wide;
}

/* A file names a node by its position among the numbers of "nodes". Multiplying by the inverse of
 * the record's length divides its multiples exactly, and makes every other number huge. */
static inline void store_node_numbers(const number_run *run, size_t field, uint32_t *column,
                                      size_t step)
{
    const layout *layout = run->records->layout;
    int twos = __builtin_ctzll(layout->node.fields);
    uint64_t odd = layout->node.fields >> twos, inverse = odd, count = layout->node_count;
    while (odd * inverse != 1)
        inverse *= 2 - odd * inverse;
    slice slice = slice_of(run, field);
    FOR_EACH_VALUE (position, slice) {
        uint64_t product = position * inverse, node = product >> twos | product << (-twos & 63);
        if (node >= count) {
            note_fault(run, RECORD_BAD_NODE, slice.row, field, position);
            return;
        }
        column[slice.row * step] = (uint32_t)node;
    }
}

void records_store_nodes(void *context, uint64_t first, const uint64_t *numbers, size_t count)
{
    records *records = context;
    graph *graph = records->graph;
    const layout *layout = records->layout;
    if (!records->room)
        return;
    number_run run = {records, first, numbers, count, layout->node.fields};
    store_types(&run, layout->node.type, &graph->types, graph->node_traits, graph->node_types);
    store_narrow(&run, layout->node.name, RECORD_BAD_NAME, graph->node_names.low);
    store_narrow(&run, layout->node.edge_count, RECORD_BAD_EDGE_COUNT, graph->first_edge + 1);
    store_wide(&run, layout->node.size, graph->sizes);
    if (store_wide(&run, layout->node.id, graph->ids))
        atomic_store_explicit(&records->has_wide_ids, true, memory_order_relaxed);
    if (layout->node.detachedness == NO_FIELD)
        return;
    slice slice = slice_of(&run, layout->node.detachedness);
    FOR_EACH_VALUE (state, slice)
        if (state & 3)
            graph->detachedness[slice.row] = state & 3;
}

void records_store_edges(void *context, uint64_t first, const uint64_t *numbers, size_t count)
{
    records *records = context;
    graph *graph = records->graph;
    const layout *layout = records->layout;
    number_run run = {records, first, numbers, count, layout->edge.fields};
    store_types(&run, layout->edge.type, &layout->edge_types, graph->edge_traits, NULL);
    store_node_numbers(&run, layout->edge.target, graph->targets, 1);
    /* Julia gives an element that has no index one of 64 bits, all set. */
    uint32_t *names = graph->edge_names.low;
    slice slice = slice_of(&run, layout->edge.name);
    FOR_EACH_VALUE (name, slice)
        names[slice.row] = name < UINT32_MAX ? (uint32_t)name : UINT32_MAX;
}

void records_store_locations(void *context, uint64_t first, const uint64_t *numbers, size_t count)
{
    records *records = context;
    script_location *locations = records->graph->locations;
    const layout *layout = records->layout;
    if (!records->room)
        return;
    number_run run = {records, first, numbers, count, layout->location.fields};
    store_node_numbers(&run, layout->location.node, (uint32_t *)locations,
                       sizeof(script_location) / sizeof(uint32_t));
    if (records->script_nodes)
        store_node_numbers(&run, layout->location.script_node, records->script_nodes, 1);
    bool has_ids = layout->location.script != NO_FIELD;
    slice slice = slice_of(&run, has_ids ? layout->location.script : layout->location.script_node);
    FOR_EACH_VALUE (script, slice)
        locations[slice.row].script = (uint32_t)script;
    slice = slice_of(&run, layout->location.line);
    FOR_EACH_VALUE (line, slice)
        locations[slice.row].line = (uint32_t)line;
    slice = slice_of(&run, layout->location.column);
    FOR_EACH_VALUE (column, slice)
        locations[slice.row].column = (uint32_t)column;
}
