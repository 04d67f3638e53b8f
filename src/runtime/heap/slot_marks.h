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

/* Marks a slot, in a buffer of slot_marks. False if it had a mark, or if the buffer has failed. */
static inline bool slot_marks_claim(buffer *all, uint64_t visit, uint32_t slot)
{
    size_t needed = ((size_t)slot / 64 + 1) * sizeof(slot_marks);
    if (needed > all->size && !buffer_zeros(all, needed - all->size))
        return false;
    slot_marks *marks = &BUFFER_ITEMS(all, slot_marks)[slot / 64];
    uint64_t before = marks->visit == visit ? marks->bits : 0;
    *marks = (slot_marks){visit, before | (uint64_t)1 << slot % 64};
    return marks->bits != before;
}

#endif
