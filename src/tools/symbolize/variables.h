/* What the sanitizers ask about data: the global at an address, and the locals of a function.
 * Not thread-safe. */
#ifndef JITLAMP_TOOLS_SYMBOLIZE_VARIABLES_H
#define JITLAMP_TOOLS_SYMBOLIZE_VARIABLES_H

#include "tools/dwarf/entry.h"
#include "tools/symbolize/symbolizer.h"

/* The strings last until the next call. */
typedef struct variable {
    const char *function;
    const char *name;
    const char *file;
    uint32_t line;
    uint64_t address; /* a global's address, or a local's offset from the frame base */
    uint64_t size;
    uint64_t tag; /* HWASan's */
    bool has_address;
    bool has_size;
    bool has_tag;
} variable;

/* All zeros is a new one. */
typedef struct variables {
    bool has_globals;
    VECTOR(entry_position) globals;
    map by_address; /* to an index + 1 */
    arena memory;
} variables;

/* Leaves `found` alone if no symbol covers the address. */
void variables_find_global(variables *variables, jitlamp_symbolizer *symbolizer, uint64_t address,
                           variable *found, jitlamp_error *fault);

/* Of the function at an address, and of all that is inlined into it. */
void variables_visit_locals(variables *variables, jitlamp_symbolizer *symbolizer, uint64_t address,
                            void (*visit)(void *context, const variable *local), void *context,
                            jitlamp_error *fault);

void variables_release(variables *variables);

#endif
