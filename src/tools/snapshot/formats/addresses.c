#include "tools/snapshot/formats/addresses.h"

/* A slot is an address without the bits of its alignment. */
enum {
    WORD_SLOTS = 32,
    PAGE_WORDS = 32,
    PAGE_SLOTS = WORD_SLOTS * PAGE_WORDS
};

/* The builtin is a call of libgcc, unless the target is known to have an instruction. */
static inline uint32_t count_bits(uint32_t bits)
{
    bits -= bits >> 1 & 0x55555555;
    bits = (bits & 0x33333333) + (bits >> 2 & 0x33333333);
    return ((bits + (bits >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24;
}

static inline address_word *word_of(const address_index *index, size_t page_end, uint64_t slot)
{
    return &index->words.items[page_end - PAGE_WORDS + slot % PAGE_SLOTS / WORD_SLOTS];
}

/* Gives the index after its last word, or 0 when memory has run out. */
static size_t add_page(address_index *index, uint64_t page)
{
    if (!VECTOR_RESERVE(&index->words, PAGE_WORDS))
        return 0;
    memset(index->words.items + index->words.count, 0, PAGE_WORDS * sizeof(address_word));
    index->words.count += PAGE_WORDS;
    return map_put(&index->pages, page, index->words.count) ? index->words.count : 0;
}

static bool mark_slots(address_index *index, const uint64_t *addresses)
{
    size_t page_end = 0;
    uint64_t page = 0;
    for (uint32_t at = 0; at < index->count; at++) {
        uint64_t slot = addresses[at] >> index->alignment_bits;
        if (!page_end || slot / PAGE_SLOTS != page) {
            page = slot / PAGE_SLOTS;
            if (!(page_end = map_get(&index->pages, page)) && !(page_end = add_page(index, page)))
                return false;
        }
        word_of(index, page_end, slot)->bits |= 1U << slot % WORD_SLOTS;
    }
    return true;
}

static inline uint32_t rank_in(const address_word *word, uint64_t slot)
{
    return word->rank + count_bits(word->bits & ((1U << slot % WORD_SLOTS) - 1));
}

/* Backwards, so that an address that comes twice is left with its first place. */
static void list_objects(address_index *index, const uint64_t *addresses)
{
    size_t page_end = 0;
    uint64_t page = 0;
    for (uint32_t at = index->count; at--;) {
        uint64_t slot = addresses[at] >> index->alignment_bits;
        if (!page_end || slot / PAGE_SLOTS != page)
            page_end = map_get(&index->pages, page = slot / PAGE_SLOTS);
        index->objects[rank_in(word_of(index, page_end, slot), slot)] = at;
    }
}

bool address_index_build(address_index *index, const uint64_t *addresses, uint32_t count)
{
    uint64_t all_bits = (uint64_t)1 << 63;
    for (uint32_t at = 0; at < count; at++)
        all_bits |= addresses[at];
    index->alignment_bits = (unsigned)__builtin_ctzll(all_bits);
    index->count = count;
    if (!mark_slots(index, addresses) || !COLUMN_CREATE(index->objects, count))
        return false;
    uint32_t rank = 0;
    for (size_t at = 0; at < index->words.count; at++) {
        index->words.items[at].rank = rank;
        rank += count_bits(index->words.items[at].bits);
    }
    list_objects(index, addresses);
    return true;
}

uint32_t address_index_find(const address_index *index, uint64_t address)
{
    uint64_t slot = address >> index->alignment_bits;
    size_t page_end = map_get(&index->pages, slot / PAGE_SLOTS);
    if (!page_end || slot << index->alignment_bits != address)
        return NO_NODE;
    const address_word *word = word_of(index, page_end, slot);
    return word->bits >> slot % WORD_SLOTS & 1 ? index->objects[rank_in(word, slot)] : NO_NODE;
}

void address_index_release(address_index *index)
{
    map_release(&index->pages);
    free(index->words.items);
    COLUMN_RELEASE(index->objects, index->count);
    *index = (address_index){0};
}
