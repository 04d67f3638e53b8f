/* Writing an index's file, a piece at a time, with the checksums of its blocks. */
#ifndef JITLAMP_TOOLS_INDEX_PIECES_H
#define JITLAMP_TOOLS_INDEX_PIECES_H

#include "containers/vector.h"
#include "tools/index/format.h"
#include "tools/system/output.h"

/* Begin with all zeros but for the output. */
typedef struct pieces {
    const output *output;
    VECTOR(uint32_t) checksums;
} pieces;

/* Gives each of `count` pieces, whose sizes are known, the next offset. */
jitlamp_status pieces_reserve(pieces *pieces, index_piece *reserved, size_t count,
                              jitlamp_error *error);

/* Safe from many threads, while no piece is being reserved. */
jitlamp_status pieces_write(const pieces *pieces, index_piece piece, const void *bytes,
                            jitlamp_error *error);

/* Writes the checksums. */
jitlamp_status pieces_finish(const pieces *pieces, jitlamp_error *error);

#endif
