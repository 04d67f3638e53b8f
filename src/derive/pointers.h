/* Which general registers hold addresses in the stack, at one point of the code. */
#ifndef JITLAMP_DERIVE_POINTERS_H
#define JITLAMP_DERIVE_POINTERS_H

#include "derive/values.h"

/* A frame of unknown size may keep its only pointer to the CFA in a slot. */
typedef struct saved_pointer {
    stack_base base; /* of the slot; BASE_NONE if there is none, and then the rest is 0 too */
    int32_t slot;
    int32_t offset; /* of the pointer, from the CFA */
} saved_pointer;

typedef struct pointers {
    int32_t offsets[GENERAL_COUNT];
    /* The registers that count from each base. The mask for BASE_NONE has those of every base. */
    uint16_t masks[BASE_COUNT];
    saved_pointer saved;
    bool is_exposed;    /* a pointer that is not followed may lead into the frame */
    bool is_guessed;    /* every path here has a guessed jump */
    uint32_t untracked; /* see untracked.h; kept only if there are rules to check */
} pointers;

static inline stack_base pointers_base_of(const pointers *pointers, unsigned reg)
{
    const uint16_t *masks = pointers->masks;
    return reg >= GENERAL_COUNT || !(masks[BASE_NONE] >> reg & 1) ? BASE_NONE
           : masks[BASE_CFA] >> reg & 1                           ? BASE_CFA
           : masks[BASE_ALIGNED] >> reg & 1                       ? BASE_ALIGNED
                                                                  : BASE_DYNAMIC;
}

/* The same, but BASE_NONE for an address that may be any slot of another base. */
static inline stack_base pointers_fixed_base_of(const pointers *pointers, unsigned reg)
{
    stack_base base = pointers_base_of(pointers, reg);
    return base == BASE_DYNAMIC ? BASE_NONE : base;
}

/* Is the saved pointer in the word at `reg` plus `offset`? */
static inline bool pointers_is_saved_at(const pointers *pointers, unsigned reg, int64_t offset)
{
    return pointers->saved.base && pointers->saved.base == pointers_base_of(pointers, reg) &&
           pointers->saved.slot == pointers->offsets[reg] + offset;
}

static inline bool pointers_know_cfa(const pointers *pointers)
{
    return pointers->masks[BASE_CFA] || pointers->saved.base;
}

#endif
