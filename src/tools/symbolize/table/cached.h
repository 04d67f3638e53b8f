/* A program's address table in the cache. The table is named after the program's real path, and is
 * used only while the files that the program's search finds are those that it was made from. */
#ifndef JITLAMP_TOOLS_SYMBOLIZE_TABLE_CACHED_H
#define JITLAMP_TOOLS_SYMBOLIZE_TABLE_CACHED_H

#include "tools/dwarf/program.h"
#include "tools/symbolize/table/table.h"

typedef enum cached_state {
    CACHED_ABSENT,
    CACHED_USABLE,
    CACHED_BAD /* stale or damaged */
} cached_state;

/* All zeros is an absent one. */
typedef struct cached_table {
    char *path; /* NULL if the program can have no table */
    address_table table;
    _Atomic(cached_state) state;
} cached_table;

/* Fails only when memory has run out. Close the table whatever the result. */
jitlamp_status cached_table_open(cached_table *cached, const program *program,
                                 jitlamp_error *error);
void cached_table_close(cached_table *cached);

/* table_find, for a table that is not absent. Once one part is bad, no other is trusted. */
table_result cached_table_find(cached_table *cached, uint64_t address, stored_nodes *scratch,
                               frames *frames);

#endif
