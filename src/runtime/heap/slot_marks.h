/* Which slots of the current object have been reported. Each 64 marks carry the number of the visit
 * that made them, and are void in any other. So nothing is cleared between objects, and a small
 * object costs the same after a huge one. */
#ifndef JITLAMP_HEAP_SLOT_MARKS_H
#define JITLAMP_HEAP_SLOT_MARKS_H

#include "base/buffer.h"

typedef struct slot_marks {
    uint64_t visit; /* from 1 */
    uint64_t bits;
} slot_marks;

/* These work on a buffer of slot_marks. */

static inline bool slot_marks_reach(const buffer *all, uint32_t slot)
{
    return slot / 64 < BUFFER_COUNT(all, slot_marks);
}

/* For a slot that they do not reach. False if memory ran out. */
static inline bool slot_marks_extend(buffer *all, uint32_t slot)
{
    return buffer_zeros(all, ((size_t)slot / 64 + 1) * sizeof(slot_marks) - all->size) != NULL;
}

/* Marks a slot that they reach. False if it had a mark. */
static inline bool slot_marks_claim(buffer *all, uint64_t visit, uint32_t slot)
{
    slot_marks *marks = &BUFFER_ITEMS(all, slot_marks)[slot / 64];
    uint64_t before = marks->visit == visit ? marks->bits : 0;
    *marks = (slot_marks){visit, before | (uint64_t)1 << slot % 64};
    return marks->bits != before;
}

#endif
