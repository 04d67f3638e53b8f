/* A trace file that is being written, perhaps by several processes. They share its first block
 * through a mapping, and take room from it by an atomic add.
 * Under the output lock. A result that is an int is 0 or an errno. */
#ifndef JITLAMP_RUNTIME_TRACE_FILE_H
#define JITLAMP_RUNTIME_TRACE_FILE_H

#include "format/trace_file.h"
#include "runtime/trace/tracer.h"

#include <sys/types.h>

/* All zeros is a closed one. */
typedef struct trace_file {
    trace_header *header;
    int descriptor;
    dev_t device;
    ino_t inode;
    bool is_unfinished;
    /* How far the catalog has been written. */
    const struct catalog_block *catalog_block;
    uint64_t catalog_offset;
    uint64_t catalog_used;
} trace_file;

enum {
    FILE_IS_FOREIGN = -1, /* as an errno: it is not a trace of this version */
    FILE_PATH_BYTES = PATH_MAX + 32
};

/* Fills in %p, and adds ".NUMBER" unless that is 0. False if it is too long. */
bool file_expand_path(char path[FILE_PATH_BYTES], const path_pattern *pattern, uint64_t number)
    INTERNAL(file_expand_path);

/* `may_replace` empties a file that no process is using. */
int file_open(trace_file *file, const char *path, bool may_replace) INTERNAL(file_open);

/* Ask before each use: a daemon closes every descriptor, and its own files take their numbers;
 * and logrotate empties a file, which leaves nothing behind the mapped header. */
bool file_is_open(const trace_file *file) INTERNAL(file_is_open);
void file_close(trace_file *file) INTERNAL(file_close);
jitlamp_status file_describe_failure(int failure, const char *path, jitlamp_error *error)
    INTERNAL(file_describe_failure);

/* Counts this process among those that may have events for the file. */
void file_set_unfinished(trace_file *file, bool is_unfinished) INTERNAL(file_set_unfinished);

/* Moves PATH.1 to PATH.2 and so on, and then this file to PATH.1, unless another process has. */
void file_retire(const trace_file *file, const path_pattern *pattern, uint32_t kept)
    INTERNAL(file_retire);

/* Writes at `*offset`; or, if that is 0, at the end, which it stores there. */
int file_write_block(trace_file *file, const trace_block *block, uint64_t *offset)
    INTERNAL(file_write_block);

/* New blocks whose disk space is reserved, so that a store to them cannot fail. NULL if it is not
 * to be had. `file` is NULL for blocks in memory. */
trace_block *file_map_blocks(trace_file *file, size_t count) INTERNAL(file_map_blocks);
void file_unmap_blocks(trace_block *blocks, size_t count) INTERNAL(file_unmap_blocks);

/* A header with what every block of this process has. It still needs its check. */
trace_header file_new_header(trace_block_kind kind) INTERNAL(file_new_header);

static inline uint64_t block_record_count(const trace_block *block)
{
    uint64_t count = 0;
    for (size_t at = 0; at < (uint16_t)block->header.used; count++)
        at += TRACE_HEAD_WORDS(block->words[at]) ? TRACE_HEAD_WORDS(block->words[at]) : 1;
    return count;
}

#endif
