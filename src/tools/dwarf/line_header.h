/* The header of a line table: its files, and how to run its program. */
#ifndef JITLAMP_TOOLS_DWARF_LINE_HEADER_H
#define JITLAMP_TOOLS_DWARF_LINE_HEADER_H

#include "tools/dwarf/unit.h"

typedef struct line_file {
    const char *name; /* or NULL */
    uint64_t directory;
} line_file;

typedef VECTOR(line_file) line_files;

typedef struct line_header {
    const contents *section;
    const char *unit_directory;
    line_files directories; /* both are indexed as the table's version counts them */
    line_files files;
    cursor program;
    const uint8_t *operand_counts;
    encoding encoding;
    uint8_t instruction_size;
    uint8_t line_range;
    int8_t line_base;
    uint8_t opcode_base;
} line_header;

/* A unit without a table gives an empty one. Release it whatever the result. */
bool line_header_read(line_header *header, const unit *unit, jitlamp_error *fault);
void line_header_release(line_header *header);

/* The whole path of a file, in `memory`; or NULL if there is no such file. */
const char *line_header_path(const line_header *header, uint64_t file, arena *memory,
                             jitlamp_error *fault);

#endif
