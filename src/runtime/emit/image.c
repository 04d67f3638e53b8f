#include "runtime/emit/image.h"

#include "base/memory.h"
#include "format/dwarf.h"
#include "runtime/emit/abbrevs.h"
#include "runtime/emit/frames.h"
#include "runtime/emit/lines.h"

#include <elf.h>

/* Linkers mark the line sequence of discarded code so, and readers skip it. */
#define TOMBSTONE UINT64_MAX

/* Two of these and four more bytes fit in the shortest location list, before its end. */
enum {
    WIDE_ULEB_BYTES = 5
};

static Elf64_Ehdr *file_header(elf_image image)
{
    return (Elf64_Ehdr *)image.bytes;
}

/* One instruction, which the compiler may not move past its neighbours. */
static void store_field(void *at, uint64_t value)
{
    typedef uint64_t __attribute__((aligned(1), may_alias)) unaligned;
    atomic_signal_fence(memory_order_seq_cst);
    *(volatile unaligned *)at = value;
    atomic_signal_fence(memory_order_seq_cst);
}

static Elf64_Sym *symbols_end(elf_image image)
{
    return (Elf64_Sym *)(image_section_bytes(image, SECTION_SYMBOLS) +
                         image_section_header(image, SECTION_SYMBOLS)->sh_size);
}

