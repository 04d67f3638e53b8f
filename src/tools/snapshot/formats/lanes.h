/* Looking at sixteen bytes of text at once. A comparison of lanes gives all ones where it holds. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_FORMATS_LANES_H
#define JITLAMP_TOOLS_SNAPSHOT_FORMATS_LANES_H

#include <stdint.h>
#include <string.h>

typedef uint8_t lanes __attribute__((vector_size(16)));
typedef int8_t lane_flags __attribute__((vector_size(16)));

static inline lanes lanes_at(const uint8_t *bytes)
{
    lanes loaded;
    memcpy(&loaded, bytes, sizeof loaded);
    return loaded;
}

/* A bit for each lane, the first lowest. The product gathers eight of them in its top byte. */
static inline uint64_t lanes_mask_anywhere(lane_flags flags)
{
    const uint64_t own_bit = 0x8040201008040201, gather = 0x0101010101010101;
    uint64_t halves[2];
    memcpy(halves, &flags, sizeof halves);
    return (halves[0] & own_bit) * gather >> 56 | (halves[1] & own_bit) * gather >> 56 << 8;
}

#ifdef __x86_64__
#include "tools/snapshot/formats/lanes_x86_64.h"
#else
#define lanes_mask lanes_mask_anywhere
#endif

#endif
