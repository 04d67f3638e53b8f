/* Chooses the instructions before an indirect jump that may be its dispatch, and has them read. */
#ifndef JITLAMP_DERIVE_DISPATCH_SEARCH_H
#define JITLAMP_DERIVE_DISPATCH_SEARCH_H

#include "derive/finder.h"
#include "derive/x86_64_dispatch.h"

/* Most indirect jumps go to an address that was only loaded and copied, as a tail call's is. This
 * tells the others from the ops alone, so that nothing is decoded again. */
bool dispatch_is_computed(const finder *finder, uint32_t index);

/* Reads the one path by which the finder reached op number `jump`. So the jump can use the table
 * that is found, but other paths might give it others. `steps` counts the ops that are looked at,
 * and a long search is given up once that passes a multiple of the function's length. */
dispatch dispatch_search(const finder *finder, uint32_t jump, uint64_t *steps);

/* Does every path to the jump use this table, with this bound? Ask once all code is found. */
bool dispatch_is_only(const finder *finder, uint32_t jump, const table_layout *table);

bool table_layout_is_equal(const table_layout *one, const table_layout *other);

#endif
