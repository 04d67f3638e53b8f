/* Functions as .debug_info and .debug_rnglists, a few dozen to a unit. */
#ifndef JITLAMP_EMIT_UNITS_H
#define JITLAMP_EMIT_UNITS_H

#include "runtime/emit/writer.h"

extern const uint8_t units_abbrevs[] INTERNAL(units_abbrevs);
extern const size_t units_abbrevs_size INTERNAL(units_abbrevs_size);

/* Writes the next unit, with its lines and frames, from plan->ranges[first] on. The symbols are
 * written already. Returns the index after its last function. */
size_t units_write(writer *writer, const object_plan *plan, size_t first) INTERNAL(units_write);

#endif
