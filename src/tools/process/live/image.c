#include "tools/process/live/image.h"

enum {
    MOST_DYNAMIC_ENTRIES = 4096
};

/* The sections' names, and where each begins. */
static const char names[] = "\0.text\0.data\0.note\0.dynsym\0.dynstr\0.shstrtab";

enum {
    NAME_TEXT = 1,
    NAME_DATA = 7,
    NAME_NOTE = 13,
    NAME_SYMBOLS = 19,
    NAME_STRINGS = 27,
    NAME_NAMES = 35
};

typedef struct builder {
    process *process;
    const loaded_headers *headers;
    uint64_t bias;
    VECTOR(uint8_t) bytes;
    VECTOR(Elf64_Shdr) sections;
    bool has_failed;
} builder;

/* The addresses are those in memory. */
typedef struct dynamic_tables {
    uint64_t symbols;
    uint64_t strings;
    uint64_t string_bytes;
    uint64_t hash;
    uint64_t gnu_hash;
} dynamic_tables;

/* The sizes come from the process, so they are bounded by its memory. NULL after any failure. */
static uint8_t *room_at(builder *builder, uint64_t offset, uint64_t size)
{
    process *process = builder->process;
    builder->has_failed |= offset > process->memory_size || size > process->memory_size;
    size_t count = builder->bytes.count, more = offset + size > count ? offset + size - count : 0;
    if (builder->has_failed || (builder->has_failed = !process_allocated(
                                    process, VECTOR_RESERVE(&builder->bytes, more + 1))))
        return NULL;
    memset(builder->bytes.items + count, 0, more);
    builder->bytes.count += more;
    return builder->bytes.items + offset;
}

static uint64_t next_offset(const builder *builder)
{
    return (builder->bytes.count + 7) & -(uint64_t)8;
}

static void add_section(builder *builder, Elf64_Shdr section)
{
    builder->has_failed |=
        !process_allocated(builder->process, VECTOR_PUSH(&builder->sections, section));
}

/* A table that cannot be read is left out. Returns its bytes, which the next addition may move. */
static uint8_t *add_table(builder *builder, uint64_t address, Elf64_Shdr section)
{
    uint8_t last;
    if (section.sh_size > builder->headers->extent ||
        !process_read(builder->process, address + section.sh_size - 1, &last, 1))
        return NULL;
    section.sh_offset = next_offset(builder);
    uint8_t *room = room_at(builder, section.sh_offset, section.sh_size);
    if (!room || !process_read(builder->process, address, room, section.sh_size))
        return NULL;
    add_section(builder, section);
    return room;
}

/* The process has changed its writable data, so that is not passed off as the file's. */
static void add_segment(builder *builder, const elf_segment *segment)
{
    bool is_code = segment->flags & PF_X, is_kept = is_code || !(segment->flags & PF_W);
    uint8_t *room = room_at(builder, segment->offset, segment->file_size);
    if (room && (is_kept || !segment->offset))
        builder->has_failed |= !process_read(builder->process, builder->bias + segment->address,
                                             room, segment->file_size);
    add_section(builder,
                (Elf64_Shdr){.sh_name = is_code ? NAME_TEXT : NAME_DATA,
                             .sh_type = is_kept ? SHT_PROGBITS : SHT_NOBITS,
                             .sh_flags = SHF_ALLOC | (is_code ? SHF_EXECINSTR : 0) |
                                         (segment->flags & PF_W ? SHF_WRITE : 0),
                             .sh_addr = segment->address,
                             .sh_offset = segment->offset,
                             .sh_size = is_kept ? segment->file_size : segment->memory_size});
}

/* glibc's loader adds the bias to these entries in place, and musl's does not. */
static dynamic_tables read_dynamic(const builder *builder, const elf_segment *segment)
{
    dynamic_tables tables = {0};
    uint64_t start = builder->bias + builder->headers->first_address;
    Elf64_Dyn entry;
    for (size_t at = 0;
         at < MOST_DYNAMIC_ENTRIES &&
         process_read(builder->process, builder->bias + segment->address + at * sizeof entry,
                      &entry, sizeof entry) &&
         entry.d_tag != DT_NULL;
         at++) {
        uint64_t value = entry.d_un.d_val;
        uint64_t address = value - start < builder->headers->extent ? value : value + builder->bias;
        if (entry.d_tag == DT_SYMTAB)
            tables.symbols = address;
        else if (entry.d_tag == DT_STRTAB)
            tables.strings = address;
        else if (entry.d_tag == DT_STRSZ)
            tables.string_bytes = value;
        else if (entry.d_tag == DT_HASH)
            tables.hash = address;
        else if (entry.d_tag == DT_GNU_HASH)
            tables.gnu_hash = address;
    }
    return tables;
}

/* Only a hash table tells the number of symbols. In GNU's, the last symbol is the one that ends the
 * chain of the highest bucket. */
