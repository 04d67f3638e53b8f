#include "tools/dwarf/symbol_extents.h"

#include "tools/dwarf/cfi_table.h"

typedef struct extent_finder {
    const elf_file *named;
    cfi_table eh_frame;
    bool is_out_of_memory;
} extent_finder;

/* A table of exported symbols alone says nothing about what follows one. */
static uint64_t end_of_exported(extent_finder *finder, uint64_t address)
{
    cfi_fde fde;
    cfi_result result = cfi_table_find_fde(&finder->eh_frame, address, &fde);
    finder->is_out_of_memory |= result == CFI_NO_MEMORY;
    return address + (result == CFI_FOUND && fde.address == address ? fde.size : 1);
}

/* The furthest that a symbol with no size may reach, if no other symbol comes first. */
static uint64_t furthest_end(extent_finder *finder, uint64_t address)
{
    const elf_file *named = finder->named;
    const elf_section *section = elf_section_at(named, address - named->shift);
    if (!section)
        return address;
    uint64_t end = UINT64_MAX, section_end = section->address + section->size + named->shift;
    if (named->sections[named->symbol_table].type == SHT_DYNSYM)
        end = end_of_exported(finder, address);
    else if (section->flags & SHF_EXECINSTR)
        finder->is_out_of_memory |= !cfi_table_find_next_start(&finder->eh_frame, address, &end);
    return end < section_end ? end : section_end;
}

static bool add_extents(symbol_table *table, extent_finder *finder)
{
    loaded_symbol *symbols = table->symbols.items;
    for (size_t at = 0; finder->named->shift && at < table->symbols.count; at++)
        symbols[at].address += finder->named->shift;
    for (size_t at = 0; at < table->symbols.count; at++) {
        uint64_t start = symbols[at].address;
        uint64_t next = at + 1 < table->symbols.count ? symbols[at + 1].address : UINT64_MAX;
        if (next == start) /* The last alias stands for them all. */
            continue;
        uint64_t end = symbols[at].size ? start + symbols[at].size : furthest_end(finder, start);
        if (!symbols[at].size && next < end)
            end = next;
        if (end > start && !VECTOR_PUSH(&table->extents, (span){start, end, (uint32_t)at, false}))
            return false;
    }
    return !finder->is_out_of_memory && spans_settle(&table->extents, SPAN_SHORTEST);
}

bool symbol_table_build_with_extents(symbol_table *table, const elf_file *named,
                                     const elf_file *loaded)
{
    extent_finder finder = {.named = named};
    jitlamp_error error;
    /* An unwind table that cannot be read is empty, and costs no names. */
    bool is_whole =
        cfi_table_open_eh_frame(&finder.eh_frame, loaded, &error) != JITLAMP_ERROR_NO_MEMORY &&
        symbol_table_build(table, named) && add_extents(table, &finder);
    cfi_table_close(&finder.eh_frame);
    return is_whole;
}
