/* References between a unit's entries, and the types that they lead to. */
#ifndef JITLAMP_EMIT_REFERENCES_H
#define JITLAMP_EMIT_REFERENCES_H

#include "runtime/code/types.h"
#include "runtime/emit/writer_state.h"

/* Each appends a reference to writer->entries. `entry` is an offset in them. */
void references_to_entry(object_writer *writer, size_t entry) INTERNAL(references_to_entry);
void references_to_type(object_writer *writer, const type_table *table, uint32_t number)
    INTERNAL(references_to_type);

/* Appends the types, and fills in every reference. `base` is the entries' offset in their unit. */
void references_resolve(object_writer *writer, uint32_t base) INTERNAL(references_resolve);

#endif
