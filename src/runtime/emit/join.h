/* Makes one object out of the bytes of several, which costs far less than writing it afresh.
 *
 * The parts hold exactly the plan's functions, with none erased, and a writer that `lists_offsets`
 * made each. */
#ifndef JITLAMP_EMIT_JOIN_H
#define JITLAMP_EMIT_JOIN_H

#include "runtime/emit/writer.h"

/* Gives `outline`, a new writer, each section's size and no bytes, so that writer_assemble leaves
 * room for them. False if the object would be too large. */
bool join_measure(object_writer *outline, const object_plan *plan, const elf_image *parts,
                  size_t part_count) INTERNAL(join_measure);

/* Fills that room. False if one part's functions lie among those of another's unit, and then the
 * object has to be written afresh. */
bool join_fill(elf_image whole, const object_plan *plan, const elf_image *parts, size_t part_count)
    INTERNAL(join_fill);

#endif
