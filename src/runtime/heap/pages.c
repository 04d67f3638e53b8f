#include "runtime/heap/pages.h"

enum {
    PAGE_CELLS = RANKED_CELLS(PAGES_FAN),
    PAGES_IN_REGION = PAGES_FAN * PAGES_FAN
};

static page_region **regions(const pages *pages)
{
    return BUFFER_ITEMS(&pages->regions, page_region *);
}

static size_t region_count(const pages *pages)
{
    return BUFFER_COUNT(&pages->regions, page_region *);
}

static size_t regions_below(const pages *pages, uint64_t number)
{
    size_t low = 0;
    for (size_t high = region_count(pages); low < high;) {
        size_t middle = (low + high) / 2;
        if (regions(pages)[middle]->number < number)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

page_region *pages_search(pages *pages, uint64_t number)
{
    size_t at = regions_below(pages, number);
    if (at == region_count(pages) || regions(pages)[at]->number != number)
        return NULL;
    return *pages_recent(pages, number) = regions(pages)[at];
}

static page_region *add_region(pages *pages, uint64_t number)
{
    size_t at = regions_below(pages, number);
    size_t later = region_count(pages) - at;
    page_region *region = blocks_take(&pages->memory, sizeof *region);
    if (!region || !buffer_zeros(&pages->regions, sizeof(page_region *)))
        return NULL;
    region->number = number;
    page_region **slot = regions(pages) + at;
    memmove((void *)(slot + 1), (void *)slot, later * sizeof(page_region *));
    return *slot = region;
}

ranked *pages_make(pages *pages, const void *object)
{
    uint64_t page = pages_key(object) / PAGES_FAN;
    page_region *region = pages_search(pages, page / PAGES_IN_REGION);
    if (!region && !(region = add_region(pages, page / PAGES_IN_REGION)))
        return NULL;
    page_span **span = &region->spans[page / PAGES_FAN % PAGES_FAN];
    if (!*span && !(*span = blocks_take(&pages->memory, sizeof **span)))
        return NULL;
    ranked *cells = blocks_take(&pages->memory, PAGE_CELLS * sizeof *cells);
    return (*span)->pages[page % PAGES_FAN] = cells;
}

/* Returns the next page or NULL, and sets the key of its first bit. */
static ranked *next_page(const pages *pages, pages_cursor *cursor, uint64_t *key)
{
    while (cursor->page / PAGES_IN_REGION < region_count(pages)) {
        const page_region *region = regions(pages)[cursor->page / PAGES_IN_REGION];
        size_t within = cursor->page % PAGES_IN_REGION;
        const page_span *span = region->spans[within / PAGES_FAN];
        cursor->page += span ? 1 : PAGES_FAN;
        if (span && span->pages[within % PAGES_FAN]) {
            *key = (region->number * PAGES_IN_REGION + within) * PAGES_FAN;
            return span->pages[within % PAGES_FAN];
        }
    }
    return NULL;
}

void pages_seal(pages *pages)
{
    pages_cursor cursor = {0};
    uint64_t key;
    uint32_t count = 0;
    for (ranked *page; (page = next_page(pages, &cursor, &key));)
        count = ranked_seal(page, PAGE_CELLS, count);
}

static uint32_t number_after(const ranked *page)
{
    return page[PAGE_CELLS - 1].before + ranked_count_bits(page[PAGE_CELLS - 1].bits);
}

uint32_t pages_seek(const pages *pages, pages_cursor *cursor, uint32_t number, uint32_t *first,
                    const void *objects[PAGES_FAN])
{
    uint64_t key = 0;
    const ranked *page;
    do
        page = next_page(pages, cursor, &key);
    while (number_after(page) <= number);
    *first = page->before;
    uintptr_t start = key << 3 | key >> 61;
    size_t count = 0;
    for (size_t at = 0; at < PAGE_CELLS; at += 2)
        for (uint64_t bits = page[at].bits | (uint64_t)page[at + 1].bits << 32; bits;
             bits &= bits - 1)
            objects[count++] = (const void *)(start + (at * 32 + __builtin_ctzll(bits)) * 8);
    return (uint32_t)count;
}

void pages_release(pages *pages)
{
    buffer_release(&pages->regions);
    blocks_release(&pages->memory);
}
