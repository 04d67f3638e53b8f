/* Source lines as .debug_line: one table a unit, and one sequence a range. */
#ifndef JITLAMP_EMIT_LINES_H
#define JITLAMP_EMIT_LINES_H

#include "runtime/code/function.h"

/* A table's header lists its files, so the program is written aside until they are all known. */
typedef struct line_table_writer {
    buffer program;
    buffer files;
} line_table_writer;

/* Carries one function's lines from each of its ranges into the next. */
typedef struct line_writer {
    line_reader reader;
    bool has_next; /* the reader stands on a row that is not yet written */
    code_line_row current;
} line_writer;

enum {
    SEQUENCE_ADDRESS_AT = 3
};

uint32_t lines_file_index(line_table_writer *table, source_file *file) INTERNAL(lines_file_index);

/* The path that names the unit. */
const char *lines_first_path(const line_table_writer *table) INTERNAL(lines_first_path);

void lines_begin(line_writer *writer, const function_fields *fields) INTERNAL(lines_begin);

/* `offset` is the range's in its function. Writes nothing for a range with no line.
 * `lacks_prologue` keeps a debugger from taking its first row for one. */
void lines_write_range(line_table_writer *table, line_writer *writer, const range_node *range,
                       uint32_t offset, bool lacks_prologue) INTERNAL(lines_write_range);

/* Appends the table to `out` and empties it. Returns where in `out` the program starts. */
size_t lines_finish(line_table_writer *table, buffer *out) INTERNAL(lines_finish);

#endif
