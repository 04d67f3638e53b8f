/* The functions that wait to be written as one DWARF unit. */
#ifndef JITLAMP_AOT_BATCH_H
#define JITLAMP_AOT_BATCH_H

#include "runtime/aot/file.h"
#include "runtime/emit/units.h"

/* Where the linker finds a function: a symbol, plus an offset. */
typedef struct anchor {
    uint32_t symbol;
    uint64_t offset;
} anchor;

/* All zeros is an empty batch. */
typedef struct batch {
    code_function *functions[FUNCTIONS_PER_UNIT];
    anchor anchors[FUNCTIONS_PER_UNIT]; /* in an object */
    size_t count;
    size_t rows; /* of every kind, in all of them */
    buffer ranges;
    object_writer writer;
} batch;

/* A function in an object has no address yet. The next one gets this, which leads to its anchor. */
static inline uintptr_t batch_next_address(const batch *batch)
{
    return (uintptr_t)(batch->count + 1) << 32;
}

/* Appends the unit to the file, and empties the batch. If it fails, it does neither. */
jitlamp_status batch_write(batch *batch, aot_file *file) INTERNAL(batch_write);

void batch_release(batch *batch) INTERNAL(batch_release);

#endif
