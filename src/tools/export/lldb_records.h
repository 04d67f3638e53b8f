/* An entry of an index for lldb: its name, its table, and the rules by which it was taken. */
#ifndef JITLAMP_TOOLS_EXPORT_LLDB_RECORDS_H
#define JITLAMP_TOOLS_EXPORT_LLDB_RECORDS_H

#include <stddef.h>
#include <stdint.h>

/* Which entries are taken, and under which names. */
typedef enum lldb_rules {
    LLDB_RULES_19,      /* those of the scan that lldb 19 makes when it has no index */
    LLDB_RULES_20,      /* the same of lldb 20 and 21 */
    LLDB_RULES_STANDARD /* lldb 19's, and the few more that DWARF 5 asks of .debug_names */
} lldb_rules;

/* The tables of lldb's own index, by the numbers that they have in its cache. */
typedef enum lldb_table {
    LLDB_TABLE_NONE,
    LLDB_TABLE_BASE_NAMES,
    LLDB_TABLE_FULL_NAMES,
    LLDB_TABLE_METHODS,
    LLDB_TABLE_GLOBALS = 6,
    LLDB_TABLE_TYPES,
    LLDB_TABLE_NAMESPACES,
    LLDB_TABLE_COUNT
} lldb_table;

typedef struct lldb_name {
    const char *text; /* never empty; in .debug_str if any entry has it there */
    size_t length;
    uint64_t hash;
} lldb_name;

typedef struct lldb_record {
    uint32_t name;
    uint32_t offset; /* from the unit's header */
    uint16_t tag;
    uint8_t table; /* meaningful under lldb's own rules */
} lldb_record;

#endif
