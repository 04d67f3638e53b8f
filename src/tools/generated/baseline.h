/* What a live process had published just before its threads were read.
 *
 * Names are read after the threads have been let go. By then a JIT may have freed the code that a
 * thread was in, and put other code at its address, or be halfway through a change to its list. So
 * the sources are also read beforehand. What is the same both times was true in between. */
#ifndef JITLAMP_TOOLS_GENERATED_BASELINE_H
#define JITLAMP_TOOLS_GENERATED_BASELINE_H

#include "containers/map.h"

/* All zeros is that of a process with no generated code. */
typedef struct baseline {
    map objects;   /* from the address of a JIT's object to a hash of its bytes */
    uint64_t walk; /* a hash of the entries and flaws that a walk of the lists met */
    /* A JIT that merges its objects rewrites those of code that stays. Hashes of the symbols tell
     * such code from new code, but take longer, so they are noted only on request. */
    bool wants_symbols;
    map symbols;
    uint64_t dump_size;
    uint64_t map_size;
} baseline;

static inline void baseline_release(baseline *baseline)
{
    map_release(&baseline->objects);
    map_release(&baseline->symbols);
}

#endif
