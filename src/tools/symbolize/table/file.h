/* Writing an address table's file: its records as they come, and then their directories. Equal
 * strings, and equal functions, share a record.
 *
 * A failure sticks, and later calls then do nothing of use, so one check at the end is enough. */
#ifndef JITLAMP_TOOLS_SYMBOLIZE_TABLE_FILE_H
#define JITLAMP_TOOLS_SYMBOLIZE_TABLE_FILE_H

#include "tools/dwarf/frames.h"
#include "tools/elf/search.h"
#include "tools/symbolize/table/format.h"
#include "tools/system/output.h"

typedef struct table_file {
    const output *output;
    table_header header;
    text unwritten;
    text directories[RECORD_KINDS];
    map numbers; /* from the hash of a record's contents */
    map strings; /* from a string's address to its number */
    struct recent_function *recent_functions;
    text scratch;
    jitlamp_error fault;
} table_file;

/* Release the file whatever happens. */
void table_file_begin(table_file *file, const output *output, uint64_t fingerprint);
void table_file_release(table_file *file);

/* Notes that memory has run out, unless `is_allocated`, which it returns. */
bool table_file_allocated(table_file *file, bool is_allocated);

/* Each of these returns the record's number, which is 0 for NULL and for an empty list. Strings
 * are remembered by address: a function's names for good, and others until they are forgotten. */
uint32_t table_file_string(table_file *file, const char *string);
uint32_t table_file_function(table_file *file, const detailed_frame *frame);
uint32_t table_file_sources(table_file *file, const tried_path *paths, size_t count);
void table_file_forget_strings(table_file *file);

void table_file_add_chunk(table_file *file, uint64_t start, uint64_t size, chunk_origin origin,
                          const void *steps, size_t count);

jitlamp_status table_file_finish(table_file *file, uint32_t sources, jitlamp_error *error);

#endif
