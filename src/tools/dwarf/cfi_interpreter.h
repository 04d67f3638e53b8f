/* Runs the instructions of an FDE. They describe a table with a row for each range of addresses
 * and a column for each register, by saying what changes from one row to the next. */
#ifndef JITLAMP_TOOLS_DWARF_CFI_INTERPRETER_H
#define JITLAMP_TOOLS_DWARF_CFI_INTERPRETER_H

#include "tools/dwarf/cfi_record.h"
#include "tools/dwarf/cfi_rules.h"

enum {
    CFI_MOST_REMEMBERED = 64
};

typedef struct cfi_row {
    uint64_t start;
    uint64_t end;
    cfi_rules rules; /* The CFA's is RULE_UNSPECIFIED until an instruction defines it. */
    /* On some CPUs, the column of the return address lies past those that `rules` has. */
    uint16_t return_column;
    register_rule return_address;
} cfi_row;

/* What DW_CFA_remember_state saves. */
typedef struct cfi_state {
    cfi_row row;
    uint64_t cfa_offset; /* outlasts an expression for the CFA */
} cfi_state;

typedef struct cfi_interpreter {
    bool is_damaged; /* a bad or unknown instruction ended the rows early */

    const cfi_section *section;
    const cfi_fde *fde;
    cursor instructions;
    uint64_t address; /* where the next row starts */
    cfi_state now;
    cfi_row initial;
    size_t depth;
    cfi_state remembered[CFI_MOST_REMEMBERED];
} cfi_interpreter;

/* The section and the FDE must outlive the interpreter, which needs no release. */
void cfi_interpreter_start(cfi_interpreter *interpreter, const cfi_section *section,
                           const cfi_fde *fde);

/* The next row, which lasts until the next call, or NULL after the last. No row is empty, and
 * together they cover the FDE's range. */
const cfi_row *cfi_interpreter_next(cfi_interpreter *interpreter);

#endif
