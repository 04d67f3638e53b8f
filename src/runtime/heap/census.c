#include "runtime/heap/census.h"

#include "base/memory.h"

enum {
    LOOK_AHEAD = 12 /* objects, whose first bytes are fetched while earlier ones are described */
};

static census_chunk **chunks(const census *census)
{
    return BUFFER_ITEMS(&census->chunks, census_chunk *);
}

static const void *object_at(const census *census, uint32_t place)
{
    return census_chunk_of(census, place)->objects[place % CENSUS_CHUNK];
}

bool census_add_chunk(census *census)
{
    if (!buffer_reserve(&census->chunks, sizeof(census_chunk *)))
        return false;
    size_t words = census->has_lent_word ? CENSUS_CHUNK * sizeof(uint32_t) : 0;
    census_chunk *chunk = census->spare ? census->spare : memory_allocate(sizeof *chunk + words);
    census->spare = NULL;
    if (chunk)
        buffer_pointer(&census->chunks, chunk);
    return chunk != NULL;
}

const void *census_take(census *census)
{
    if (census->taken == census->count)
        return NULL;
    uint32_t place = census->taken++;
    const void *object = object_at(census, place);
    if (census->count - place > LOOK_AHEAD)
        __builtin_prefetch(object_at(census, place + LOOK_AHEAD));
    if (census->taken % CENSUS_CHUNK == 0 && !census->has_lent_word) {
        memory_release(census->spare);
        census->spare = census_chunk_of(census, place);
        chunks(census)[place / CENSUS_CHUNK] = NULL;
    }
    return object;
}

void census_seal(census *census)
{
    pages_seal(&census->pages);
}

size_t census_next(const census *census, census_cursor *cursor, const void *const **objects)
{
    if (!census->has_lent_word) {
        *objects = cursor->of_page;
        return pages_next(&census->pages, &cursor->pages, cursor->of_page);
    }
    size_t first = cursor->chunk * CENSUS_CHUNK;
    if (first >= census->count)
        return 0;
    *objects = chunks(census)[cursor->chunk++]->objects;
    return census->count - first < CENSUS_CHUNK ? census->count - first : CENSUS_CHUNK;
}

void census_release(census *census)
{
    /* Last first: two objects that were wrongly given the same word still leave it as it was. */
    for (uint32_t place = census->has_lent_word ? census->count : 0; place--;)
        memcpy(census_word(census, object_at(census, place)),
               &census_chunk_of(census, place)->lent_words[place % CENSUS_CHUNK], sizeof place);
    for (size_t at = 0; at < BUFFER_COUNT(&census->chunks, census_chunk *); at++)
        memory_release(chunks(census)[at]);
    memory_release(census->spare);
    buffer_release(&census->chunks);
    pages_release(&census->pages);
}
