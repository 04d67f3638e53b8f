/* The catalog's records in memory. One thread may append to them while another writes them out. */
#ifndef JITLAMP_RUNTIME_TRACE_CATALOG_BLOCKS_H
#define JITLAMP_RUNTIME_TRACE_CATALOG_BLOCKS_H

#include "format/trace_landmark.h"
#include "runtime/trace/file.h"

/* Under the control lock. `traits` may be NULL. The first is false when memory has run out. */
bool catalog_blocks_append(uint32_t id, trace_record_type type, const uint64_t *traits,
                           const char *text, size_t size) INTERNAL(catalog_blocks_append);
const catalog_block *catalog_blocks_first(void) INTERNAL(catalog_blocks_first);
void catalog_blocks_release(void) INTERNAL(catalog_blocks_release);

/* Writes what the file lacks. Under the output lock. Returns 0 or an errno. */
int catalog_blocks_write(trace_file *file) INTERNAL(catalog_blocks_write);

/* The same, through another function that works as file_write_block does. */
typedef int block_writer(trace_file *file, const trace_block *block, uint64_t *offset);
int catalog_blocks_write_by(block_writer *write_block, trace_file *file)
    INTERNAL(catalog_blocks_write_by);

#endif
