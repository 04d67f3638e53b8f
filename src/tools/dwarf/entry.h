/* One debugging information entry, with the attributes that have slots. */
#ifndef JITLAMP_TOOLS_DWARF_ENTRY_H
#define JITLAMP_TOOLS_DWARF_ENTRY_H

#include "tools/dwarf/unit.h"

typedef struct entry {
    uint64_t offset; /* in the unit's section */
    uint64_t next;   /* its first child, or else what follows it */
    const abbrev *abbrev;
    uint8_t classes[SLOT_COUNT];
    uint64_t values[SLOT_COUNT];
} entry;

typedef struct entry_position {
    unit_header *header;
    uint64_t offset;
} entry_position;

/* The null entry that ends a list of children has a `nesting` of -1. */
bool entry_read(const unit *unit, uint64_t offset, entry *entry, jitlamp_error *fault);

static inline bool entry_has(const entry *entry, slot slot)
{
    return entry->classes[slot] != VALUE_ABSENT;
}

/* A constant, a flag or an offset in a section. */
static inline uint64_t entry_number(const entry *entry, slot slot, uint64_t otherwise)
{
    return entry->classes[slot] == VALUE_CONSTANT ? entry->values[slot] : otherwise;
}

static inline const char *entry_string(const unit *unit, const entry *entry, slot slot,
                                       jitlamp_error *fault)
{
    return entry_has(entry, slot)
               ? unit_string(unit, entry->classes[slot], entry->values[slot], fault)
               : NULL;
}

/* Each of these is false if the attribute is absent, or is of another class. */
bool entry_address(const unit *unit, const entry *entry, slot slot, uint64_t *address,
                   jitlamp_error *fault);
/* Also false if the target is in a file that is missing. */
bool entry_reference(const unit *unit, const entry *entry, slot slot, entry_position *target,
                     jitlamp_error *fault);

typedef enum storage {
    STORAGE_OTHER, /* a register, the stack, or nowhere */
    STORAGE_STATIC,
    STORAGE_THREAD, /* the address is an offset in the thread's block */
    STORAGE_DROPPED /* by the linker */
} storage;

/* Where a variable lives. */
storage entry_storage(const unit *unit, const entry *entry, uint64_t *address,
                      jitlamp_error *fault);

#endif
