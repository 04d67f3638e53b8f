/* One table of call frame information: the frame rules at an address.
 *
 * Opening a table reads no record. A lookup uses .eh_frame_hdr if there is one, and indexes the
 * whole table only when that is missing or turns out to be wrong. A table is therefore not
 * thread-safe. Addresses are the table's own, without the bias of a loaded file. */
#ifndef JITLAMP_TOOLS_DWARF_CFI_TABLE_H
#define JITLAMP_TOOLS_DWARF_CFI_TABLE_H

#include "tools/dwarf/cfi_interpreter.h"
#include "tools/dwarf/cfi_search.h"
#include "tools/elf/contents.h"

/* All zeros is an empty table. */
typedef struct cfi_table {
    cfi_section section;
    contents contents; /* if it is a file's section */
    cfi_search_table search_table;
    cfi_index_options index_options;
    cfi_index index;
    bool has_index;
} cfi_table;

/* The file must outlive the table. The table is empty if the file has none, and after a failure.
 * Without section headers, .eh_frame is found through the PT_GNU_EH_FRAME segment. A file without
 * .debug_frame takes that of its MiniDebugInfo or, if it is a debug file, of its program. */
jitlamp_status cfi_table_open_eh_frame(cfi_table *table, const elf_file *file,
                                       jitlamp_error *error);
jitlamp_status cfi_table_open_debug_frame(cfi_table *table, const elf_file *file,
                                          jitlamp_error *error);

/* From the bytes of the records alone, which must outlive the table. */
void cfi_table_open_bytes(cfi_table *table, const cfi_section *section);

/* From a copy of loaded memory that holds both .eh_frame and the .eh_frame_hdr that leads to it.
 * The copy must outlive the table. */
void cfi_table_open_memory(cfi_table *table, const cfi_section *memory, uint64_t header_address,
                           uint64_t header_size);

/* Leaves an empty table. */
void cfi_table_close(cfi_table *table);

/* CFI_DAMAGED says that the address's record may be one that cannot be read. */
cfi_result cfi_table_find_fde(cfi_table *table, uint64_t address, cfi_fde *fde);

/* Where the first FDE above an address starts, or UINT64_MAX. False when memory has run out. */
bool cfi_table_find_next_start(cfi_table *table, uint64_t address, uint64_t *start);

/* The FDE and its row for an address. The row's expressions last until the table is closed. */
cfi_result cfi_table_find_row(cfi_table *table, uint64_t address, cfi_fde *fde, cfi_row *row);

#endif
