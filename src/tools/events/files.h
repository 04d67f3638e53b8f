/* Trace files, opened together: their sites, and where each ring's blocks lie. Events are not read
 * here, so the memory is 40 bytes for each block of 8 KiB. */
#ifndef JITLAMP_TOOLS_EVENTS_FILES_H
#define JITLAMP_TOOLS_EVENTS_FILES_H

#include "containers/map.h"
#include "containers/vector.h"
#include "format/trace_text.h"
#include "tools/system/arena.h"

typedef enum trace_fault {
    FAULT_DAMAGE,      /* counts damaged regions */
    FAULT_LOST,        /* counts events that the host could not write */
    FAULT_MISSING,     /* counts events in gaps */
    FAULT_UNBALANCED,  /* counts exits with no entry, and entries whose exits were passed over */
    FAULT_OPEN,        /* counts spans that had not ended when the trace did */
    FAULT_NOTE,        /* counts the host's own warnings */
    FAULT_OVERWRITTEN, /* counts events before a ring's oldest, which is no fault of the trace */
    FAULT_CUT_OFF, /* counts spans that were open when a run from outside ended: no fault either */
    FAULT_KINDS
} trace_fault;

/* Processes that have the same site share one. */
typedef struct trace_site {
    jitlamp_site_info info;
    trace_signature signature;
    uint32_t index;
    bool is_stand_in;
} trace_site;

typedef struct trace_process {
    uint64_t epoch_ticks;
    uint64_t epoch_time;
    uint64_t rate;
    uint64_t start; /* its epoch, in nanoseconds from the trace's */
} trace_process;

typedef struct block_position {
    uint64_t sequence;
    uint64_t offset;
    uint32_t process;
    uint32_t ring;
    uint32_t file;
    uint32_t used;
    uint32_t check; /* of its header, since a running host may use the place again */
} block_position;

typedef struct trace_files {
    /* The caller sets these two, and zeroes the rest. */
    void (*report)(void *context, trace_fault fault, const char *message);
    void *context;

    uint64_t faults[FAULT_KINDS];
    uint64_t epoch_time;
    VECTOR(const char *) paths; /* those that were given, and their companions */
    bool is_excerpt;
    uint32_t open_file;
    int descriptor; /* of that file, plus one */
    VECTOR(trace_process) processes;
    VECTOR(trace_site *) sites;
    VECTOR(block_position) blocks; /* by process, ring and sequence, with no repeats */
    map companions;                /* the ids of those whose blocks have been read */
    map carried_over; /* from a stream's id to the processes that went on in a later file */
    map process_numbers;
    map sites_by_id;
    map sites_by_content;
    arena arena;
    trace_namer *namer; /* for the events; may be NULL */
} trace_files;

/* Close it after a failure too. */
jitlamp_status trace_files_open(trace_files *files, char *const *paths, size_t count,
                                jitlamp_error *error);
jitlamp_status trace_files_open_descriptor(trace_files *files, int descriptor,
                                           jitlamp_error *error);
void trace_files_close(trace_files *files);

/* A `report` that does nothing. */
void trace_ignore_fault(void *context, trace_fault fault, const char *message);

/* The index after the last block of the ring that has the block at `first`. */
size_t trace_files_ring_end(const trace_files *files, size_t first);

void trace_files_report(trace_files *files, trace_fault fault, uint64_t count, const char *format,
                        ...) __attribute__((format(printf, 4, 5)));

/* A stand-in if the catalog lacks it. NULL when memory has run out. */
const trace_site *trace_files_site(trace_files *files, uint32_t process, uint32_t id);

typedef struct block_reader {
    trace_block block; /* first */
    block_position position;
    size_t at;
    size_t end;
    bool is_cut;
    bool has_skipped; /* over damage; the caller clears it */
} block_reader;

/* False if the block can no longer be read. */
bool block_load(trace_files *files, block_reader *reader, block_position position);

/* The next whole record, or NULL. */
const uint64_t *block_next(trace_files *files, block_reader *reader);

#endif
