/* One walk over a unit, which notes where the entries with some roles are and how they nest. It
 * reads no attribute that it can skip. */
#ifndef JITLAMP_TOOLS_DWARF_OUTLINE_H
#define JITLAMP_TOOLS_DWARF_OUTLINE_H

#include "tools/dwarf/entry.h"

typedef struct outline_node {
    uint32_t offset; /* from the unit's header */
    uint32_t parent; /* the nearest enclosing node */
    uint32_t key;    /* of its abbreviation */
} outline_node;

/* In the file's order. Node 0 is the root, and its own parent. */
typedef VECTOR(outline_node) outline;

/* Replaces the nodes, keeping the memory. After a fault, the nodes before it are there. */
bool outline_build(outline *outline, const unit *unit, unsigned roles, jitlamp_error *fault);

/* The node at an offset in the unit's section, or 0. */
uint32_t outline_find(const outline *outline, const unit_header *header, uint64_t offset);

static inline const abbrev *outline_abbrev(const outline *outline, const unit *unit, size_t node)
{
    return &unit->abbrevs->abbrevs[abbrev_index(outline->items[node].key)];
}

static inline bool outline_read(const outline *outline, const unit *unit, size_t node, entry *entry,
                                jitlamp_error *fault)
{
    return entry_read(unit, unit->header->offset + outline->items[node].offset, entry, fault);
}

#endif
