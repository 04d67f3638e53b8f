/* Every FDE of a file's .eh_frame or .debug_frame, and what each states, in the form of the
 * rules that deriving takes. An audit must see the whole table, so here damage is an error. */
#ifndef JITLAMP_TOOLS_AUDIT_CFI_LISTING_H
#define JITLAMP_TOOLS_AUDIT_CFI_LISTING_H

#include "tools/audit/functions.h"
#include "tools/dwarf/cfi_table.h"

#include <jitlamp/code.h>

typedef struct cfi_listing {
    cfi_table table;
    VECTOR(cfi_fde) fdes; /* in the section's order, without those of signal frames */
} cfi_listing;

/* `listing` is all zeros, and stays empty if the file has no such table. Release it whatever the
 * result. Neither -g nor strip changes .eh_frame. */
jitlamp_status cfi_list_eh_frame(cfi_listing *listing, const code_file *file, jitlamp_error *error);
jitlamp_status cfi_list_debug_frame(cfi_listing *listing, const code_file *file,
                                    jitlamp_error *error);
void cfi_listing_release(cfi_listing *listing);

enum {
    STATED_REGISTERS = JITLAMP_X86_64_RETURN_ADDRESS + 1
};

/* Where a table uses an expression, which these rules cannot state, that register is UNKNOWN; for
 * the CFA, the return address is. */
typedef struct stated_rules {
    VECTOR(jitlamp_frame_rule) rules;
    jitlamp_frame_rule held[STATED_REGISTERS + 1]; /* the last is the CFA; all zeros at first */
} stated_rules;

/* Appends the rules of an FDE whose code begins at `offset`. */
bool cfi_append_rules(const cfi_listing *listing, const cfi_fde *fde, uint32_t offset,
                      stated_rules *rules, jitlamp_error *fault);

#endif
