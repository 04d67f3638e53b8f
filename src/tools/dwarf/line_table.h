/* From an address to its row of a line table. No row is stored: one run of the program keeps the
 * machine's state every few rows, and a lookup runs on from the nearest. */
#ifndef JITLAMP_TOOLS_DWARF_LINE_TABLE_H
#define JITLAMP_TOOLS_DWARF_LINE_TABLE_H

#include "tools/dwarf/line_header.h"

typedef struct line_row {
    uint64_t address;
    uint32_t file;
    uint32_t line;
    uint32_t column;
    uint32_t discriminator;
} line_row;

typedef struct line_checkpoint {
    line_row row;
    const uint8_t *next; /* the opcode after the row */
} line_checkpoint;

typedef struct line_table {
    line_header header;
    VECTOR(line_checkpoint) checkpoints;
    spans stretches; /* to a checkpoint; where code was folded, the earliest */
    /* The last row found, and the checkpoint + 1 that it was found from. */
    line_checkpoint recent;
    uint32_t recent_from;
} line_table;

/* The code that a unit really has at address 0, where the sequences of dropped code start too. */
typedef struct code_at_zero {
    uint64_t size; /* of its first function, at least; 0 if there is no such code */
    uint32_t line; /* where that is declared */
} code_at_zero;

/* After a fault, the rows before it can be found. Release the table whatever the result. */
bool line_table_build(line_table *table, const unit *unit, code_at_zero zero, jitlamp_error *fault);
void line_table_release(line_table *table);

/* Lowers `until` to the next address that may have another row. Not thread-safe. */
bool line_table_find(line_table *table, uint64_t address, line_row *row, uint64_t *until);

/* That row is the last of those with its address. This gives the first `room`, and their count. */
size_t line_table_find_all(const line_table *table, uint64_t address, line_row *rows, size_t room);

#endif
