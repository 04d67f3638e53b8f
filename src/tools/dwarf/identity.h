/* What an entry is called and where it is declared. An entry may leave any of that to the entry
 * that it completes or is an instance of, which may be in another unit or another file. */
#ifndef JITLAMP_TOOLS_DWARF_IDENTITY_H
#define JITLAMP_TOOLS_DWARF_IDENTITY_H

#include "tools/dwarf/entry.h"

typedef struct identity {
    const char *name; /* either may be NULL */
    const char *linkage_name;
    unit_header *file_owner; /* the unit whose files `file` counts, or NULL if there is no file */
    uint64_t file;
    uint32_t line;
    bool is_external;
    entry_position home; /* the last entry of the chain, whose parents are the true scopes */
} identity;

bool identity_resolve(const unit *unit, const entry *entry, identity *identity,
                      jitlamp_error *fault);

#endif
