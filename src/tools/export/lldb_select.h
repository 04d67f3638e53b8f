/* Which entries of one unit go into an index for lldb. */
#ifndef JITLAMP_TOOLS_EXPORT_LLDB_SELECT_H
#define JITLAMP_TOOLS_EXPORT_LLDB_SELECT_H

#include "tools/dwarf/outline.h"
#include "tools/export/lldb_records.h"

/* Where the methods are declared in the units that other units refer to. Workers share it. */
typedef struct lldb_methods {
    pthread_mutex_t lock;
    map units;
} lldb_methods;

void lldb_methods_release(lldb_methods *methods);

/* One worker's state. Fill in the first two fields, and zero the rest. */
typedef struct lldb_selector {
    lldb_rules rules;
    lldb_methods *methods;
    outline outline;
    VECTOR(bool) is_global; /* for each node: no function encloses it */
    map known;              /* from a string's address to its index + 1 */
    VECTOR(lldb_name) names;
    /* Of the latest unit. The records count the selector's own names. */
    VECTOR(lldb_record) records;
    bool needs_scan; /* lldb would not find all of them through .debug_names */
} lldb_selector;

/* After a fault, the records before it are there. */
void lldb_select(lldb_selector *selector, const unit *unit, jitlamp_error *fault);
void lldb_selector_release(lldb_selector *selector);

#endif
