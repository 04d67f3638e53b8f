/* The frame rules at each address of a process. A stack that has overflowed has many frames and
 * few addresses, and so do many threads, so the rules at each address are worked out once. */
#ifndef JITLAMP_TOOLS_UNWIND_UNWINDER_H
#define JITLAMP_TOOLS_UNWIND_UNWINDER_H

#include "tools/generated/generated.h"
#include "tools/unwind/derived_rules.h"

/* How a frame's caller is found. */
typedef enum unwind_method {
    UNWIND_NONE,
    UNWIND_TABLE,
    UNWIND_DERIVED,
    UNWIND_SIGNAL,        /* from the registers that the kernel saved */
    UNWIND_CALL,          /* the call went to no code, so nothing has run since */
    UNWIND_RUNTIME,       /* from a language runtime's own records */
    UNWIND_FRAME_POINTER, /* a guess, which passes over a function that keeps none */
} unwind_method;

/* What is known of the frame at one address. */
typedef struct code_rules {
    const module *module; /* NULL if none holds the address */
    bool is_code;
    unwind_method method; /* UNWIND_TABLE, UNWIND_DERIVED or UNWIND_NONE */
    const frame_rules *rules;
    jitlamp_range
        function; /* what its table's record, its symbol or its log covers; may be empty */
    const char *why_no_rules;
    /* The rules are from a log, or assume a calling convention that the code may not keep. */
    bool is_tentative;
} code_rules;

typedef struct unwinder {
    process *process;
    modules *modules;
    generated *generated;
    map by_address;
    map inferences[2]; /* by return address, and by the pc of an interrupted frame */
    map tables;        /* from a module to its unwind tables */
    map frame_sizes;   /* by address, for frame_base.c */
    deriver deriver;
    uint64_t frames_left; /* that all threads together may still have */
} unwinder;

void unwinder_open(unwinder *unwinder, generated *generated);
void unwinder_close(unwinder *unwinder);

/* They are in the process's arena for code. NULL when memory has run out. */
const code_rules *unwinder_find_rules(unwinder *unwinder, uint64_t address);

#endif
