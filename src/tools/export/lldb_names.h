/* The names that lldb looks up, and the entries that bear them. Both of lldb's indexes are written
 * from these. Their order depends only on the input, whatever the number of threads. */
#ifndef JITLAMP_TOOLS_EXPORT_LLDB_NAMES_H
#define JITLAMP_TOOLS_EXPORT_LLDB_NAMES_H

#include "tools/export/lldb_records.h"
#include "tools/export/request.h"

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
    bool needs_scan; /* lldb would not find all its entries through .debug_names */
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
