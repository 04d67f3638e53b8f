/* Reads the jump tables that lie in a function, and follows the code that they lead to. */
#ifndef JITLAMP_DERIVE_JUMP_TABLES_H
#define JITLAMP_DERIVE_JUMP_TABLES_H

#include "containers/map.h"
#include "derive/dispatch_search.h"

/* The marks that no byte of a table has, after its first entry. */
enum {
    BYTE_IS_JUMPED_TO = BLOCK_IS_TARGET | BLOCK_IS_ENTRY,
    BYTE_ENDS_TABLE = BYTE_IS_JUMPED_TO | BYTE_IS_REFERENCED | BYTE_IS_READ
};

typedef struct found_table {
    table_layout layout;
    uint32_t jump;  /* the index of the first op that uses it */
    uint32_t count; /* of the entries that are read */
    bool has_outside_target;
} found_table;

/* All zeros to begin. */
typedef struct jump_tables {
    VECTOR(found_table) found;
    VECTOR(uint32_t) open;       /* the indices of those that may have more entries */
    VECTOR(uint32_t) unresolved; /* the jumps to a computed address for which none was found */
    map by_start;                /* to an index + 1 */
    size_t jumps_done;           /* of the finder's unlisted_jumps */
    uint64_t entries_read;
    uint64_t search_steps;
} jump_tables;

/* Follows all that is pending, and the tables of the jumps in that, until nothing is left. */
void jump_tables_follow(jump_tables *tables, finder *finder);

/* Puts the tables in the graph, each with how far it can be trusted. The ops must still be in the
 * order found. False when memory has run out. */
bool jump_tables_finish(const jump_tables *tables, finder *finder);

/* Leaves all zeros. */
void jump_tables_release(jump_tables *tables);

static inline uint32_t found_table_end(const found_table *table)
{
    return table->layout.start + table->count * table->layout.entry_size;
}

/* Those of BYTE_ENDS_TABLE that count for this table. */
unsigned found_table_end_marks(const found_table *table);

#endif
