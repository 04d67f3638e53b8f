/* All that is known of an address in a stack: its source, and its frame's rules. A stack that has
 * overflowed has many frames and few addresses, so each is worked out once. */
#ifndef JITLAMP_TOOLS_CRASH_LOCATIONS_H
#define JITLAMP_TOOLS_CRASH_LOCATIONS_H

#include "tools/crash/derived_rules.h"

/* How a frame's caller is found. */
typedef enum unwind_method {
    UNWIND_NONE,
    UNWIND_TABLE,
    UNWIND_DERIVED,
    UNWIND_SIGNAL,        /* from the registers that the kernel saved */
    UNWIND_CALL,          /* the call went to no code, so nothing has run since */
    UNWIND_FRAME_POINTER, /* a guess, which passes over a function that keeps none */
} unwind_method;

typedef struct location {
    code_place place;
    const jitlamp_source_frame *sources; /* innermost first */
    size_t source_count;                 /* at least one, though it may be all unknown */
    bool is_code;
    unwind_method method; /* UNWIND_TABLE, UNWIND_DERIVED or UNWIND_NONE */
    const frame_rules *rules;
    const char *why_no_rules;
} location;

/* All zeros to begin, but for the process. */
typedef struct locations {
    process *process;
    map by_address;
    deriver deriver;
    bool has_undescribed_code;
} locations;

/* It lasts as long as the report. NULL when memory has run out. */
const location *locations_find(locations *locations, uint64_t address);
void locations_release(locations *locations);

#endif
