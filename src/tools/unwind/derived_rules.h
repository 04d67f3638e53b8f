/* Frame rules for a function that came without any, from its instructions. */
#ifndef JITLAMP_TOOLS_UNWIND_DERIVED_RULES_H
#define JITLAMP_TOOLS_UNWIND_DERIVED_RULES_H

#include "tools/process/modules.h"
#include "tools/unwind/frame_rules.h"

/* All zeros to begin. Each function is analysed once. */
typedef struct deriver {
    map numbers; /* from a function's entry point and size to its index, plus one */
    VECTOR(struct derived_function) functions;
    uint64_t bytes_analysed;
} deriver;

/* `code` is that of `address`, and has a symbolizer. Returns why there are no rules, or NULL. */
const char *deriver_find(deriver *deriver, modules *modules, uint64_t address, module_address code,
                         frame_rules *rules);

/* The same for a function that is one range, entered at its start. */
const char *deriver_find_in_range(deriver *deriver, modules *modules, jitlamp_range range,
                                  uint64_t address, frame_rules *rules);

/* Whether the nearest instructions before an address that set up a frame pointer lead to it, with
 * that frame pointer still in use. This needs no symbol. */
bool deriver_finds_frame_pointer(deriver *deriver, modules *modules, uint64_t address);

/* That of the symbol that covers an address, or an empty one. */
jitlamp_range deriver_symbol_range(modules *modules, uint64_t address, module_address code);

void deriver_release(deriver *deriver);

#endif
