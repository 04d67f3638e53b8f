#include "tools/dwarf/cfi_table.h"

void cfi_table_open_bytes(cfi_table *table, const cfi_section *section)
{
    *table = (cfi_table){.section = *section};
}

/* What follows `address` in some memory. Empty if the memory does not hold that address. */
static cfi_section memory_from(cfi_section memory, uint64_t address)
{
    cursor_skip(&memory.bytes, address - memory.address);
    memory.address = address;
    return memory;
}

static void open_by_header(cfi_table *table, const cfi_search_table *header, cfi_section memory)
{
    *table = (cfi_table){.search_table = *header, .index_options.ends_at_terminator = true};
    if (header->eh_frame_address)
        table->section = memory_from(memory, header->eh_frame_address);
}

void cfi_table_open_memory(cfi_table *table, const cfi_section *memory, uint64_t header_address,
                           uint64_t header_size)
{
    cfi_section header = memory_from(*memory, header_address);
    header.bytes = cursor_take(&header.bytes, header_size);
    cfi_search_table search_table = cfi_search_table_read(header);
    open_by_header(table, &search_table, *memory);
}

/* No standard says what textrel and datarel pointers count from. JITs write what gdb reads, and
 * gdb takes these two sections. */
static cfi_section section_of(const elf_file *file, cursor bytes, uint64_t address)
{
    return (cfi_section){.bytes = bytes,
                         .address = address,
                         .text_base = elf_range_of(file, ".text").start,
                         .data_base = elf_range_of(file, ".got").start,
                         .machine = file->machine,
                         .address_size = file->is_64_bit ? 8 : 4};
}

static jitlamp_status open_section(cfi_table *table, const elf_file *file, const char *name,
                                   jitlamp_error *error)
{
    *table = (cfi_table){.index_options.skips_address_zero = !file->has_code_at_zero};
    const elf_section *section = elf_find(file, name);
    if (!section)
        return JITLAMP_OK;
    jitlamp_status status = contents_load(&table->contents, file, name, error);
    if (status)
        cfi_table_close(table);
    else
        table->section = section_of(file, contents_cursor(&table->contents, 0), section->address);
    return status;
}

static cfi_search_table read_header_segment(const elf_file *file)
{
    cursor entries = elf_segments(file);
    for (elf_segment segment; elf_segment_read(&file->header, &entries, &segment);)
        if (segment.type == PT_GNU_EH_FRAME)
            return cfi_search_table_read(
                section_of(file, elf_segment_cursor(file, &segment), segment.address));
    return (cfi_search_table){0};
}

static void open_by_segments(cfi_table *table, const elf_file *file)
{
    cfi_search_table header = read_header_segment(file);
    cursor entries = elf_segments(file);
    for (elf_segment segment; elf_segment_read(&file->header, &entries, &segment);) {
        if (segment.type != PT_LOAD ||
            header.eh_frame_address - segment.address >= segment.file_size)
            continue;
        open_by_header(table, &header,
                       section_of(file, elf_segment_cursor(file, &segment), segment.address));
        return;
    }
}

jitlamp_status cfi_table_open_eh_frame(cfi_table *table, const elf_file *file, jitlamp_error *error)
{
    jitlamp_status status = open_section(table, file, ".eh_frame", error);
    if (status)
        return status;
    /* A separate debug file names the section, and keeps the program headers, but has no bytes. */
    if (!table->contents.size && !elf_range_of(file, ".eh_frame").start)
        open_by_segments(table, file);
    const elf_section *header = elf_find(file, ".eh_frame_hdr");
    if (table->contents.size && header && file->type != ET_REL)
        table->search_table =
            cfi_search_table_read(section_of(file, elf_cursor(file, header), header->address));
    return JITLAMP_OK;
}

jitlamp_status cfi_table_open_debug_frame(cfi_table *table, const elf_file *file,
                                          jitlamp_error *error)
{
    const elf_file *other = file->embedded ? file->embedded : file->stripped;
    if (other && !elf_find(file, ".debug_frame"))
        file = other;
    jitlamp_status status = open_section(table, file, ".debug_frame", error);
    table->section.is_debug_frame = true;
    table->section.shift = file->shift;
    return status;
}

void cfi_table_close(cfi_table *table)
{
    contents_release(&table->contents);
    cfi_index_release(&table->index);
    *table = (cfi_table){0};
}

static bool need_index(cfi_table *table)
{
    if (!table->has_index)
        table->has_index = cfi_index_build(&table->index, &table->section, table->index_options);
    if (!table->has_index)
        cfi_index_release(&table->index);
    return table->has_index;
}

cfi_result cfi_table_find_fde(cfi_table *table, uint64_t address, cfi_fde *fde)
{
    const cfi_section *section = &table->section;
    if (section->bytes.at == section->bytes.end)
        return CFI_ABSENT;
    cfi_result result = cfi_search_table_find(&table->search_table, section, address, fde);
    if (result != CFI_DAMAGED)
        return result;
    return need_index(table) ? cfi_index_find(&table->index, section, address, fde) : CFI_NO_MEMORY;
}

bool cfi_table_find_next_start(cfi_table *table, uint64_t address, uint64_t *start)
{
    const cfi_section *section = &table->section;
    *start = UINT64_MAX;
    if (section->bytes.at == section->bytes.end ||
        cfi_search_table_next_start(&table->search_table, section, address, start))
        return true;
    bool has_index = need_index(table);
    *start = cfi_index_next_start(&table->index, address);
    return has_index;
}

cfi_result cfi_table_find_row(cfi_table *table, uint64_t address, cfi_fde *fde, cfi_row *row)
{
    cfi_result result = cfi_table_find_fde(table, address, fde);
    if (result)
        return result;
    cfi_interpreter interpreter;
    cfi_interpreter_start(&interpreter, &table->section, fde);
    for (const cfi_row *next; (next = cfi_interpreter_next(&interpreter));) {
        if (address < next->end) {
            *row = *next;
            return CFI_FOUND;
        }
    }
    return CFI_DAMAGED;
}
