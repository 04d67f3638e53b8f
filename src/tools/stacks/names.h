/* The functions and lines at each address of a process. Each address is symbolized once. */
#ifndef JITLAMP_TOOLS_STACKS_NAMES_H
#define JITLAMP_TOOLS_STACKS_NAMES_H

#include "tools/generated/generated.h"

typedef struct code_name {
    const module *file;                  /* the loaded file that holds the code, or NULL */
    const jitlamp_source_frame *sources; /* innermost first */
    size_t source_count;                 /* at least one, though it may be all unknown */
    /* NULL, or for each source that has no linkage name to tell it from its namesakes, the line on
     * which its function begins. That is 0 for the others, and where it is unknown. */
    uint32_t *start_lines;
    bool is_code;
    bool is_generated;
    bool is_unnamed; /* it is generated code, of which nothing is known */
} code_name;

/* All zeros to begin, but for `generated`. Without that, it has only the names that are put in it.
 */
typedef struct names {
    generated *generated;
    map by_address; /* to a code_name */
} names;

/* It is in the process's arena for code. When memory has run out, all of it is unknown. */
const code_name *names_find(names *names, uint64_t address);
void names_release(names *names);

/* Gives `name` the sources that the debug info or the symbols of the module have, if any. */
void names_symbolize(module_loader *loader, module_address code, code_name *name);

#endif
