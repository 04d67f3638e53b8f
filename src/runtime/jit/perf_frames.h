/* A range's unwind table as perf wants it: an .eh_frame and its .eh_frame_hdr.
 *
 * perf puts the table just after the code, and reads it at that address, where the next function
 * usually is. But it takes the address from the lowest mapping of a function's file. So a range is
 * loaded, with its table, at a lower address that is reserved and never used, its stand-in; and is
 * then moved, without the table, to where it runs. */
#ifndef JITLAMP_JIT_PERF_FRAMES_H
#define JITLAMP_JIT_PERF_FRAMES_H

#include "runtime/emit/frames.h"

typedef struct perf_frames {
    uint64_t stand_in; /* 0 if there is no room for one */
    uint64_t header_size;
    uint64_t mapped_size;
} perf_frames;

/* Appends both sections. `records` is a CIE and an FDE from frames_write_alone. */
perf_frames perf_frames_write(buffer *out, const buffer *records, const range_node *range)
    INTERNAL(perf_frames_write);

#endif
