/* libdw believes a table: it makes room for any register that a record names, up to 2 GB, and
 * copies that room for each state that is remembered. So its copy of a table is vetted first. */
#ifndef JITLAMP_TOOLS_UNWIND_UNWIND_VETTING_H
#define JITLAMP_TOOLS_UNWIND_UNWIND_VETTING_H

#include "containers/map.h"
#include "tools/process/process.h"
#include "tools/system/cursor.h"

typedef struct vetted_table {
    uint8_t *bytes;
    size_t size;
    uint64_t address;
    bool is_eh_frame;
    map commons;      /* from the offset of a sound CIE to the form of its FDEs */
    uint8_t *entries; /* a bit for each offset, set where an FDE starts */
} vetted_table;

/* Overwrites what is damaged with something that libdw refuses, so that other records still serve.
 * Cuts `size` to the whole records. */
void vetted_table_mend(vetted_table *table, process *process);

/* Whether an .eh_frame_hdr is in order, and leads only to the starts of records. */
bool vetted_table_fits(const vetted_table *table, cursor index, uint64_t index_address);

void vetted_table_release(vetted_table *table);

#endif
