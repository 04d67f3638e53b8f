#include "tools/snapshot/formats/addresses.h"

static uint64_t entry_of(uint64_t address, uint32_t object)
{
    return (address & ((1 << ADDRESS_PAGE_BITS) - 1)) << 32 | object;
}

static bool share_page(uint64_t address, uint64_t other)
{
    return !((address ^ other) >> ADDRESS_PAGE_BITS);
}

/* Leaves in `starts` where each page ends. */
static bool count_pages(address_index *index, const uint64_t *addresses)
{
    uint64_t number = 0;
    for (uint32_t at = 0; at < index->count; at++) {
        uint64_t page = addresses[at] >> ADDRESS_PAGE_BITS;
        if (!at || !share_page(addresses[at], addresses[at - 1]))
            number = map_get(&index->pages, page);
        if (!number && (!VECTOR_PUSH(&index->starts, 0) ||
                        !map_put(&index->pages, page, number = index->starts.count)))
            return false;
        index->starts.items[number - 1]++;
    }
    for (size_t page = 1; page < index->starts.count; page++)
        index->starts.items[page] += index->starts.items[page - 1];
    return VECTOR_PUSH(&index->starts, index->count);
}

static int compare_entries(const void *left, const void *right)
{
    uint64_t one = *(const uint64_t *)left, other = *(const uint64_t *)right;
    return (one > other) - (one < other);
}

static void sort_page(uint64_t *entries, size_t count)
{
    size_t at = 1;
    while (at < count && entries[at - 1] < entries[at])
        at++;
    if (at < count)
        qsort(entries, count, sizeof *entries, compare_entries);
}

bool address_index_build(address_index *index, const uint64_t *addresses, uint32_t count)
{
    index->count = count;
    if (!count_pages(index, addresses) || !COLUMN_CREATE(index->entries, count))
        return false;
    uint32_t *starts = index->starts.items;
    uint64_t number = 0;
    for (uint32_t at = count; at--;) {
        if (!number || !share_page(addresses[at], addresses[at + 1]))
            number = map_get(&index->pages, addresses[at] >> ADDRESS_PAGE_BITS);
        index->entries[--starts[number - 1]] = entry_of(addresses[at], at);
    }
    for (size_t page = 0; page + 1 < index->starts.count; page++)
        sort_page(index->entries + starts[page], starts[page + 1] - starts[page]);
    return true;
}

uint32_t address_index_find(const address_index *index, uint64_t address)
{
    uint64_t number = map_get(&index->pages, address >> ADDRESS_PAGE_BITS);
    if (!number)
        return NO_NODE;
    const uint32_t *start = &index->starts.items[number - 1];
    const uint64_t *entry = index->entries + start[0], key = entry_of(address, 0);
    for (uint32_t count = start[1] - start[0]; count > 1; count -= count / 2)
        entry += entry[count / 2 - 1] < key ? count / 2 : 0;
    return *entry >> 32 == key >> 32 ? (uint32_t)*entry : NO_NODE;
}

void address_index_release(address_index *index)
{
    map_release(&index->pages);
    free(index->starts.items);
    COLUMN_RELEASE(index->entries, index->count);
    *index = (address_index){0};
}
