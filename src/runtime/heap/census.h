/* The objects that have been found, and their numbers: by the table of pages, or by a lent word.
 *
 * Both keep a queue of objects in the order of finding. The table drops it as it is read. A lent
 * word holds the object's place in the queue, and counts as a mark only if the queue has that
 * object there. So it need not be clear beforehand. */
#ifndef JITLAMP_HEAP_CENSUS_H
#define JITLAMP_HEAP_CENSUS_H

#include "runtime/heap/pages.h"

#define CENSUS_ABSENT RANKED_ABSENT

enum {
    CENSUS_CHUNK = 2048
};

typedef struct census_chunk {
    const void *objects[CENSUS_CHUNK];
    uint32_t lent_words[]; /* what they held, if they are lent */
} census_chunk;

/* All zeros, but for the first two fields, is an empty census. */
typedef struct census {
    bool has_lent_word;
    ptrdiff_t word_offset;
    uint32_t count;
    uint32_t taken; /* from the queue */
    buffer chunks;  /* census_chunk pointers */
    census_chunk *spare;
    pages pages;
} census;

/* All zeros is the start. */
typedef struct census_cursor {
    pages_cursor pages;
    size_t chunk;
    const void *of_page[PAGES_FAN];
} census_cursor;

bool census_add_chunk(census *census) INTERNAL(census_add_chunk);

/* The next object of the queue, or NULL. */
const void *census_take(census *census) INTERNAL(census_take);

/* Numbers the objects from 0. None may be added afterwards. */
void census_seal(census *census) INTERNAL(census_seal);

/* Points to the next few objects in the order of their numbers. Returns how many; 0 at the end. */
size_t census_next(const census *census, census_cursor *cursor, const void *const **objects)
    INTERNAL(census_next);

/* Gives back every lent word as it was, and all memory. */
void census_release(census *census) INTERNAL(census_release);

static inline census_chunk *census_chunk_of(const census *census, uint32_t place)
{
    return BUFFER_ITEMS(&census->chunks, census_chunk *)[place / CENSUS_CHUNK];
}

static inline void *census_word(const census *census, const void *object)
{
    return (char *)object + census->word_offset;
}

/* With the table of pages, only once it is sealed. */
static inline uint32_t census_number(census *census, const void *object)
{
    if (!census->has_lent_word) {
        const ranked *page = pages_find(&census->pages, object);
        return page ? ranked_place(page, pages_bit(object)) : CENSUS_ABSENT;
    }
    uint32_t place;
    memcpy(&place, census_word(census, object), sizeof place);
    bool is_marked = place < census->count &&
                     census_chunk_of(census, place)->objects[place % CENSUS_CHUNK] == object;
    return is_marked ? place : CENSUS_ABSENT;
}

/* Queues the object unless it has been found before. False if memory ran out. */
static inline bool census_add(census *census, const void *object)
{
    if (!census->has_lent_word) {
        ranked *page = pages_find(&census->pages, object);
        if (!page && !(page = pages_make(&census->pages, object)))
            return false;
        if (ranked_has(page, pages_bit(object)))
            return true;
        ranked_add(page, pages_bit(object));
    } else if (census_number(census, object) != CENSUS_ABSENT) {
        return true;
    }
    uint32_t place = census->count;
    if (place % CENSUS_CHUNK == 0 && !census_add_chunk(census))
        return false;
    census_chunk *chunk = census_chunk_of(census, place);
    chunk->objects[place % CENSUS_CHUNK] = object;
    if (census->has_lent_word) {
        memcpy(&chunk->lent_words[place % CENSUS_CHUNK], census_word(census, object), sizeof place);
        memcpy(census_word(census, object), &place, sizeof place);
    }
    census->count++;
    return true;
}

#endif
