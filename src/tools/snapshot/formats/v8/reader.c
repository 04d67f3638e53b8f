/* The file is one JSON object, and its members may come in any order. No array can be stored
 * without the header, so if one comes first, the reader finds the header and starts again. */
#include "tools/snapshot/formats/v8/reader.h"

#include "base/status.h"
#include "tools/snapshot/formats/json_strings.h"
#include "tools/snapshot/formats/v8/detached.h"
#include "tools/snapshot/formats/v8/reading.h"
#include "tools/snapshot/formats/v8/rules.h"
#include "tools/snapshot/formats/v8/scripts.h"
#include "tools/system/workers.h"

#include <inttypes.h>
#include <string.h>

#define REFUSE(reading, format, ...)                                                               \
    FAIL((reading)->error, JITLAMP_ERROR_BAD_FILE, "%s: " format, (reading)->source->path,         \
         ##__VA_ARGS__)

enum {
    /* Above this, glibc gives a block pages of its own, which grow without leaving a copy. */
    OWN_PAGES = 32 << 20,
    MANY_NODES = 100000
};

static jitlamp_status check(reading *reading, scan_result result)
{
    return result.outcome ? reading_fail_scan(reading, result) : JITLAMP_OK;
}

static jitlamp_status read_header(reading *reading)
{
    graph *graph = reading->graph;
    text header = {0};
    jitlamp_status status = check(reading, scan_value(reading->source, &header));
    if (!status)
        status =
            layout_parse(&reading->layout, graph, &header, reading->source->path, reading->error);
    free(header.items);
    if (status)
        return status;
    reading->source->may_rewind = false;
    graph->node_count = reading->layout.node_count;
    graph->edge_count = reading->layout.edge_count;
    graph->root = reading->layout.root;
    if (!graph_create_nodes(graph) || !graph_create_edges(graph, graph->edge_count)) {
        /* The counts may be wrong. Reading on with no room will tell. */
        graph_release_columns(graph);
        graph->node_count = graph->edge_count = 0;
    }
    return JITLAMP_OK;
}

/* For "nodes" and "edges". */
static jitlamp_status read_counted(reading *reading, file_part part, records *records)
{
    const layout *layout = &reading->layout;
    bool is_nodes = part == PART_NODES;
    size_t fields = is_nodes ? layout->node.fields : layout->edge.fields;
    uint64_t promised = is_nodes ? layout->node_count : layout->edge_count, numbers;
    records->room = is_nodes ? reading->graph->node_count : reading->graph->edge_count;
    scan_result result =
        numbers_scan(reading->source, reading->workers,
                     is_nodes ? records_store_nodes : records_store_edges, records, &numbers);
    *(is_nodes ? &reading->nodes_read : &reading->edges_read) = numbers / fields;
    if (result.outcome)
        return reading_fail_scan(reading, result);
    if (numbers % fields)
        return REFUSE(reading,
                      "\"%s\" has %" PRIu64 " numbers, which is not a multiple of its %zu fields",
                      part_keys[part], numbers, fields);
    if (numbers / fields != promised)
        return REFUSE(reading, "%s_count is %" PRIu64 ", but \"%s\" has %" PRIu64,
                      is_nodes ? "node" : "edge", promised, part_keys[part], numbers / fields);
    return JITLAMP_OK;
}

static jitlamp_status read_locations(reading *reading, records *records)
{
    graph *graph = reading->graph;
    size_t fields = reading->layout.location.fields;
    uint64_t numbers;
    if (reading->layout.location.script_node != NO_FIELD &&
        !COLUMN_CREATE(reading->script_nodes, graph->node_count))
        return FAIL_NO_MEMORY(reading->error);
    records->script_nodes = reading->script_nodes;
    records->room = graph->node_count;
    jitlamp_status status =
        check(reading, numbers_scan(reading->source, reading->workers, records_store_locations,
                                    records, &numbers));
    if (status)
        return status;
    if (numbers % fields || numbers / fields > reading->layout.node_count)
        return REFUSE(reading,
                      "\"locations\" has %" PRIu64 " numbers, for %" PRIu32 " nodes and %zu fields",
                      numbers, reading->layout.node_count, fields);
    graph->location_count = (uint32_t)(numbers / fields);
    return JITLAMP_OK;
}

static jitlamp_status read_records(reading *reading, file_part part)
{
    graph *graph = reading->graph;
    records records = {
        .graph = graph, .layout = &reading->layout, .lock = PTHREAD_MUTEX_INITIALIZER};
    jitlamp_status status = part == PART_LOCATIONS ? read_locations(reading, &records)
                                                   : read_counted(reading, part, &records);
    if (!status && records.fault)
        return reading_fail_record(reading, part, &records);
    if (part == PART_NODES && !records.has_wide_ids)
        COLUMN_RELEASE(graph->ids.high, graph->node_count);
    return status;
}

static uint64_t find_name_limit(const graph *graph)
{
    uint64_t limit = 0;
    for (uint32_t node = 0; node < graph->node_count; node++)
        limit = graph->node_names.low[node] >= limit ? graph->node_names.low[node] + 1ULL : limit;
    for (uint32_t edge = 0; edge < graph->edge_count; edge++)
        if (graph->edge_names.low[edge] >= limit && !edge_has_index(graph, edge))
            limit = graph->edge_names.low[edge] + 1ULL;
    return limit;
}

/* A summary looks at the names of edges, and of nodes of a few kinds. The contents of a heap's
 * strings can be most of a file. */
static void choose_strings(const reading *reading, uint64_t *wanted)
{
    const graph *graph = reading->graph;
    const unsigned named_kinds = 1 << NODE_HIDDEN | 1 << NODE_ARRAY | 1 << NODE_OBJECT |
                                 1 << NODE_NATIVE | 1 << NODE_SYNTHETIC | 1 << NODE_CODE;
    for (uint32_t node = 0; node < graph->node_count; node++)
        if (named_kinds >> node_kind_of(graph, node) & 1)
            bits_add(wanted, graph->node_names.low[node]);
    for (uint32_t edge = 0; edge < graph->edge_count; edge++)
        if (!edge_has_index(graph, edge))
            bits_add(wanted, graph->edge_names.low[edge]);
    for (uint32_t at = 0; reading->script_nodes && at < graph->location_count; at++)
        bits_add(wanted, graph->node_names.low[reading->script_nodes[at]]);
}

static jitlamp_status read_strings(reading *reading)
{
    graph *graph = reading->graph;
    string_table *table = &graph->strings;
    if (graph->node_count > MANY_NODES &&
        (!VECTOR_RESERVE(&table->bytes, OWN_PAGES) ||
         !VECTOR_RESERVE(&table->starts, OWN_PAGES / sizeof(uint64_t))))
        return FAIL_NO_MEMORY(reading->error);
    uint64_t *wanted = NULL;
    if (reading->source->options->flags & JITLAMP_SNAPSHOT_SUMMARY_ONLY &&
        reading->is_read[PART_NODES] && reading->is_read[PART_EDGES]) {
        reading->name_limit = find_name_limit(graph);
        if (!COLUMN_CREATE(wanted, bits_rows(reading->name_limit)))
            return FAIL_NO_MEMORY(reading->error);
        choose_strings(reading, wanted);
    }
    scan_result result = string_table_scan(table, reading->source, wanted, reading->name_limit);
    COLUMN_RELEASE(wanted, bits_rows(reading->name_limit));
    return check(reading, result);
}

static jitlamp_status read_member(reading *reading)
{
    file_part part = PART_HEADER;
    while (part < PART_OTHER && strcmp(reading->key.items, part_keys[part]) != 0)
        part++;
    bool has_header = reading->is_read[PART_HEADER];
    bool is_passed = part == PART_OTHER || (part != PART_HEADER && !has_header);
    reading->has_passed_part |= is_passed && part != PART_OTHER;
    if (is_passed || (part == PART_HEADER && has_header && reading->has_passed_part) ||
        (part == PART_LOCATIONS && !reading->layout.location.fields))
        return check(reading, scan_value(reading->source, NULL));
    if (reading->is_read[part])
        return REFUSE(reading, "it has \"%s\" twice", part_keys[part]);
    jitlamp_status status = part == PART_HEADER    ? read_header(reading)
                            : part == PART_STRINGS ? read_strings(reading)
                                                   : read_records(reading, part);
    reading->is_read[part] = !status;
    return status;
}

/* Passes a byte order mark, and the opening brace. */
static jitlamp_status read_opening(reading *reading)
{
    source *source = reading->source;
    if (source_peek(source) != SOURCE_END && source->end - source->at >= 3)
        source->at += memcmp(source->at, "\xef\xbb\xbf", 3) ? 0 : 3;
    return scan_accept(source, '{') ? JITLAMP_OK : check(reading, scan_refuse(source, "'{'"));
}

/* Stops after the header if that came too late. */
static jitlamp_status read_object(reading *reading)
{
    source *source = reading->source;
    bool had_header = reading->is_read[PART_HEADER];
    jitlamp_status status = read_opening(reading);
    if (status || scan_accept(source, '}'))
        return status;
    do {
        reading->key.count = 0;
        if ((status = check(reading, string_scan(source, &reading->key))))
            return status;
        if (!scan_accept(source, ':'))
            return check(reading, scan_refuse(source, "':'"));
        reading->is_in_member = true;
        if ((status = read_member(reading)))
            return status;
        reading->is_in_member = false;
        if (!had_header && reading->is_read[PART_HEADER] && reading->has_passed_part)
            return JITLAMP_OK;
    } while (scan_accept(source, ','));
    if (!scan_accept(source, '}'))
        return check(reading, scan_refuse(source, "',' or '}'"));
    if (source_token(source) != SOURCE_END || source_is_cut_short(source) || source->failure.status)
        return check(reading, scan_refuse(source, "the end of the file"));
    return JITLAMP_OK;
}

/* Turns the nodes' numbers of edges into indices, and adds up their sizes. */
static jitlamp_status add_up(reading *reading)
{
    graph *graph = reading->graph;
    uint64_t edges = 0, size = 0;
    for (uint32_t node = 0; node < graph->node_count; node++) {
        edges += graph->first_edge[node + 1];
        graph->first_edge[node + 1] = (uint32_t)edges;
        uint64_t own = wide_get(&graph->sizes, node);
        if (own > LARGEST_HEAP - size)
            return REFUSE(reading,
                          "node %" PRIu32 " has a size of %" PRIu64
                          ", which takes the heap past 2^52 bytes",
                          node, own);
        size += own;
    }
    if (edges != graph->edge_count)
        return REFUSE(reading,
                      "its nodes have %" PRIu64 " edges in all, but edge_count is %" PRIu32, edges,
                      graph->edge_count);
    graph->size = size;
    if (size <= UINT32_MAX)
        COLUMN_RELEASE(graph->sizes.high, graph->node_count);
    return JITLAMP_OK;
}

static jitlamp_status check_whole(reading *reading)
{
    graph *graph = reading->graph;
    for (file_part part = PART_HEADER; part < PART_LOCATIONS; part++)
        if (!reading->is_read[part])
            return FAIL(reading->error, JITLAMP_ERROR_BAD_FILE,
                        "%s is not a heap snapshot: it has no \"%s\"", reading->source->path,
                        part_keys[part]);
    if (!reading->layout.node_count)
        return REFUSE(reading, "it has no nodes, not even a root");
    if (!graph->node_count)
        return FAIL_NO_MEMORY(reading->error);
    if (!reading->name_limit)
        reading->name_limit = find_name_limit(graph);
    if (reading->name_limit > graph->strings.starts.count)
        return reading_fail_name(reading);
    return add_up(reading);
}

/* V8 gathers its roots under one node, and every Julia heap has a task. */
static heap_runtime guess_runtime(const graph *graph)
{
    FOR_EACH_EDGE (edge, graph, graph->root)
        if (!strcmp(node_name(graph, graph->targets[edge]), "(GC roots)"))
            return RUNTIME_V8;
    for (size_t type = 0; type < graph->types.kinds.count; type++)
        if (!strcmp(string_at(&graph->types.names, type), "jl_task_t"))
            return RUNTIME_JULIA;
    return RUNTIME_UNKNOWN;
}

static jitlamp_status interpret(reading *reading, rules *rules)
{
    graph *graph = reading->graph;
    if (!graph->origin.runtime)
        graph->origin.runtime = guess_runtime(graph);
    if (graph->origin.ids == IDS_STABLE && graph->ids.high)
        graph->origin.ids = IDS_ARE_ADDRESSES;
    bool has_memory = v8_name_scripts(graph, reading->script_nodes) && detached_rename(graph) &&
                      v8_mark_rules(rules, graph);
    return has_memory ? JITLAMP_OK : FAIL_NO_MEMORY(reading->error);
}

static jitlamp_status read_file(source *source, graph *graph, rules *rules, jitlamp_error *error)
{
    reading reading = {.source = source,
                       .graph = graph,
                       .error = error,
                       .workers = workers_for(source->options->threads)};
    jitlamp_status status = read_object(&reading);
    if (!status && reading.has_passed_part && reading.is_read[PART_HEADER]) {
        source_rewind(source);
        status = read_object(&reading);
    }
    status = status ? status : check_whole(&reading);
    status = status ? status : interpret(&reading, rules);
    COLUMN_RELEASE(reading.script_nodes, graph->node_count);
    layout_release(&reading.layout);
    free(reading.key.items);
    return status;
}

static bool recognises(const uint8_t *start, size_t size)
{
    (void)start;
    (void)size;
    return true;
}

const format v8_format = {recognises, read_file, v8_find_page};
