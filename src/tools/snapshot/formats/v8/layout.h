/* The "snapshot" header of a file: its counts, its types, and where each field is in a record. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_FORMATS_V8_LAYOUT_H
#define JITLAMP_TOOLS_SNAPSHOT_FORMATS_V8_LAYOUT_H

#include "tools/snapshot/graph/graph.h"

#include <jitlamp/base.h>

#define NO_FIELD SIZE_MAX

typedef struct layout {
    struct {
        size_t fields, type, name, id, size, edge_count;
        size_t detachedness; /* or NO_FIELD */
    } node;
    struct {
        size_t fields, type, name, target;
    } edge;
    struct {
        size_t fields; /* 0 if the file has no locations */
        size_t node, line, column;
        size_t script, script_node; /* one of these may be NO_FIELD */
    } location;
    type_list edge_types;
    uint32_t node_count;
    uint32_t edge_count;
    uint32_t root;
} layout;

/* `layout` is all zeros. Call layout_release in any case. This also fills in the graph's `origin`
 * and `types`. */
jitlamp_status layout_parse(layout *layout, graph *graph, const text *header, const char *path,
                            jitlamp_error *error);
void layout_release(layout *layout);

#endif
