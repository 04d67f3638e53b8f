/* Encoding the answers for ranges of addresses as chunks. A chunk is a few dozen steps, each of
 * which says how the answer differs from the one before, so a lookup decodes little.
 *
 * Optimized code enters and leaves the same inlined calls again and again. So a chunk states each
 * call once, as a node of a tree, and a step then needs only its innermost node and line. */
#ifndef JITLAMP_TOOLS_SYMBOLIZE_TABLE_CHUNKS_H
#define JITLAMP_TOOLS_SYMBOLIZE_TABLE_CHUNKS_H

#include "tools/symbolize/table/file.h"

typedef struct pending_chunk {
    uint64_t start;
    uint64_t end;
    size_t first_byte;
} pending_chunk;

typedef struct tree_node {
    stored_node stored;
    uint32_t last_child;
    uint32_t sibling;
} tree_node;

/* A frame of the last step, and its node. */
typedef struct open_frame {
    detailed_frame frame;
    uint32_t node;
} open_frame;

/* Begin with all zeros but for the file, which notes any failure. */
typedef struct chunk_writer {
    table_file *file;
    VECTOR(pending_chunk) pending;
    VECTOR(uint8_t) bytes;
    /* Of the last pending chunk: */
    VECTOR(tree_node) nodes; /* node 0 is the parent of the outermost ones */
    VECTOR(open_frame) open;
    uint64_t last_step;
    size_t step_count;
} chunk_writer;

/* Gives the addresses from `start` up to `end` their frames, whose strings must last until
 * chunks_commit. Ranges that follow each other should come in order. */
void chunks_add(chunk_writer *writer, uint64_t start, uint64_t end, const frames *frames);

/* Stores what was added since the last call. */
void chunks_commit(chunk_writer *writer, chunk_origin origin);

void chunks_release(chunk_writer *writer);

#endif
