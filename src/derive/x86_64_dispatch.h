/* Recognises the instructions that jump through a table, which are called its dispatch. */
#ifndef JITLAMP_DERIVE_X86_64_DISPATCH_H
#define JITLAMP_DERIVE_X86_64_DISPATCH_H

#include "derive/code_bytes.h"

#include <Zydis/Zydis.h>

enum {
    LONGEST_DISPATCH = 24, /* in instructions */
    MOST_ARRAYS = 4
};

/* The word at rsp or rbp plus an offset, where a register may have been spilled. */
typedef struct stack_slot {
    uint8_t base; /* 0 for no slot */
    int32_t offset;
} stack_slot;

/* Instructions that can run one after another, with no call. The last is an indirect jump. */
typedef struct dispatch_path {
    uint32_t offsets[LONGEST_DISPATCH];
    unsigned count;
    uint64_t addresses[GENERAL_COUNT]; /* that the registers hold before the first; 0 if unknown */
    stack_slot slot;
    uint64_t slot_address; /* likewise */
} dispatch_path;

/* Entry number N leads to `base` + `factor` * entry + `step` * N. */
typedef struct table_layout {
    uint64_t base;
    uint64_t factor;
    uint32_t step;
    uint32_t start;
    uint32_t bound; /* the index is below this; 0 if nothing limits it */
    uint8_t entry_size;
    bool is_signed;
    bool is_compared; /* the bound is from a comparison. A mask often allows more than there are */
} table_layout;

typedef struct dispatch {
    table_layout table; /* with no entry_size if the jump is not through a table in the function */
    bool is_outside; /* it is through a table that lies elsewhere, as a compiler's usually does */
    /* What would probably lead to a table, if the address that it holds were known. */
    unsigned wanted_registers;
    stack_slot wanted_slot;
    /* Where the arrays begin that the path reads in the function, the table among them. */
    uint32_t arrays[MOST_ARRAYS];
    unsigned array_count;
} dispatch;

dispatch x86_64_read_dispatch(const ZydisDecoder *decoder, const code_bytes *bytes,
                              const dispatch_path *path);

/* The address that a register holds after a path with no jump at its end, or 0. */
uint64_t x86_64_address_after(const ZydisDecoder *decoder, const code_bytes *bytes,
                              const dispatch_path *path, unsigned reg);

#endif
