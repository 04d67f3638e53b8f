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
} line_table;

/* After a fault, the rows before it can be found. Release the table whatever the result. */
bool line_table_build(line_table *table, const unit *unit, jitlamp_error *fault);
void line_table_release(line_table *table);

bool line_table_find(const line_table *table, uint64_t address, line_row *row);

#endif
