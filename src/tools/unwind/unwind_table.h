/* Frame rules from .eh_frame or .debug_frame, by way of libdw. It is given a small ELF file with
 * just that table, as our reader has relocated or inflated it. */
#ifndef JITLAMP_TOOLS_UNWIND_UNWIND_TABLE_H
#define JITLAMP_TOOLS_UNWIND_UNWIND_TABLE_H

#include "tools/elf/file.h"
#include "tools/unwind/frame_rules.h"

typedef enum unwind_table_kind {
    UNWIND_EH_FRAME,
    UNWIND_DEBUG_FRAME,
    UNWIND_TABLE_KINDS
} unwind_table_kind;

/* All zeros to begin. */
typedef struct unwind_table {
    bool was_opened;
    void *image;
    Elf *elf;
    Dwarf *dwarf; /* owns `cfi`, if it is there */
    Dwarf_CFI *cfi;
} unwind_table;

void unwind_table_open(unwind_table *table, unwind_table_kind kind, const elf_file *file,
                       process *process);
void unwind_table_close(unwind_table *table);

/* False if it has nothing for that address. The rules last until the table is closed. */
bool unwind_table_find(const unwind_table *table, const cpu *cpu, uint64_t address,
                       frame_rules *rules);

#endif
