#include "tools/dwarf/identity.h"

#include "tools/dwarf/root.h"

enum {
    LONGEST_CHAIN = 64 /* compilers write at most four links */
};

static void absorb(identity *identity, const unit *unit, const entry *entry, jitlamp_error *fault)
{
    if (!identity->name)
        identity->name = entry_string(unit, entry, SLOT_NAME, fault);
    if (!identity->linkage_name)
        identity->linkage_name = entry_string(unit, entry, SLOT_LINKAGE_NAME, fault);
    /* gcc leaves out the file, or the line, where the declaration's is the same. */
    if (!identity->file_owner && entry_has(entry, SLOT_DECL_FILE)) {
        identity->file_owner = unit->header;
        identity->file = entry_number(entry, SLOT_DECL_FILE, UINT64_MAX);
    }
    if (!identity->line)
        identity->line = (uint32_t)entry_number(entry, SLOT_DECL_LINE, 0);
    identity->is_external |= entry_number(entry, SLOT_EXTERNAL, 0) != 0;
    identity->home = (entry_position){unit->header, entry->offset};
}

bool identity_resolve(const unit *first_unit, const entry *first, identity *identity,
                      jitlamp_error *fault)
{
    *identity = (struct identity){0};
    const unit *unit = first_unit;
    const entry *entry = first;
    struct unit foreign;
    struct entry next;
    foreign.header = NULL;
    for (int links = 0; links < LONGEST_CHAIN; links++) {
        absorb(identity, unit, entry, fault);
        entry_position target;
        if (!entry_reference(unit, entry, SLOT_ORIGIN, &target, fault) &&
            !entry_reference(unit, entry, SLOT_SIGNATURE, &target, fault))
            return !fault->status;
        unit = target.header == first_unit->header ? first_unit : &foreign;
        entry = &next;
        if (unit == first_unit ? !entry_read(unit, target.offset, &next, fault)
                               : !entry_visit(&foreign, target, &next, fault))
            return false;
    }
    return FAULT_AT(fault, first_unit->section, first->offset,
                    "the entry's references form a cycle, or a chain past the limit of %d",
                    LONGEST_CHAIN);
}
