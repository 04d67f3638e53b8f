/* A file's unwind tables, from .eh_frame or else .debug_frame, as frame rules. */
#ifndef JITLAMP_TOOLS_AUDIT_CFI_H
#define JITLAMP_TOOLS_AUDIT_CFI_H

#include "tools/audit/functions.h"

#include <jitlamp/code.h>

enum {
    CFI_REGISTERS = JITLAMP_X86_64_RETURN_ADDRESS + 1
};

/* One FDE, with what it needs of its CIE. */
typedef struct cfi_entry {
    uint64_t address;
    uint64_t size;
    cursor initial;
    cursor program;
    uint64_t code_factor;
    int64_t data_factor;
} cfi_entry;

typedef struct cfi_table {
    contents section;
    uint8_t *linked;           /* an object's section, relocated */
    VECTOR(cfi_entry) entries; /* in the section's order */
} cfi_table;

/* `table` is all zeros. Release it whatever the result. */
jitlamp_status cfi_read(cfi_table *table, const code_file *file, jitlamp_error *error);
/* Only .eh_frame, which neither -g nor strip changes. */
jitlamp_status cfi_read_loaded(cfi_table *table, const code_file *file, jitlamp_error *error);
void cfi_release(cfi_table *table);

/* Where a table uses an expression, which the rules cannot state, that register is UNKNOWN; for
 * the CFA, the return address is. */
typedef struct cfi_rules {
    VECTOR(jitlamp_frame_rule) rules;
    jitlamp_frame_rule held[CFI_REGISTERS + 1]; /* the last is the CFA; all zeros at first */
} cfi_rules;

/* Appends the rules of an entry whose code begins at `offset`. */
bool cfi_append_rules(const cfi_table *table, const cfi_entry *entry, uint32_t offset,
                      cfi_rules *rules, jitlamp_error *fault);

#endif
