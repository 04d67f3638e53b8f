/* Functions as .debug_info and .debug_rnglists, a few dozen to a unit. */
#ifndef JITLAMP_EMIT_UNITS_H
#define JITLAMP_EMIT_UNITS_H

#include "runtime/emit/writer_state.h"

/* Writes the next unit, with its lines and frames, from plan->ranges[first] on. The symbols are
 * written already. Returns the index after its last function. */
size_t units_write(object_writer *writer, const object_plan *plan, size_t first)
    INTERNAL(units_write);

#endif
