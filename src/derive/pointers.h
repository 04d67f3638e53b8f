/* Which general registers hold addresses in the stack, at one point of the code. */
#ifndef JITLAMP_DERIVE_POINTERS_H
#define JITLAMP_DERIVE_POINTERS_H

#include "derive/values.h"

typedef struct pointers {
    int32_t offsets[GENERAL_COUNT];
    /* The registers that count from each base. The mask for BASE_NONE has those of every base. */
    uint16_t masks[BASE_COUNT];
    bool is_exposed;    /* a pointer that is not followed may lead into the frame */
    bool is_guessed;    /* every path here has a guessed jump */
    uint32_t untracked; /* see untracked.h; kept only if there are rules to check */
} pointers;

static inline stack_base pointers_base_of(const pointers *pointers, unsigned reg)
{
    const uint16_t *masks = pointers->masks;
    return reg >= GENERAL_COUNT || !(masks[BASE_NONE] >> reg & 1) ? BASE_NONE
           : masks[BASE_CFA] >> reg & 1                           ? BASE_CFA
                                                                  : BASE_ALIGNED;
}

#endif
