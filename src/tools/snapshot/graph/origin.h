/* What a file says of itself and of the process that it came from. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_GRAPH_ORIGIN_H
#define JITLAMP_TOOLS_SNAPSHOT_GRAPH_ORIGIN_H

#include "containers/vector.h"

#include <stdint.h>

typedef enum heap_format {
    FORMAT_V8, /* a .heapsnapshot, whoever wrote it */
    FORMAT_HPROF,
    FORMAT_RUBY
} heap_format;

typedef enum heap_runtime {
    RUNTIME_UNKNOWN,
    RUNTIME_V8,
    RUNTIME_JULIA,
    RUNTIME_OWN_WRITER, /* one that uses <jitlamp/heap.h>, as the Python and Lua adapters do */
    RUNTIME_JAVA,
    RUNTIME_RUBY
} heap_runtime;

/* Whether an id names the same object in two snapshots of one process. */
typedef enum id_stability {
    IDS_STABLE,     /* as far as one file can tell */
    IDS_RENUMBERED, /* the file says so */
    IDS_ARE_ADDRESSES
} id_stability;

typedef struct origin {
    heap_format format;
    heap_runtime runtime;
    id_stability ids;
    uint64_t extra_size;    /* native memory that no node stands for */
    uint64_t resident_size; /* of the process; 0 if the file does not say */
    uint64_t time;          /* in milliseconds since 1970; 0 if the file does not say */
    bool omits_strings;
    text note; /* no items if there is none */
} origin;

#endif
