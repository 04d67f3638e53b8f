/* Reading an address table. It is searched where it lies, and a record is checked when it is first
 * read. Thread-safe. */
#ifndef JITLAMP_TOOLS_SYMBOLIZE_TABLE_TABLE_H
#define JITLAMP_TOOLS_SYMBOLIZE_TABLE_TABLE_H

#include "tools/dwarf/frames.h"
#include "tools/symbolize/table/format.h"
#include "tools/system/input.h"

#include <stdatomic.h>

typedef struct address_table {
    input input;
    table_header header;
    atomic_bool *is_checked[RECORD_KINDS]; /* for each numbered record */
} address_table;

typedef enum table_result {
    TABLE_OK,
    TABLE_LEFT_TO_DWARF,
    TABLE_BAD, /* it is damaged, or a file that it rests on has changed */
    TABLE_NO_MEMORY
} table_result;

/* Takes the input. Close the table whatever the result; all zeros is a closed one. */
table_result table_open(address_table *table, input input);
void table_close(address_table *table);

typedef VECTOR(stored_node) stored_nodes;

/* Replaces `frames`, whose strings then last until the table is closed. `scratch` is working
 * memory, for the caller to free. */
table_result table_find(const address_table *table, uint64_t address, stored_nodes *scratch,
                        frames *frames);

/* Checks every record, and every file that one rests on. */
bool table_is_whole(const address_table *table);

#endif
