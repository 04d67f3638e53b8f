/* Reading a .heapsnapshot, a Java .hprof or a dump from Ruby's ObjectSpace.dump_all: its objects,
 * who retains them, and its classes. For a .heapsnapshot the figures are those of Chrome DevTools;
 * for the others, see docs/heap-formats.md. Link with `pkg-config --libs jitlamp-tools`.
 *
 * An open snapshot never changes, so any number of threads may read it. It owns the strings that
 * it gives out. They are the file's own bytes, so escape them for display. */
#ifndef JITLAMP_SNAPSHOT_H
#define JITLAMP_SNAPSHOT_H

#include <jitlamp/base.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct jitlamp_snapshot jitlamp_snapshot;

/* A distance counts references from the program's own roots. For an object that only the runtime's
 * roots reach, it counts on from JITLAMP_DISTANCE_SYSTEM. */
enum {
    JITLAMP_DISTANCE_NONE = -5, /* no strong path leads there */
    JITLAMP_DISTANCE_SYSTEM = 100000000
};

enum {
    /* Keep the totals and the classes, and no node, in much less memory. */
    JITLAMP_SNAPSHOT_SUMMARY_ONLY = 1 << 0
};

typedef struct jitlamp_snapshot_options {
    size_t size; /* sizeof(jitlamp_snapshot_options) */
    uint64_t flags;
    /* Told how many of the file's bytes are read, from any thread but never two at once. Unless
     * the file is a pipe, it is called last with done == total. May be NULL. */
    void (*progress)(void *context, uint64_t done, uint64_t total);
    void *context;
    uint32_t threads; /* 0 for every CPU. The result is the same for any number. */
} jitlamp_snapshot_options;

/* Set the size of each of these four structs before it is filled in. */
typedef struct jitlamp_snapshot_totals {
    size_t size;
    uint64_t node_count;
    uint64_t edge_count;
    uint64_t class_count;
    uint64_t total_size;
    uint64_t root; /* a node */
} jitlamp_snapshot_totals;

/* Nodes of size zero are left out. */
typedef struct jitlamp_snapshot_class {
    size_t size;
    const char *name; /* constructors from different source locations may share one */
    uint64_t count;
    uint64_t shallow_size;
    uint64_t retained_size; /* an instance that another instance retains counts once */
    int64_t distance;       /* the least among the instances */
} jitlamp_snapshot_class;

typedef struct jitlamp_snapshot_node {
    size_t size;
    const char *name;
    const char *class_name;
    uint64_t id;            /* for Java and Ruby, its address */
    uint64_t shallow_size;  /* for V8, with the internal arrays that it alone owns */
    uint64_t retained_size; /* what would be freed with it */
    uint64_t dominator;     /* the nearest node on every path to this one; the root for the root */
    uint64_t edge_count;
    int64_t distance;
} jitlamp_snapshot_node;

typedef struct jitlamp_snapshot_edge {
    size_t size;
    const char *name; /* NULL if it has an index instead */
    uint64_t index;   /* UINT32_MAX if the file does not give it */
    uint64_t target;  /* a node */
    bool is_weak;
} jitlamp_snapshot_edge;

/* Reads and analyses a file or a pipe: plain, or compressed with gzip, zstd, xz, lz4 or bzip2. An
 * .hprof that is not a plain file is copied to one in TMPDIR, which has no name. `options` may be
 * NULL. For a file that is cut short or damaged, JITLAMP_ERROR_BAD_FILE says where. Thread-safe;
 * not signal-safe. */
JITLAMP_API jitlamp_status jitlamp_snapshot_open(const char *path,
                                                 const jitlamp_snapshot_options *options,
                                                 jitlamp_snapshot **snapshot, jitlamp_error *error);

/* Each of these takes constant time, allocates nothing and is signal-safe. It returns false if
 * there is no such item, or if the struct's size is not set. Classes are in falling order of
 * retained size. Nodes, and a node's edges, are in the file's order. All count from 0. */
JITLAMP_API bool jitlamp_snapshot_get_totals(const jitlamp_snapshot *snapshot,
                                             jitlamp_snapshot_totals *totals);
JITLAMP_API bool jitlamp_snapshot_get_class(const jitlamp_snapshot *snapshot, uint64_t index,
                                            jitlamp_snapshot_class *row);
JITLAMP_API bool jitlamp_snapshot_get_node(const jitlamp_snapshot *snapshot, uint64_t index,
                                           jitlamp_snapshot_node *node);
JITLAMP_API bool jitlamp_snapshot_get_edge(const jitlamp_snapshot *snapshot, uint64_t node,
                                           uint64_t index, jitlamp_snapshot_edge *edge);

/* Takes NULL. No other thread may be using the snapshot. */
JITLAMP_API void jitlamp_snapshot_close(jitlamp_snapshot *snapshot);

#ifdef __cplusplus
}
#endif

#endif
