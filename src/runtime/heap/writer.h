/* The state of one snapshot, and the passes that it makes over the host's heap.
 *
 * The file needs its counts first, then all nodes, all edges and all strings. Keeping any of them
 * for later would cost more than the heap itself, so the host is asked again for each part. */
#ifndef JITLAMP_HEAP_WRITER_H
#define JITLAMP_HEAP_WRITER_H

#include "runtime/heap/census.h"
#include "runtime/heap/names.h"
#include "runtime/heap/output.h"
#include "runtime/heap/scripts.h"

#include <jitlamp/heap.h>

typedef jitlamp_heap_writer writer;

/* Indices in the lists of the file's `meta`. */
typedef enum node_type {
    NODE_HIDDEN = 0,
    NODE_STRING = 2,
    NODE_OBJECT,
    NODE_CODE,
    NODE_CLOSURE,
    NODE_NATIVE = 8,
    NODE_SYNTHETIC
} node_type;

typedef enum edge_type {
    EDGE_CONTEXT = 0,
    EDGE_ELEMENT,
    EDGE_PROPERTY,
    EDGE_INTERNAL,
    EDGE_HIDDEN,
    EDGE_WEAK = 6
} edge_type;

/* A node's ordinal is its position in the file. The host's roots hang from a node of their own,
 * since DevTools hides the names of the first node's edges and fails if two have one target. */
enum {
    ORDINAL_OF_ROOTS = 1,
    ORDINAL_OF_OBJECTS = 2
};

/* DevTools keeps sizes in 32 bits. A larger object holds the rest in parts, which are nodes. */
#define PART_BYTES ((uint64_t)1 << 31)

/* The names that every file has. */
enum {
    NAME_EMPTY,
    NAME_ROOTS,
    NAME_OMITTED,
    NAME_PART,
    NAME_STRING,
    NAME_KEY,
    NAME_VALUE
};

/* What a pass does with each of the host's reports. The rest it leaves NULL. */
typedef struct pass {
    void (*name)(writer *writer, const char *name);
    void (*text)(writer *writer, const char *bytes, size_t length);
    void (*field)(writer *writer, edge_type type, const char *name, const void *target);
    void (*key)(writer *writer, edge_type type, const char *bytes, size_t length,
                const void *target);
    /* An edge with an index, or with the number of a name that every file has. */
    void (*numbered)(writer *writer, edge_type type, uint32_t number, const void *target);
    void (*weak_entry)(writer *writer, const void *key, const void *value);
    void (*location)(writer *writer, const char *file, uint32_t line);
    void (*finish)(writer *writer); /* once the object has been described */
} pass;

/* The object that is being described. */
typedef struct subject {
    const void *object; /* NULL for the roots */
    uint32_t ordinal;
    uint32_t descriptions;
    uint64_t edge_count; /* that the host has reported */
    uint64_t key_count;
    bool has_location;
    uint32_t script; /* the number of its source file, in the pass that writes edges */
    /* From its description. */
    node_type type;
    uint32_t id; /* the host's, or 0 */
    uint32_t size;
    uint32_t part_count;
    uint64_t name; /* an index among the file's strings, in the pass that writes nodes */
} subject;

/* What a pass over all objects has met. Every such pass must agree with the first. */
typedef struct tally {
    uint64_t edges;
    uint64_t parts;
    uint64_t texts;
    uint64_t weak_entries;
    uint64_t locations;
    uint64_t without_id;
    uint64_t holders;  /* the objects that have edges */
    uint64_t checksum; /* of which object has how many edges */
} tally;

struct jitlamp_heap_writer {
    pass pass; /* emptied by a failure */
    subject subject;
    uint64_t visit; /* counts calls of the host */
    uint64_t steps_done;
    uint64_t next_report;
    uint64_t time; /* as in heap_file_header */
    bool omits_strings;
    jitlamp_status status;
    tally tally;
    output_buffer output;
    buffer slot_marks;
    jitlamp_heap_options options;
    jitlamp_error *error;
    int sink_failure;    /* an errno value */
    uint64_t step_count; /* 0 until the survey is done */

