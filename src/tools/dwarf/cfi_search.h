/* Two ways from an address to its FDE: the sorted table that a linker leaves in .eh_frame_hdr, and
 * an index that is made by reading every record. */
#ifndef JITLAMP_TOOLS_DWARF_CFI_SEARCH_H
#define JITLAMP_TOOLS_DWARF_CFI_SEARCH_H

#include "containers/vector.h"
#include "tools/dwarf/cfi_record.h"
#include "tools/system/spans.h"

typedef enum cfi_result {
    CFI_FOUND,
    CFI_ABSENT,
    CFI_DAMAGED,
    CFI_NO_MEMORY
} cfi_result;

/* An .eh_frame_hdr. All zeros is none. */
typedef struct cfi_search_table {
    cfi_section header;
    uint64_t eh_frame_address; /* 0 if the header is damaged */
    cursor entries;
    uint64_t count; /* 0 if it has no table that can be searched */
    uint8_t encoding;
    uint8_t entry_size;
} cfi_search_table;

/* `header` has the bytes and the address of an .eh_frame_hdr. This reads only its first fields. */
cfi_search_table cfi_search_table_read(cfi_section header);

/* The table is never checked as a whole. Each search compares the entries that it ends at with
 * their FDEs, and gives CFI_DAMAGED if they disagree. So does a table without entries. */
cfi_result cfi_search_table_find(const cfi_search_table *table, const cfi_section *section,
                                 uint64_t address, cfi_fde *fde);

/* Where the first FDE above an address starts, or UINT64_MAX. False if the table is wrong there. */
bool cfi_search_table_next_start(const cfi_search_table *table, const cfi_section *section,
                                 uint64_t address, uint64_t *start);

/* All zeros is an empty one. */
typedef struct cfi_index {
    spans ranges; /* from an address to the offset of its FDE */
    bool has_damage;
} cfi_index;

typedef struct cfi_index_options {
    bool ends_at_terminator; /* the section's size is unknown, and other data may follow it */
    bool skips_address_zero; /* which linkers leave in the FDE of a function that they dropped */
} cfi_index_options;

/* Leaves out damaged records, and goes on after them. False when memory has run out. */
bool cfi_index_build(cfi_index *index, const cfi_section *section, cfi_index_options options);
cfi_result cfi_index_find(const cfi_index *index, const cfi_section *section, uint64_t address,
                          cfi_fde *fde);
uint64_t cfi_index_next_start(const cfi_index *index, uint64_t address);
void cfi_index_release(cfi_index *index);

#endif
