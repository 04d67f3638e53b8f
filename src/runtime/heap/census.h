/* The objects that have been found, and their numbers: by the table of pages, or by a lent word.
 * Either way a look-up is likely to miss the cache, so they come in batches, whose misses overlap.
 */
#ifndef JITLAMP_HEAP_CENSUS_H
#define JITLAMP_HEAP_CENSUS_H

#include "runtime/heap/pages.h"
#include "runtime/heap/queue.h"

enum {
    CENSUS_BATCH = 128 /* the most objects in one call */
};

/* All zeros is an empty census that uses the table. */
typedef struct census {
    ptrdiff_t word_offset;
    uint32_t count;
    object_queue queue; /* kept, if a word is lent */
    pages pages;
} census;

/* All zeros is the start. */
typedef struct census_cursor {
    pages_cursor pages;
    const void *of_page[PAGES_FAN];
} census_cursor;

/* Objects whose numbers follow each other. */
typedef struct census_run {
    const void *const *objects;
    uint32_t first;
    uint32_t count;
} census_run;

void census_use_word(census *census, ptrdiff_t offset) INTERNAL(census_use_word);

/* Adds those that have not been found before. False if memory ran out. */
bool census_add(census *census, const void *const *objects, size_t count) INTERNAL(census_add);

/* Gives some objects that have been added and not yet taken. Returns how many; 0 if none is left.
 */
size_t census_take(census *census, const void *objects[CENSUS_BATCH]) INTERNAL(census_take);

/* Numbers the objects from 0, once all have been taken. The next two need that. */
void census_seal(census *census) INTERNAL(census_seal);

/* False if any is absent. */
bool census_number(census *census, const void *const *objects, size_t count, uint32_t *numbers)
    INTERNAL(census_number);

/* The run that has an object's number, which lies past all earlier runs of the cursor. */
census_run census_seek(const census *census, census_cursor *cursor, uint32_t number)
    INTERNAL(census_seek);

/* Gives back every lent word as it was, and all memory. */
void census_release(census *census) INTERNAL(census_release);

#endif