    /* Of edges that wait for their batch. */
    const void *targets[CENSUS_BATCH];
    size_t target_count;

    tally surveyed;
    size_t kept_key_bytes;
    buffer weak_maps; /* their addresses */
    struct weak_entries *weak_entries;
    struct document *document;
    blocks memory;
    census census;
    name_table names;
    scripts scripts;
};

/* Ends the snapshot, unless it has ended already. Only the first cause is kept. */
#define WRITER_FAIL(writer, status, ...)                                                           \
    (writer_stop(writer, status) ? status_describe((writer)->error, status, __VA_ARGS__) : (void)0)
bool writer_stop(writer *writer, jitlamp_status status) INTERNAL(writer_stop);
void writer_fail_memory(writer *writer) INTERNAL(writer_fail_memory);
void writer_fail_changed(writer *writer) INTERNAL(writer_fail_changed);

/* Zeroed memory for the rest of the snapshot. NULL after any failure. */
void *writer_take(writer *writer, size_t bytes) INTERNAL(writer_take);
ranked *writer_take_ordinal_set(writer *writer) INTERNAL(writer_take_ordinal_set);

void writer_begin_pass(writer *writer, const pass *pass) INTERNAL(writer_begin_pass);

/* Has the host describe an object, or for NULL the roots, to the current pass. */
void writer_visit(writer *writer, const void *object, uint32_t ordinal) INTERNAL(writer_visit);

/* A whole pass in the file's order, over the ordinals in `only`, or over all if that is NULL. */
void writer_run(writer *writer, const pass *pass, const ranked *only) INTERNAL(writer_run);

/* Each of these ends the snapshot if it fails. Afterwards, bytes are dropped. */
void writer_begin_output(writer *writer) INTERNAL(writer_begin_output);
void writer_flush_output(writer *writer) INTERNAL(writer_flush_output);
void writer_end_output(writer *writer) INTERNAL(writer_end_output);

void writer_report_progress(writer *writer) INTERNAL(writer_report_progress);
void writer_report_end(writer *writer) INTERNAL(writer_report_end);

/* A step is an object or a reference, so that a huge object shows progress too. */
static inline void writer_step(writer *writer, size_t count)
{
    writer->steps_done += count;
    if (__builtin_expect(writer->steps_done >= writer->next_report, 0))
        writer_report_progress(writer);
}

/* Takes a record that was stored from `output.next` up to `end`. */
static inline void writer_put(writer *writer, char *end)
{
    writer->output.next = end;
    if (__builtin_expect(end >= writer->output.full, 0))
        writer_flush_output(writer);
}

static inline uint32_t writer_end_of_objects(const writer *writer)
{
    return ORDINAL_OF_OBJECTS + writer->census.count;
}

/* The nodes of the parts follow those of the objects, and the scripts come last. */
static inline uint32_t writer_first_script(const writer *writer)
{
    return writer_end_of_objects(writer) + (uint32_t)writer->surveyed.parts;
}

static inline bool writer_has_stable_ids(const writer *writer)
{
    return !writer->surveyed.without_id;
}

/* A node's id when the host gives none. */
static inline uint32_t id_of_ordinal(uint32_t ordinal)
{
    return 2 * ordinal + 1;
}

/* For use after the survey. An object that it did not find ends the snapshot, and gives 0. */
static inline uint32_t writer_ordinal_of(writer *writer, const void *object)
{
    uint32_t number;
    if (census_number(&writer->census, &object, 1, &number))
        return ORDINAL_OF_OBJECTS + number;
    writer_fail_changed(writer);
    return 0;
}

/* A record's keys recur, so they are worth keeping. A large table's are written as they come. */
static inline bool writer_may_keep_key(const writer *writer, size_t length)
{
    return writer->subject.key_count <= 256 && length <= 64;
}

#endif
