/* A core lacks the rings that were mapped from a file. By now their blocks may have been merged
 * into the trace, and a restart may have moved that to PATH.1, so they are found by whose they are
 * and not by where they were. */
#ifndef JITLAMP_TOOLS_TRACER_RING_FILE_H
#define JITLAMP_TOOLS_TRACER_RING_FILE_H

#include "format/trace_store.h"
#include "tools/events/files.h"

/* All zeros is a closed one. */
typedef struct ring_file {
    char path[STORE_PATH_BYTES]; /* of the trace */
    char numbered[STORE_PATH_BYTES + 16];
    bool is_readable;
    uint64_t process;
    trace_files files;
    block_reader reader;
} ring_file;

/* `path` is a trace or its companion. It does nothing if the file is open for that process. */
void ring_file_open(ring_file *file, const char *path, uint64_t process);
void ring_file_close(ring_file *file);

/* The blocks of one of the process's rings. */
const block_position *ring_file_blocks(const ring_file *file, uint32_t ring, size_t *count);

#endif
