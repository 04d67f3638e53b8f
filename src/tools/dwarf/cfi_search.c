#include "tools/dwarf/cfi_search.h"

#include "containers/keyed.h"
#include "format/dwarf.h"

enum {
    SHORTEST_RECORD = 8
};

typedef struct search_entry {
    uint64_t address;
    uint64_t fde_address;
} search_entry;

static uint64_t read_field(const cfi_search_table *table, cursor *from, unsigned encoding)
{
    return cfi_read_pointer(&table->header, from, encoding, table->header.address_size, 0);
}

cfi_search_table cfi_search_table_read(cfi_section header)
{
    header.data_base = header.address;
    cfi_search_table table = {.header = header};
    cursor from = header.bytes;
    if (!cursor_left(&from) || cursor_byte(&from) != 1) /* the version */
        return table;
    unsigned pointer_encoding = cursor_byte(&from), count_encoding = cursor_byte(&from);
    table.encoding = cursor_byte(&from);
    uint64_t eh_frame_address = read_field(&table, &from, pointer_encoding);
    table.eh_frame_address = from.fault ? 0 : eh_frame_address;
    uint64_t count = read_field(&table, &from, count_encoding);
    table.entries = from;
    table.entry_size = (uint8_t)(2 * cfi_pointer_size(table.encoding, header.address_size));
    if (!from.fault && table.entry_size && count <= cursor_left(&from) / table.entry_size)
        table.count = count;
    return table;
}

static search_entry entry_at(const cfi_search_table *table, uint64_t index)
{
    cursor from = table->entries;
    cursor_skip(&from, index * table->entry_size);
    search_entry entry;
    entry.address = read_field(table, &from, table->encoding);
    entry.fde_address = read_field(table, &from, table->encoding);
    return from.fault ? (search_entry){0, 0} : entry;
}

/* How many entries start at or below an address. */
static uint64_t rank_of(const cfi_search_table *table, uint64_t address)
{
    uint64_t rank = 0;
    for (uint64_t count = table->count; count; count /= 2)
        if (entry_at(table, rank + count / 2).address <= address)
            rank += count - count / 2;
    return rank;
}

/* False unless the entry leads to an FDE that starts where the entry says. */
static bool read_fde(const cfi_search_table *table, const cfi_section *section, uint64_t index,
                     cfi_fde *fde)
{
    search_entry entry = entry_at(table, index);
    return cfi_record_read(section, entry.fde_address - section->address, fde) == CFI_RECORD_FDE &&
           fde->address == entry.address && fde->size;
}

/* A wrong entry sends a binary search to the wrong side, where every other entry sends it back. So
 * the search ends next to that entry, and only the neighbours of a gap need to be checked. */
static bool is_sound_around(const cfi_search_table *table, const cfi_section *section,
                            uint64_t rank)
{
    uint64_t first = rank > 2 ? rank - 2 : 0;
    uint64_t end = rank + 2 < table->count ? rank + 2 : table->count, previous_end = 0;
    for (uint64_t index = first; index < end; index++) {
        cfi_fde fde;
        if (!read_fde(table, section, index, &fde) || fde.address < previous_end)
            return false;
        previous_end = fde.address + fde.size;
    }
    /* If there is room for more entries, the count may be what is wrong. */
    return rank < table->count || cursor_left(&table->entries) / table->entry_size == table->count;
}

cfi_result cfi_search_table_find(const cfi_search_table *table, const cfi_section *section,
                                 uint64_t address, cfi_fde *fde)
{
    if (!table->count)
        return CFI_DAMAGED;
    uint64_t rank = rank_of(table, address);
    if (rank && read_fde(table, section, rank - 1, fde) && address - fde->address < fde->size)
        return CFI_FOUND;
    return is_sound_around(table, section, rank) ? CFI_ABSENT : CFI_DAMAGED;
}

