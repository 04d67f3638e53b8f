/* The table of address pages: a set of objects, with a bit for every 8 bytes of each page that has
 * one. An object's number is its rank in address order, so nothing is stored for it but that bit,
 * and going through the set reads the host's heap from end to end.
 *
 * Addresses are rotated, not shifted. Tagged and unaligned ones then fall in pages of their own. */
#ifndef JITLAMP_HEAP_PAGES_H
#define JITLAMP_HEAP_PAGES_H

#include "base/buffer.h"
#include "runtime/heap/blocks.h"
#include "runtime/heap/ranked.h"

enum {
    PAGES_FAN = 512, /* bits in a page, pages in a span of 2 MB, and spans in a region of 1 GB */
    PAGES_RECENT = 32
};

typedef struct page_span {
    ranked *pages[PAGES_FAN];
} page_span;

typedef struct page_region {
    uint64_t number;
    page_span *spans[PAGES_FAN];
} page_region;

/* All zeros is an empty table. */
typedef struct pages {
    page_region *recent[PAGES_RECENT];
    buffer regions; /* page_region pointers, in order */
    blocks memory;
} pages;

/* All zeros is the start. */
typedef struct pages_cursor {
    size_t page; /* counted through the regions laid end to end */
} pages_cursor;

page_region *pages_search(pages *pages, uint64_t number) INTERNAL(pages_search);

/* Returns the page for an object that has none yet, or NULL. */
ranked *pages_make(pages *pages, const void *object) INTERNAL(pages_make);

/* Numbers the objects from 0. None may be added afterwards. */
void pages_seal(pages *pages) INTERNAL(pages_seal);

/* Moves on to the page that has an object's number, and gives all its objects. Returns how many,
 * and sets the number of the first. */
uint32_t pages_seek(const pages *pages, pages_cursor *cursor, uint32_t number, uint32_t *first,
                    const void *objects[PAGES_FAN]) INTERNAL(pages_seek);

void pages_release(pages *pages) INTERNAL(pages_release);

static inline uint64_t pages_key(const void *object)
{
    return (uintptr_t)object >> 3 | (uintptr_t)object << 61;
}

static inline uint32_t pages_bit(const void *object)
{
    return pages_key(object) % PAGES_FAN;
}

static inline page_region **pages_recent(pages *pages, uint64_t number)
{
    return &pages->recent[(number + (number >> 34) * 4) % PAGES_RECENT];
}

/* The page that holds the object's bit, or NULL. */
static inline ranked *pages_find(pages *pages, const void *object)
{
    uint64_t page = pages_key(object) / PAGES_FAN;
    uint64_t number = page / PAGES_FAN / PAGES_FAN;
    page_region *region = *pages_recent(pages, number);
    if (__builtin_expect(!region || region->number != number, 0))
        region = pages_search(pages, number);
    page_span *span = region ? region->spans[page / PAGES_FAN % PAGES_FAN] : NULL;
    return span ? span->pages[page % PAGES_FAN] : NULL;
}

#endif
