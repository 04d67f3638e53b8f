#include "tools/elf/headers.h"

#include "tools/elf/build_id.h"

static uint64_t read_word(const elf_header *header, cursor *from)
{
    return cursor_number(from, header->is_64_bit ? 8 : 4);
}

static void read_table_size(cursor *from, elf_header_table *table, uint16_t entry_size)
{
    table->entry_size = entry_size;
    table->stated_entry_size = (uint16_t)cursor_number(from, 2);
    table->count = cursor_number(from, 2);
}

void elf_header_extend(elf_header *header, const elf_section *first)
{
    if (!header->sections.count)
        header->sections.count = first->size;
    if (header->segments.count == PN_XNUM)
        header->segments.count = first->info;
    if (header->section_names == SHN_XINDEX)
        header->section_names = first->link;
}

elf_header_result elf_header_read(cursor bytes, elf_header *header)
{
    *header = (elf_header){0};
    if (cursor_left(&bytes) < SELFMAG || memcmp(bytes.at, ELFMAG, SELFMAG) != 0)
        return ELF_HEADER_NOT_ELF;
    if (cursor_left(&bytes) < EI_NIDENT)
        return ELF_HEADER_CUT_SHORT;
    bool is_wide = header->is_64_bit = bytes.at[EI_CLASS] == ELFCLASS64;
    bytes.is_big_endian = header->is_big_endian = bytes.at[EI_DATA] == ELFDATA2MSB;
    header->size = is_wide ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr);

    cursor from = bytes;
    cursor_skip(&from, EI_NIDENT);
    header->type = (uint16_t)cursor_number(&from, 2);
    header->machine = (uint16_t)cursor_number(&from, 2);
    cursor_skip(&from, 4); /* the version */
    header->entry = read_word(header, &from);
    header->segments.offset = read_word(header, &from);
    header->sections.offset = read_word(header, &from);
    cursor_skip(&from, 6); /* the flags, and this header's size */
    read_table_size(&from, &header->segments, is_wide ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr));
    read_table_size(&from, &header->sections, is_wide ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr));
    header->section_names = (uint32_t)cursor_number(&from, 2);
    if (from.fault)
        return ELF_HEADER_CUT_SHORT;

    elf_section first;
    cursor_skip(&bytes, header->sections.offset);
    if (header->sections.offset && elf_section_read(header, &bytes, &first))
        elf_header_extend(header, &first);
    return ELF_HEADER_READ;
}

cursor elf_header_table_cursor(const elf_header_table *table, cursor bytes)
{
    cursor_skip(&bytes, table->offset);
    uint64_t count = table->offset ? table->count : 0;
    return cursor_take(&bytes, count > UINT32_MAX ? UINT64_MAX : count * table->entry_size);
}

bool elf_segment_read(const elf_header *header, cursor *entries, elf_segment *segment)
{
    *segment = (elf_segment){0};
    if (cursor_left(entries) < header->segments.entry_size)
        return false;
    entries->is_big_endian = header->is_big_endian;
    segment->type = (uint32_t)cursor_number(entries, 4);
    if (header->is_64_bit)
        segment->flags = (uint32_t)cursor_number(entries, 4);
    segment->offset = read_word(header, entries);
    segment->address = read_word(header, entries);
    read_word(header, entries); /* the physical address */
    segment->file_size = read_word(header, entries);
    segment->memory_size = read_word(header, entries);
    if (!header->is_64_bit)
        segment->flags = (uint32_t)cursor_number(entries, 4);
    segment->alignment = read_word(header, entries);
    return !entries->fault;
}

bool elf_section_read(const elf_header *header, cursor *entries, elf_section *section)
{
    *section = (elf_section){.name = ""};
    if (cursor_left(entries) < header->sections.entry_size)
        return false;
    entries->is_big_endian = header->is_big_endian;
    section->name_offset = (uint32_t)cursor_number(entries, 4);
    section->type = (uint32_t)cursor_number(entries, 4);
    section->flags = read_word(header, entries);
    section->address = read_word(header, entries);
    section->offset = read_word(header, entries);
    section->size = read_word(header, entries);
    section->link = (uint32_t)cursor_number(entries, 4);
    section->info = (uint32_t)cursor_number(entries, 4);
    section->alignment = read_word(header, entries);
    read_word(header, entries); /* the size of an entry */
    return !entries->fault;
}

bool elf_note_read(cursor *notes, uint64_t alignment, elf_note *note)
{
    if (!cursor_left(notes))
        return false;
    uint64_t mask = alignment == 8 ? 7 : 3;
    uint64_t owner_size = cursor_number(notes, 4), data_size = cursor_number(notes, 4);
    note->type = (uint32_t)cursor_number(notes, 4);
    note->owner = cursor_take(notes, owner_size);
    cursor_skip(notes, -(sizeof(Elf64_Nhdr) + owner_size) & mask);
    note->data = cursor_take(notes, data_size);
    /* The last note may lack its padding. */
    uint64_t padding = -data_size & mask;
    cursor_skip(notes, padding < cursor_left(notes) ? padding : cursor_left(notes));
    return !notes->fault;
}

bool elf_note_is_from(const elf_note *note, const char *owner)
{
    /* Go counts its name's padding as part of it. */
    size_t size = strlen(owner) + 1;
    return cursor_left(&note->owner) >= size && !memcmp(note->owner.at, owner, size);
}

cursor elf_find_build_id(cursor notes, uint64_t alignment)
{
    for (elf_note note; elf_note_read(&notes, alignment, &note);) {
        size_t size = cursor_left(&note.data);
        if (note.type == NT_GNU_BUILD_ID && elf_note_is_from(&note, "GNU") && size >= 2 &&
            size <= LONGEST_BUILD_ID)
            return note.data;
    }
    return notes;
}