bool cfi_search_table_next_start(const cfi_search_table *table, const cfi_section *section,
                                 uint64_t address, uint64_t *start)
{
    uint64_t rank = rank_of(table, address);
    *start = rank < table->count ? entry_at(table, rank).address : UINT64_MAX;
    return table->count && is_sound_around(table, section, rank);
}

/* Whether the table ends at `offset`, or seems to go on with a record. */
static bool is_boundary(const cfi_section *section, uint64_t offset, cfi_index_options options)
{
    uint64_t size = cursor_left(&section->bytes);
    /* Zeros are also what pads a record, so a terminator counts only if a boundary follows it. */
    for (unsigned words = 0; words < 2 && offset < size; words++, offset += 4) {
        if (cfi_record_end(section, offset) != offset + 4)
            break;
        if (options.ends_at_terminator)
            return true;
    }
    return offset == size || (offset < size && cfi_record_seems_to_start(section, offset));
}

/* A length is believed if it leads to a boundary, or to one damaged record before a boundary. */
static bool has_sound_length(const cfi_section *section, uint64_t offset, cfi_index_options options)
{
    uint64_t end = cfi_record_end(section, offset);
    if (end == UINT64_MAX || is_boundary(section, end, options))
        return end != UINT64_MAX;
    uint64_t next_end = cfi_record_end(section, end);
    return next_end - end >= SHORTEST_RECORD && is_boundary(section, next_end, options);
}

/* After a wrong length, tries each byte for the start of a sound record. */
static uint64_t find_next_record(const cfi_section *section, uint64_t offset,
                                 cfi_index_options options)
{
    for (; offset < cursor_left(&section->bytes); offset++) {
        if (!cfi_record_seems_to_start(section, offset) ||
            !is_boundary(section, cfi_record_end(section, offset), options))
            continue;
        cfi_fde fde;
        cfi_record_kind kind = cfi_record_read(section, offset, &fde);
        if (kind == CFI_RECORD_CIE || (kind == CFI_RECORD_FDE && fde.size))
            break;
    }
    return offset;
}

bool cfi_index_build(cfi_index *index, const cfi_section *section, cfi_index_options options)
{
    uint64_t size = cursor_left(&section->bytes);
    for (uint64_t offset = 0; offset < size && offset <= UINT32_MAX;) {
        cfi_fde fde;
        cfi_record_kind kind = cfi_record_read(section, offset, &fde);
        if (kind == CFI_RECORD_TERMINATOR && options.ends_at_terminator)
            break;
        if (kind != CFI_RECORD_TERMINATOR && !has_sound_length(section, offset, options)) {
            index->has_damage = true;
            offset = find_next_record(section, offset + SHORTEST_RECORD, options);
            continue;
        }
        index->has_damage |= kind == CFI_RECORD_DAMAGED;
        if (kind == CFI_RECORD_FDE && fde.size && (fde.address || !options.skips_address_zero) &&
            !VECTOR_PUSH(&index->ranges,
                         (span){fde.address, fde.address + fde.size, (uint32_t)offset, false}))
            return false;
        offset = cfi_record_end(section, offset);
    }
    return spans_settle(&index->ranges, SPAN_SHORTEST);
}

cfi_result cfi_index_find(const cfi_index *index, const cfi_section *section, uint64_t address,
                          cfi_fde *fde)
{
    const span *found = spans_find(&index->ranges, address);
    if (!found)
        return index->has_damage ? CFI_DAMAGED : CFI_ABSENT;
    return cfi_record_read(section, found->value, fde) == CFI_RECORD_FDE ? CFI_FOUND : CFI_DAMAGED;
}

uint64_t cfi_index_next_start(const cfi_index *index, uint64_t address)
{
    size_t rank = keyed_rank(index->ranges.items, index->ranges.count, sizeof(span), address);
    return rank < index->ranges.count ? index->ranges.items[rank].start : UINT64_MAX;
}

void cfi_index_release(cfi_index *index)
{
    free(index->ranges.items);
    *index = (cfi_index){0};
}
