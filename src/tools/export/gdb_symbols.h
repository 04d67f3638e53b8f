/* What one worker finds for .gdb_index: which units gdb must read for a name or an address. */
#ifndef JITLAMP_TOOLS_EXPORT_GDB_SYMBOLS_H
#define JITLAMP_TOOLS_EXPORT_GDB_SYMBOLS_H

#include "tools/export/gdb_names.h"

/* The parts of a word in the index's lists of units. */
#define GDB_UNIT_MASK 0xffffffU
#define GDB_TYPE (1U << 28)
#define GDB_VARIABLE (2U << 28)
#define GDB_FUNCTION (3U << 28)
#define GDB_OTHER_KIND (4U << 28)
#define GDB_STATIC (1U << 31)

/* gdb often stops at the first unit that is listed, so the better ones go first. */
typedef enum gdb_rank {
    RANK_DEFINED,
    RANK_UNPLACED, /* a variable with no location */
    RANK_DECLARED,
    RANK_SCOPE /* listed only if nothing else has the name */
} gdb_rank;

typedef struct gdb_symbol {
    uint64_t key; /* for sorting */
    const char *name;
    uint64_t name_hash;
    uint64_t sameness; /* equal for copies of one thing, of which one is enough; or else 0 */
    uint32_t word;
    uint32_t rank;
} gdb_symbol;

typedef struct gdb_symbols {
    gdb_names names;
    VECTOR(gdb_symbol) found;
    map copies; /* from a sameness to its symbol's index + 1 */
    spans addresses;
    VECTOR(unit_header *) imports; /* of the last unit */
    VECTOR(uint8_t) states;        /* of each node */
    VECTOR(uint64_t) file_hashes;
    map origins;
    const char *main_name; /* if it is stated, and is not "main" */
} gdb_symbols;

/* Lists a unit's names and addresses under the unit `number`. */
void gdb_symbols_collect(gdb_symbols *symbols, const unit *unit, gdb_language language,
                         uint32_t number, jitlamp_error *fault);

/* Fills in `imports` alone. */
void gdb_symbols_find_imports(gdb_symbols *symbols, const unit *unit, jitlamp_error *fault);

void gdb_symbols_release(gdb_symbols *symbols);

#endif
