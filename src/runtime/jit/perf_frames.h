/* A range's unwind table as perf wants it: an .eh_frame and its .eh_frame_hdr.
 *
 * perf puts the table just after the code, and reads it at that address, where the next function
 * usually is. But it takes the address from the lowest mapping of a function's file. So that file
 * is mapped twice: with its table at a lower address that is reserved and never used, its stand-in,
 * and without the table where the code runs. */
#ifndef JITLAMP_JIT_PERF_FRAMES_H
#define JITLAMP_JIT_PERF_FRAMES_H

#include "runtime/emit/frames.h"

enum {
    PERF_FRAMES_HEADER_BYTES = 156 /* of the .eh_frame_hdr, which comes last */
};

typedef struct perf_stand_in {
    uint64_t start; /* 0 if there is no room for one */
    uint64_t size;  /* of the code and the table */
} perf_stand_in;

/* Appends both sections. `records` is a CIE and an FDE from frames_write_alone. */
perf_stand_in perf_frames_write(buffer *out, const buffer *records, const range_node *range)
    INTERNAL(perf_frames_write);

#endif
