/* Frame rules from .eh_frame or .debug_frame, completed by the calling convention where the table
 * says nothing about a register. */
#ifndef JITLAMP_TOOLS_UNWIND_UNWIND_TABLE_H
#define JITLAMP_TOOLS_UNWIND_UNWIND_TABLE_H

#include "tools/dwarf/cfi_table.h"
#include "tools/unwind/frame_rules.h"

typedef enum unwind_table_kind {
    UNWIND_EH_FRAME,
    UNWIND_DEBUG_FRAME,
    UNWIND_TABLE_KINDS
} unwind_table_kind;

/* All zeros to begin. */
typedef struct unwind_table {
    bool was_opened;
    cfi_table cfi;
} unwind_table;

/* Does nothing the second time. A table that cannot be read is a warning, and stays empty. */
void unwind_table_open(unwind_table *table, unwind_table_kind kind, const elf_file *file,
                       process *process);
void unwind_table_close(unwind_table *table);

/* False if it has nothing for that address. `function` is the range of their FDE. The rules last
 * until the table is closed. */
bool unwind_table_find(unwind_table *table, process *process, uint64_t address, frame_rules *rules,
                       jitlamp_range *function);

#endif