static uint64_t count_symbols(const builder *builder, const dynamic_tables *tables)
{
    process *process = builder->process;
    uint64_t most = builder->headers->extent / sizeof(uint32_t), last = 0;
    struct {
        uint32_t buckets, first_symbol, filter_words, shift;
    } header;
    uint32_t word;
    if (tables->hash)
        return process_read(process, tables->hash + sizeof word, &word, sizeof word) ? word : 0;
    if (!process_read(process, tables->gnu_hash, &header, sizeof header) || header.buckets > most)
        return 0;
    uint64_t at = tables->gnu_hash + sizeof header + header.filter_words * sizeof(uint64_t);
    for (uint32_t bucket = 0; bucket < header.buckets; bucket++, at += sizeof word) {
        if (!process_read(process, at, &word, sizeof word))
            return 0;
        last = word > last ? word : last;
    }
    for (; last >= header.first_symbol && last < most; last++)
        if (!process_read(process, at + (last - header.first_symbol) * sizeof word, &word,
                          sizeof word) ||
            word & 1)
            return last + 1;
    return 0;
}

static uint16_t section_at(const builder *builder, uint64_t address)
{
    for (size_t at = 1; at < builder->sections.count; at++) {
        const Elf64_Shdr *section = &builder->sections.items[at];
        if (section->sh_flags & SHF_ALLOC && address - section->sh_addr < section->sh_size)
            return (uint16_t)at;
    }
    return SHN_UNDEF;
}

static void add_symbols(builder *builder, dynamic_tables tables)
{
    uint64_t count = count_symbols(builder, &tables);
    if (!count || !add_table(builder, tables.strings,
                             (Elf64_Shdr){.sh_name = NAME_STRINGS,
                                          .sh_type = SHT_STRTAB,
                                          .sh_size = tables.string_bytes}))
        return;
    Elf64_Sym *symbols =
        (Elf64_Sym *)add_table(builder, tables.symbols,
                               (Elf64_Shdr){.sh_name = NAME_SYMBOLS,
                                            .sh_type = SHT_DYNSYM,
                                            .sh_size = count * sizeof *symbols,
                                            .sh_link = (uint32_t)builder->sections.count - 1,
                                            .sh_entsize = sizeof *symbols});
    for (size_t at = 0; symbols && at < count; at++)
        if (symbols[at].st_shndx != SHN_UNDEF && symbols[at].st_shndx < SHN_LORESERVE)
            symbols[at].st_shndx = section_at(builder, symbols[at].st_value);
}

static void add_section_headers(builder *builder)
{
    uint64_t offset = next_offset(builder);
    uint8_t *room = room_at(builder, offset, sizeof names);
    if (room)
        memcpy(room, names, sizeof names);
    add_section(builder, (Elf64_Shdr){.sh_name = NAME_NAMES,
                                      .sh_type = SHT_STRTAB,
                                      .sh_offset = offset,
                                      .sh_size = sizeof names});
    offset = next_offset(builder);
    size_t count = builder->sections.count;
    room = room_at(builder, offset, count * sizeof(Elf64_Shdr));
    if (!room)
        return;
    memcpy(room, builder->sections.items, count * sizeof(Elf64_Shdr));
    Elf64_Ehdr *header = (Elf64_Ehdr *)builder->bytes.items;
    header->e_shoff = offset;
    header->e_shentsize = sizeof(Elf64_Shdr);
    header->e_shnum = (uint16_t)count;
    header->e_shstrndx = (uint16_t)(count - 1);
}

bool image_rebuild(process *process, uint64_t start, const loaded_headers *headers, input *image)
{
    builder builder = {
        .process = process, .headers = headers, .bias = start - headers->first_address};
    elf_segment segment;
    add_section(&builder, (Elf64_Shdr){0});
    for (cursor all = headers->segments; elf_segment_read(&headers->file, &all, &segment);)
        if (segment.type == PT_LOAD)
            add_segment(&builder, &segment);
    bool has_symbols = false;
    for (cursor all = headers->segments; elf_segment_read(&headers->file, &all, &segment);) {
        if (segment.type == PT_NOTE && segment.file_size <= SMALLEST_PAGE)
            add_table(&builder, builder.bias + segment.address,
                      (Elf64_Shdr){.sh_name = NAME_NOTE,
                                   .sh_type = SHT_NOTE,
                                   .sh_size = segment.file_size,
                                   .sh_addralign = segment.alignment});
        if (segment.type == PT_DYNAMIC && !has_symbols)
            add_symbols(&builder, read_dynamic(&builder, &segment));
        has_symbols |= segment.type == PT_DYNAMIC;
    }
    add_section_headers(&builder);
    free(builder.sections.items);
    if (builder.has_failed)
        free(builder.bytes.items);
    else
        *image = (input){builder.bytes.items, builder.bytes.count, NULL};
    return !builder.has_failed;
}
