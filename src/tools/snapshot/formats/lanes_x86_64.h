/* What lanes.h does in one instruction of SSE2, which every x86-64 has. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_FORMATS_LANES_X86_64_H
#define JITLAMP_TOOLS_SNAPSHOT_FORMATS_LANES_X86_64_H

#include <emmintrin.h>

#define lanes_mask(flags) ((uint64_t)(uint32_t)_mm_movemask_epi8((__m128i)(flags)))

#endif
