/* The functions and lines at each address of a process. Each address is symbolized once. */
#ifndef JITLAMP_TOOLS_STACKS_NAMES_H
#define JITLAMP_TOOLS_STACKS_NAMES_H

#include "tools/generated/generated.h"

typedef struct code_name {
    const module *file;                  /* the loaded file that holds the code, or NULL */
    const jitlamp_source_frame *sources; /* innermost first */
    size_t source_count;                 /* at least one, though it may be all unknown */
    bool is_code;
    bool is_generated;
    bool is_unnamed; /* it is generated code, of which nothing is known */
} code_name;

/* All zeros to begin, but for `generated`. */
typedef struct names {
    generated *generated;
    map by_address;
} names;

/* It lasts as long as the process is open. When memory has run out, all of it is unknown. */
const code_name *names_find(names *names, uint64_t address);
void names_release(names *names);

#endif
