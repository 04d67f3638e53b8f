/* What this process has in one trace file: a stream, a snap or a companion.
 * Under the output lock. A result that is an int is 0 or an errno. */
#ifndef JITLAMP_RUNTIME_TRACE_FILE_H
#define JITLAMP_RUNTIME_TRACE_FILE_H

#include "format/trace_store.h"
#include "runtime/trace/tracer.h"

typedef struct trace_file {
    trace_store *store;
    bool is_companion;
    /* The rest is about the file with this id, and is forgotten if that has been emptied. */
    uint64_t id;
    uint64_t slot;
    bool is_unfinished;
    /* How far the catalog has been written. */
    const struct catalog_block *catalog_block;
    uint64_t catalog_offset;
    uint64_t catalog_used;
} trace_file;

/* Fills in %p, and adds ".NUMBER" unless that is 0. False if it is too long. */
bool file_expand_path(char path[STORE_PATH_BYTES], const path_pattern *pattern, uint64_t number)
    INTERNAL(file_expand_path);

/* This process. With `appends`, it adds to an earlier trace and does not move it. */
trace_writer file_writer(bool appends) INTERNAL(file_writer);

/* A header with what every block of this process has. It still needs its check. */
trace_header file_new_header(trace_block_kind kind) INTERNAL(file_new_header);

/* The functions that follow need this lock, which store_unlock releases. */
int file_lock(trace_file *file) INTERNAL(file_lock);

/* Counts this process among those that may have events for the file. */
void file_set_unfinished(trace_file *file, bool is_unfinished) INTERNAL(file_set_unfinished);

/* Writes at `*offset`; or, if that is 0, in a new place, which it stores there. */
int file_write_block(trace_file *file, const trace_block *block, uint64_t *offset)
    INTERNAL(file_write_block);

/* Between one and `*count` new blocks of a companion. Their disk space is reserved, so that a store
 * to them cannot fail. NULL if they are not to be had. `file` is NULL for blocks in memory. */
trace_block *file_map_blocks(trace_file *file, size_t *count) INTERNAL(file_map_blocks);
void file_unmap_blocks(trace_block *blocks, size_t count) INTERNAL(file_unmap_blocks);

#endif
