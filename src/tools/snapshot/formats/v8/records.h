/* From the numbers of "nodes", "edges" and "locations" to the graph's columns. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_FORMATS_V8_RECORDS_H
#define JITLAMP_TOOLS_SNAPSHOT_FORMATS_V8_RECORDS_H

#include "tools/snapshot/formats/v8/layout.h"
#include "tools/snapshot/formats/v8/numbers.h"

#include <pthread.h>
#include <stdatomic.h>

typedef enum record_fault {
    RECORD_SOUND,
    RECORD_BAD_TYPE,
    RECORD_BAD_NAME,
    RECORD_BAD_NODE,
    RECORD_BAD_EDGE_COUNT
} record_fault;

/* The context of one array's sink. Records past `room` are dropped: the caller names the count. */
typedef struct records {
    graph *graph;
    const layout *layout;
    uint32_t *script_nodes; /* for the locations, if the layout has them */
    uint64_t room;
    atomic_bool has_wide_ids;

    /* The first field that is out of range. */
    pthread_mutex_t lock;
    record_fault fault;
    uint64_t fault_position; /* in the array */
    uint64_t fault_value;
} records;

/* This leaves each node's number of edges in the next row of `first_edge`. */
numbers_sink records_store_nodes;
numbers_sink records_store_edges;
numbers_sink records_store_locations;

#endif
