/* An open unit: its header, and what its root entry says about how to read the rest. It is a plain
 * value that owns nothing, and root.h opens one. */
#ifndef JITLAMP_TOOLS_DWARF_UNIT_H
#define JITLAMP_TOOLS_DWARF_UNIT_H

#include "tools/dwarf/abbrev.h"

typedef struct unit {
    unit_header *header;
    const dwarf_file *file;
    const dwarf_file *linked; /* has its addresses: for a split unit, the skeleton's file */
    const contents *section;
    const abbrev_table *abbrevs;
    encoding encoding;
    uint16_t language;
    bool has_line_table;
    const dwarf_file *line_file;
    uint64_t line_offset;
    uint64_t root; /* the offset of its first entry */
    uint64_t base_address;
    uint64_t addr_base;
    uint64_t str_offsets_base;
    uint64_t rnglists_base;
    uint64_t ranges_base;  /* added to the offsets of range lists */
    const char *directory; /* or NULL */
    /* Of a skeleton; otherwise NULL and 0. */
    const char *split_name;
    uint64_t split_id;
    uint64_t split_ranges_base;
} unit;

/* NULL after a fault, or if the string is in a file that is missing. */
const char *unit_string(const unit *unit, value_class class, uint64_t value, jitlamp_error *fault);
uint64_t unit_address_at(const unit *unit, uint64_t index, jitlamp_error *fault);

bool unit_is_c(const unit *unit);

/* Passes on a unit's fault as a warning, and clears it. Running out of memory stays a fault. */
void unit_warn_of_fault(const unit_header *header, jitlamp_error *fault);

/* Takes the unit's bytes out of resident memory. */
void unit_forget(const unit_header *header);

/* unit_forget, the first time alone. The first look at a unit walks over all of it, while later
 * ones read a few pages, which are worth keeping. */
void unit_forget_once(unit_header *header);

#endif
