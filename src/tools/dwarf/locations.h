/* Location lists: where a variable is, over each range of addresses. */
#ifndef JITLAMP_TOOLS_DWARF_LOCATIONS_H
#define JITLAMP_TOOLS_DWARF_LOCATIONS_H

#include "tools/dwarf/entry.h"

typedef struct location_entry {
    uint64_t start; /* as stated, even for code that a linker dropped */
    uint64_t end;
    bool is_default; /* it holds wherever no other does, and has no range */
    cursor expression;
} location_entry;

/* What the lists of one unit share. */
typedef struct location_lists {
    const unit *unit;
    const contents *section;
    uint64_t table; /* of offsets, for lists that are named by an index */
} location_lists;

typedef struct location_walk {
    const location_lists *lists;
    cursor list;
    uint64_t base;
    bool is_done;
} location_walk;

/* Loads the file's lists, unless that has been done. Thread-safe. */
jitlamp_status locations_load(dwarf_file *file, jitlamp_error *error);

bool location_lists_open(location_lists *lists, const unit *unit, jitlamp_error *fault);

static inline bool entry_has_location_list(const entry *entry)
{
    return entry->classes[SLOT_LOCATION] == VALUE_CONSTANT ||
           entry->classes[SLOT_LOCATION] == VALUE_LIST_INDEX;
}

/* The entry must have a list. */
location_walk location_walk_of(const location_lists *lists, const entry *entry,
                               jitlamp_error *fault);

/* False at the end, and after a fault. */
bool location_walk_next(location_walk *walk, location_entry *location, jitlamp_error *fault);

#endif
