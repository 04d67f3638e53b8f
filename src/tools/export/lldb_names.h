/* The names that lldb looks up, and the entries that bear them. Both of lldb's indexes are written
 * from these. Their order depends only on the input, whatever the number of threads. */
#ifndef JITLAMP_TOOLS_EXPORT_LLDB_NAMES_H
#define JITLAMP_TOOLS_EXPORT_LLDB_NAMES_H

#include "tools/export/export.h"

/* Which entries are taken, and under which names. */
typedef enum lldb_rules {
    LLDB_RULES_OWN,     /* those of the scan that lldb 19 makes when it has no index */
    LLDB_RULES_STANDARD /* those, and the few more that DWARF 5 asks of .debug_names */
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

typedef struct lldb_unit {
    uint64_t order;
    const unit_header *header;
    const unit_header *skeleton; /* of a split unit, unless it is a package's type unit */
    lldb_record *records;
    size_t record_count;
    unsigned worker;
    bool is_whole; /* false if it is damaged, or its split unit is missing */
    bool lacks_split;
    bool is_objective_c;
    /* Function entries whose linkage name is two or more references away. */
    size_t distant_count;
} lldb_unit;

typedef struct lldb_names {
    VECTOR(lldb_name) names;
    VECTOR(lldb_unit) units;
} lldb_names;

/* Refuses a program whose DWARF lldb does not read. `names` is all zeros, and points into the
 * program afterwards. Release it whatever the result. */
jitlamp_status lldb_names_collect(lldb_names *names, program *program,
                                  const export_request *request, lldb_rules rules,
                                  jitlamp_error *error);
void lldb_names_release(lldb_names *names);

#endif
