#include "tools/snapshot/formats/v8/reading.h"

#include "base/status.h"
#include "tools/snapshot/formats/partial.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

const char *const part_keys[PART_OTHER] = {"snapshot", "nodes", "edges", "strings", "locations"};

static error_text describe_offset(const reading *reading, uint64_t offset)
{
    error_text where = partial_offset(reading->source, offset);
    if (reading->is_in_member)
        ERROR_APPEND(where, ", in %s", status_quote(reading->key.items, reading->key.count).text);
    return where;
}

/* Names come last in a file, so sizes by type are all that a cut leaves. */
static jitlamp_status fail_cut(reading *reading)
{
    const source *source = reading->source;
    const graph *graph = reading->graph;
    error_text where = describe_offset(reading, source->end_offset);
    uint64_t count =
        reading->nodes_read < graph->node_count ? reading->nodes_read : graph->node_count;
    if (!source->end_offset && !source_is_cut_short(source))
        return FAIL(reading->error, JITLAMP_ERROR_BAD_FILE, "%s is empty", source->path);
    if (!reading->is_read[PART_HEADER])
        return FAIL(reading->error, JITLAMP_ERROR_BAD_FILE,
                    "%s is cut short %s: it lacks a whole header, so nothing could be read",
                    source->path, where.text);
    return FAIL(reading->error, JITLAMP_ERROR_BAD_FILE,
                "%s is cut short %s. Read %" PRIu64 " of %" PRIu32 " nodes, %" PRIu64 " of %" PRIu32
                " edges and %zu strings%s",
                source->path, where.text, reading->nodes_read, reading->layout.node_count,
                reading->edges_read, reading->layout.edge_count, graph->strings.starts.count,
                partial_sizes(graph, count, ". Those nodes take").text);
}

jitlamp_status reading_fail_scan(reading *reading, scan_result result)
{
    const source *source = reading->source;
    if (source->failure.status)
        return source_fail(source, reading->error);
    if (result.outcome == SCAN_NO_MEMORY)
        return FAIL_NO_MEMORY(reading->error);
    if (result.outcome == SCAN_CUT_SHORT)
        return fail_cut(reading);
    char found = (char)result.found;
    return FAIL(reading->error, JITLAMP_ERROR_BAD_FILE, "%s is %s %s: expected %s, and found %s",
                source->path, reading->key.items ? "damaged" : "not a heap snapshot,",
                describe_offset(reading, result.offset).text, result.expected,
                status_quote(&found, 1).text);
}

jitlamp_status reading_fail_record(reading *reading, file_part part, const records *records)
{
    const layout *layout = &reading->layout;
    bool is_node = part == PART_NODES, is_edge = part == PART_EDGES;
    size_t fields = is_node   ? layout->node.fields
                    : is_edge ? layout->edge.fields
                              : layout->location.fields;
    uint64_t value = records->fault_value;
    error_text fault = {""};
    if (records->fault == RECORD_BAD_TYPE)
        ERROR_APPEND(fault, "has type %" PRIu64 ", and snapshot.meta lists %zu", value,
                     (is_node ? &reading->graph->types : &layout->edge_types)->kinds.count);
    else if (records->fault == RECORD_BAD_NAME)
        ERROR_APPEND(fault, "is named by string %" PRIu64 ", which is out of range", value);
    else if (records->fault == RECORD_BAD_EDGE_COUNT)
        ERROR_APPEND(fault, "has %" PRIu64 " edges, and edge_count is %" PRIu32, value,
                     layout->edge_count);
    else if (value / layout->node.fields >= layout->node_count)
        ERROR_APPEND(fault,
                     "points to %" PRIu64 ", which is out of range: %" PRIu32
                     " nodes of %zu fields end at %" PRIu64,
                     value, layout->node_count, layout->node.fields,
                     (uint64_t)layout->node_count * layout->node.fields);
    else
        ERROR_APPEND(fault, "points to %" PRIu64 ", which is inside a node: each has %zu fields",
                     value, layout->node.fields);
    return FAIL(reading->error, JITLAMP_ERROR_BAD_FILE, "%s: %s %" PRIu64 " %s",
                reading->source->path, is_node ? "node" : (is_edge ? "edge" : "location"),
                records->fault_position / fields, fault.text);
}

jitlamp_status reading_fail_name(reading *reading)
{
    const graph *graph = reading->graph;
    size_t count = graph->strings.starts.count;
    uint32_t node = 0, edge = 0;
    while (node < graph->node_count && graph->node_names.low[node] < count)
        node++;
    bool is_node = node < graph->node_count;
    while (!is_node && (edge_has_index(graph, edge) || graph->edge_names.low[edge] < count))
        edge++;
    return FAIL(reading->error, JITLAMP_ERROR_BAD_FILE,
                "%s: %s %" PRIu32 " is named by string %" PRIu32
                ", which is out of range: there are %zu",
                reading->source->path, is_node ? "node" : "edge", is_node ? node : edge,
                is_node ? graph->node_names.low[node] : graph->edge_names.low[edge], count);
}
