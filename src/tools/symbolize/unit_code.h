/* The functions, inlined calls and lines of one unit. The ranges of a function's inlined calls are
 * read one level at a time, when an address first falls within it. Not thread-safe. */
#ifndef JITLAMP_TOOLS_SYMBOLIZE_UNIT_CODE_H
#define JITLAMP_TOOLS_SYMBOLIZE_UNIT_CODE_H

#include "tools/dwarf/compiler_folds.h"
#include "tools/dwarf/line_table.h"
#include "tools/dwarf/program.h"
#include "tools/symbolize/unit_paths.h"

#include <jitlamp/symbolize.h>

enum {
    /* A flag for jitlamp_symbolize: fill in the whole of each detailed_frame. */
    SYMBOLIZE_DETAILS = 1 << 29
};

/* The frame that jitlamp_symbolize gives its visitor is the first member of one of these. */
typedef struct detailed_frame {
    jitlamp_source_frame source;
    const char *unit_directory; /* where the compiler ran */
    const char *start_file;     /* where the function is declared */
    uint32_t start_line;
    bool has_start_address; /* code in several ranges has none */
    uint64_t start_address;
} detailed_frame;

typedef VECTOR(detailed_frame) frames;

typedef struct code_node {
    uint32_t offset; /* from the unit's header */
    uint32_t end;    /* the node after its descendants */
} code_node;

typedef struct unit_code {
    unit unit; /* the split unit, if it has one */
    line_table lines;
    unit_paths paths;
    code_node *nodes;
    spans functions;
    compiler_folds folds;
    map calls; /* from a node to the spans of the calls that are inlined right into it */
    spans scratch;
    arena memory;
} unit_code;

/* After a fault, what was read before it can be found. Release it whatever the result. */
bool unit_code_load(unit_code *code, program *program, unit_header *header, jitlamp_error *fault);
void unit_code_release(unit_code *code);

/* Appends the frames, outermost first. Returns the span of the function, or NULL. */
const span *unit_code_frames(unit_code *code, uint64_t address, uint64_t flags, frames *frames,
                             jitlamp_error *fault);

#endif