static Elf64_Sym *symbol_from(elf_image image, uint64_t address)
{
    Elf64_Sym *low = (Elf64_Sym *)image_section_bytes(image, SECTION_SYMBOLS);
    for (Elf64_Sym *high = symbols_end(image); low < high;) {
        Elf64_Sym *middle = low + (high - low) / 2;
        if (middle->st_value < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* A right guess saves the search, most of whose steps miss the cache. */
static Elf64_Sym *symbol_at(elf_image image, uint64_t address, size_t guess)
{
    Elf64_Sym *symbols = (Elf64_Sym *)image_section_bytes(image, SECTION_SYMBOLS);
    bool is_right =
        guess < (size_t)(symbols_end(image) - symbols) && symbols[guess].st_value == address;
    return is_right ? &symbols[guess] : symbol_from(image, address);
}

/* It keeps its address, so the table stays in order. */
static void erase_symbol(Elf64_Sym *symbol)
{
    Elf64_Sym nameless = {.st_info = ELF64_ST_INFO(STB_GLOBAL, STT_NOTYPE), .st_shndx = SHN_UNDEF};
    uint64_t name_and_section;
    memcpy(&name_and_section, &nameless, sizeof name_and_section);
    store_field(symbol, name_and_section);
}

/* It becomes, with its children and the inlined functions before it, an entry with one block of
 * bytes and no meaning. */
static void erase_entry(uint8_t *entry, size_t length)
{
    store_field(entry, ABBREV_ERASED | (uint64_t)(length - 1 - sizeof(uint32_t)) << 8);
}

static uint8_t *write_wide_uleb(uint8_t *out, size_t value)
{
    for (unsigned left = WIDE_ULEB_BYTES; left; left--, value >>= 7)
        *out++ = (uint8_t)((value & 0x7f) | (left > 1 ? 0x80 : 0));
    return out;
}

/* readelf warns of location lists that no entry refers to. So an erased entry's lists become one,
 * which covers no code and has the old bytes for its value, and the entry then refers to that. */
static void erase_locations(uint8_t *entry, size_t length, uint8_t *section, uint32_t lists,
                            size_t list_bytes)
{
    uint8_t *out = section + lists;
    const uint8_t *end_of_list = out + list_bytes - 1;
    *out++ = DW_LLE_offset_pair;
    *out++ = 0;
    *out++ = 0;
    out = write_wide_uleb(out, (size_t)(end_of_list - out) - WIDE_ULEB_BYTES);
    *out++ = DW_OP_implicit_value;
    write_wide_uleb(out, (size_t)(end_of_list - out) - WIDE_ULEB_BYTES);
    memcpy(entry + length - sizeof lists, &lists, sizeof lists);
    store_field(entry, ABBREV_ERASED_WITH_LIST | (uint64_t)(length - 1 - 2 * sizeof(uint32_t))
                                                     << 8);
}

/* The pair's end becomes its start, in as many bytes as before. */
static void erase_offset_pair(uint8_t *end_operand, uint64_t start)
{
    for (bool more = true; more; start >>= 7) {
        more = *end_operand & 0x80;
        *end_operand++ = (uint8_t)((start & 0x7f) | (more ? 0x80 : 0));
    }
}

/* A position in each of a unit's lists of records. */
typedef struct unit_records {
    uint8_t *info;
    uint8_t *ranges;
    uint8_t *lines;
    uint8_t *frames;
    uint8_t *location_section; /* NULL in an object with no scopes */
    uint32_t locations;
    const uint8_t *lengths;
    uint64_t base;
    size_t symbol; /* the next range's index, unless a function has several */
} unit_records;

static const image_unit *unit_of(elf_image image, uint64_t entry)
{
    const image_index *index = image_index_of(image);
    const image_unit *unit = index->units;
    for (size_t left = index->unit_count; left > 1; left -= left / 2)
        if (unit[left / 2].first_entry <= entry)
            unit += left / 2;
    return unit;
}

static unit_records first_records(elf_image image, const image_unit *unit)
{
    const image_index *index = image_index_of(image);
    unit_records records = {
        .info = image_section_bytes(image, SECTION_INFO) + unit->info,
        .ranges = image_section_bytes(image, SECTION_RANGES) + unit->ranges,
        .lines = image_section_bytes(image, SECTION_LINES) + unit->lines,
        .frames = image_section_bytes(image, SECTION_FRAMES) + unit->frames,
        .location_section = unit->locations ? image_section_bytes(image, SECTION_LOCATIONS) : NULL,
        .locations = unit->locations,
        .lengths = image_lengths(index) + unit->lengths,
        .symbol = 1 + (size_t)(unit - index->units) * FUNCTIONS_PER_UNIT,
    };
    memcpy(&records.base, records.ranges + 1, sizeof records.base); /* DW_RLE_base_address */
    records.ranges += 1 + sizeof records.base;
    return records;
}

/* Passes one range's records, and erases them if the range starts at `address`. */
static bool pass_range(unit_records *at, uint64_t address)
{
    const uint8_t *pair = at->ranges + 1;
    uint64_t start = uleb_read(&pair);
    uint8_t *end_operand = at->ranges + (pair - at->ranges);
    uleb_read(&pair);
    size_t info = uleb_read(&at->lengths);
    size_t lines = uleb_read(&at->lengths);
    size_t frames = uleb_read(&at->lengths);
    size_t locations = at->location_section ? uleb_read(&at->lengths) : 0;

    bool found = at->base + start == address;
    if (found) {
        if (info)
            erase_entry(at->info, info);
        if (locations)
            erase_locations(at->info, info, at->location_section, at->locations, locations);
        if (lines)
            store_field(at->lines + SEQUENCE_ADDRESS_AT, TOMBSTONE);
        if (frames)
            store_field(at->frames + FDE_LENGTH_OF_CODE_AT, 0);
        erase_offset_pair(end_operand, start);
    }
    at->ranges += pair - at->ranges;
    at->symbol++;
    at->info += info;
    at->lines += lines;
    at->frames += frames;
    at->locations += (uint32_t)locations;
    return found;
}

static void erase_from(elf_image image, unit_records *at, const code_function *function)
{
    FOR_EACH_RANGE (range, function) {
        while (!pass_range(at, range->start))
            continue;
        erase_symbol(symbol_at(image, range->start, at->symbol - 1));
    }
}

elf_image image_copy(elf_image image)
{
    size_t size = (size_t)((const uint8_t *)image_offsets(image_index_of(image)) - image.bytes);
    uint8_t *bytes = memory_allocate(size);
    return (elf_image){bytes ? memory_copy(bytes, image.bytes, size) : NULL, image.size};
}

void image_erase(elf_image image, const code_function *function)
{
    unit_records records = first_records(image, unit_of(image, function->start));
    erase_from(image, &records, function);
}

uint32_t image_erase_until(elf_image image, const range_node *first, uint64_t end)
{
    uint32_t count = 0;
    const image_unit *unit = NULL;
    unit_records records;
    for (const range_node *range = first; range && range->start < end; range = range_next(range)) {
        if (!range_is_entry(range))
            continue;
        const image_unit *own = unit_of(image, range->start);
        if (!count++ || own != unit)
            records = first_records(image, own);
        unit = own;
        erase_from(image, &records, range);
    }
    return count;
}

void image_narrow(elf_image image, unsigned section, uint64_t start, uint64_t length)
{
    Elf64_Shdr *header = image_section_header(image, section);
    store_field(&header->sh_size, length);
    store_field(&header->sh_addr, start);
    if (!length)
        *header = (Elf64_Shdr){.sh_type = SHT_NULL};
}

void image_split(elf_image image, unsigned section, uint64_t start)
{
    Elf64_Half spare = file_header(image)->e_shnum;
    Elf64_Shdr upper = *image_section_header(image, section);
    upper.sh_size -= start - upper.sh_addr;
    upper.sh_addr = start;
    *image_section_header(image, spare) = upper;
    atomic_signal_fence(memory_order_seq_cst);
    file_header(image)->e_shnum++;
    atomic_signal_fence(memory_order_seq_cst);

    const Elf64_Sym *end = symbols_end(image);
    for (Elf64_Sym *symbol = symbol_from(image, start);
         symbol < end && symbol->st_value - start < upper.sh_size; symbol++)
        if (symbol->st_shndx == section)
            symbol->st_shndx = spare;
}
