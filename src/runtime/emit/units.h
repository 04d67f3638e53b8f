/* Functions as .debug_info and .debug_rnglists, a few dozen to a unit. */
#ifndef JITLAMP_EMIT_UNITS_H
#define JITLAMP_EMIT_UNITS_H

#include "runtime/emit/writer.h"

/* A debugger reads a whole unit to answer for one function, and erasing walks through one. */
enum {
    FUNCTIONS_PER_UNIT = 64
};

/* Writes the next unit, with its lines and frames, from plan->ranges[first] on. The symbols are
 * written already. Returns the index after its last function. */
size_t units_write(object_writer *writer, const object_plan *plan, size_t first)
    INTERNAL(units_write);

#endif
