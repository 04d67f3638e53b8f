/* The functions, inlined calls and lines of one unit. The ranges of a function's inlined calls are
 * read one level at a time, when an address first falls within it. Not thread-safe. */
#ifndef JITLAMP_TOOLS_SYMBOLIZE_UNIT_CODE_H
#define JITLAMP_TOOLS_SYMBOLIZE_UNIT_CODE_H

#include "tools/dwarf/compiler_folds.h"
#include "tools/dwarf/frames.h"
#include "tools/dwarf/line_table.h"
#include "tools/dwarf/program.h"
#include "tools/symbolize/unit_paths.h"

typedef struct code_node {
    uint32_t offset; /* from the unit's header */
    uint32_t end;    /* the node after its descendants */
} code_node;

/* A function or an inlined call that held the last address. */
typedef struct open_call {
    uint64_t start; /* it and its callers hold these addresses too */
    uint64_t end;
    const span *within;
    const spans *calls; /* those inlined right into it, or NULL */
} open_call;

typedef struct unit_code {
    unit unit; /* the split unit, if it has one */
    line_table lines;
    unit_paths paths;
    code_node *nodes;
    spans functions;
    compiler_folds folds;
    map calls; /* from a node to the spans of the calls that are inlined right into it */
    /* Addresses mostly come in order, so the next one shares most of the last one's frames. */
    VECTOR(open_call) open;
    frames frames;
    bool has_details;
    spans scratch;
    arena memory;
} unit_code;

/* After a fault, what was read before it can be found. Release it whatever the result. */
bool unit_code_load(unit_code *code, program *program, unit_header *header, jitlamp_error *fault);
void unit_code_release(unit_code *code);

/* Replaces `frames`, and lowers `until` to the next address that may have others. Returns the span
 * of the function, or NULL. */
const span *unit_code_frames(unit_code *code, uint64_t address, bool wants_details, frames *frames,
                             uint64_t *until, jitlamp_error *fault);

#endif
