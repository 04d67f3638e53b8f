#include "support/listed.h"

#include "support/require.h"
#include "support/sample.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>

void spans_grow(spans *list)
{
    list->capacity = 4 * list->capacity + 8;
    span *grown = realloc(list->items, list->capacity * sizeof *grown);
    REQUIRE(grown);
    list->items = grown;
}

void spans_release(spans *list)
{
    free(list->items);
    *list = (spans){0};
}

static int by_start(const void *left, const void *right)
{
    const span *one = left;
    const span *other = right;
    return (one->start > other->start) - (one->start < other->start);
}

void spans_sort(spans *list)
{
    if (list->count)
        qsort(list->items, list->count, sizeof(span), by_start);
}

void spans_require_apart(spans *list)
{
    spans_sort(list);
    for (size_t index = 1; index < list->count; index++)
        REQUIRE(list->items[index - 1].end <= list->items[index].start);
}

size_t spans_from(const spans *list, uint64_t address)
{
    size_t low = 0;
    for (size_t high = list->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (list->items[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const span *spans_overlap(const spans *list, uint64_t start, uint64_t end)
{
    size_t index = spans_from(list, start);
    return index < list->count && list->items[index].start < end ? &list->items[index] : NULL;
}

static bool read_symbols(const Elf64_Ehdr *file, const Elf64_Shdr *table, const Elf64_Shdr *header,
                         spans *symbols)
{
    const Elf64_Sym *symbol = (const void *)((const char *)file + header->sh_offset);
    const char *names = (const char *)file + table[header->sh_link].sh_offset;
    bool all_inside = true;
    for (size_t left = header->sh_size / sizeof *symbol; left; left--, symbol++) {
        if (symbol->st_shndx == SHN_UNDEF) {
            REQUIRE(!symbol->st_name);
            continue;
        }
        const char *suffix;
        span item = {symbol->st_value, symbol->st_value + symbol->st_size,
                     sample_id(names + symbol->st_name, &suffix), false};
        item.is_entry = !*suffix;
        REQUIRE(item.is_entry || !strcmp(suffix, ".cold"));
        REQUIRE(symbol->st_shndx < file->e_shnum);
        const Elf64_Shdr *text = &table[symbol->st_shndx];
        all_inside &= text->sh_addr <= item.start && item.end <= text->sh_addr + text->sh_size;
        spans_append(symbols, item);
    }
    return all_inside;
}

void *listed_probe_symbol(const char *name)
{
    const uint8_t *file = listed_first()->symfile_addr;
    const Elf64_Shdr *table = (const void *)(file + ((const Elf64_Ehdr *)file)->e_shoff);
    const Elf64_Shdr *header = table;
    while (header->sh_type != SHT_SYMTAB)
        header++;
    const char *names = (const char *)file + table[header->sh_link].sh_offset;
    const Elf64_Sym *symbol = (const void *)(file + header->sh_offset);
    while (strcmp(names + symbol->st_name, name) != 0)
        symbol++;
    return (void *)(uintptr_t)symbol->st_value;
}

bool listed_read(const jit_code_entry *entry, spans *sections, spans *symbols)
{
    const Elf64_Ehdr *file = (const void *)entry->symfile_addr;
    const Elf64_Shdr *table = (const void *)(entry->symfile_addr + file->e_shoff);
    REQUIRE(!memcmp(file->e_ident, ELFMAG, SELFMAG));
    REQUIRE(file->e_shoff + file->e_shnum * sizeof *table <= entry->symfile_size);
    if (entry == listed_first())
        return true; /* the probe, which has no code */
    bool all_inside = true;
    for (const Elf64_Shdr *header = table; header < table + file->e_shnum; header++) {
        if (header->sh_flags & SHF_ALLOC)
            spans_append(sections, (span){.start = header->sh_addr,
                                          .end = header->sh_addr + header->sh_size});
        else
            REQUIRE(header->sh_offset + header->sh_size <= entry->symfile_size);
        if (header->sh_type == SHT_SYMTAB)
            all_inside &= read_symbols(file, table, header, symbols);
    }
    return all_inside;
}

listed_totals listed_read_all(spans *symbols)
{
    spans sections = {0};
    size_t entries = 0;
    const jit_code_entry *previous = NULL;
    for (const jit_code_entry *entry = listed_first(); entry; entry = entry->next_entry) {
        REQUIRE(entry->prev_entry == previous);
        REQUIRE(listed_read(entry, &sections, symbols));
        previous = entry;
        entries++;
    }
    spans_require_apart(&sections);
    listed_totals totals = {entries - 2, sections.count, symbols->count};
    spans_release(&sections);
    return totals;
}

listed_totals listed_count(void)
{
    spans symbols = {0};
    listed_totals totals = listed_read_all(&symbols);
    spans_release(&symbols);
    return totals;
}

uint64_t listed_digest(void)
{
    uint64_t digest = 0;
    for (const jit_code_entry *entry = listed_first(); entry; entry = entry->next_entry) {
        if (!entry->prev_entry)
            continue;
        digest = digest * 31 + (uintptr_t)entry;
        for (size_t at = 0; at + sizeof digest <= entry->symfile_size; at += sizeof digest) {
            uint64_t word;
            memcpy(&word, entry->symfile_addr + at, sizeof word);
            digest = digest * 0x100000001b3U + word;
        }
    }
    return digest;
}
