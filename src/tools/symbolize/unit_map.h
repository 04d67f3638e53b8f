/* From an address to the unit that describes it. */
#ifndef JITLAMP_TOOLS_SYMBOLIZE_UNIT_MAP_H
#define JITLAMP_TOOLS_SYMBOLIZE_UNIT_MAP_H

#include "tools/dwarf/program.h"

typedef struct unit_map {
    program *program;
    spans listed;     /* by .debug_aranges, which clang does not write */
    bool *is_listed;  /* for each unit */
    once rest_mapped; /* only when an address is not in the list */
    spans rest;
} unit_map;

/* Release the map whatever the result. */
jitlamp_status unit_map_build(unit_map *map, program *program, jitlamp_error *error);
void unit_map_release(unit_map *map);

/* A span whose value is the unit's index, or NULL. It lowers `until` as spans_seek does.
 * Thread-safe. */
const span *unit_map_find(unit_map *map, uint64_t address, uint64_t *until, jitlamp_error *fault);

#endif
