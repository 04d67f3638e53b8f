/* Makes one object out of the bytes of several, which costs far less than writing it afresh. */
#ifndef JITLAMP_EMIT_JOIN_H
#define JITLAMP_EMIT_JOIN_H

#include "runtime/emit/writer.h"

/* Does the work of writer_build. The parts hold exactly the plan's functions, with none erased, and
 * a writer that `lists_offsets` made each. Fails with JITLAMP_ERROR_OVERLAP if one part's functions
 * lie among those of another's unit, and the writer must then be reset. */
jitlamp_status join_build(object_writer *writer, const object_plan *plan, const image *parts,
                          size_t part_count) INTERNAL(join_build);

#endif
