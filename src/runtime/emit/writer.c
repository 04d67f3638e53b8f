#include "runtime/emit/writer.h"

#include "base/memory.h"
#include "runtime/emit/abbrevs.h"
#include "runtime/emit/frames.h"
#include "runtime/emit/units.h"

static const struct section_names {
    char none[1];
    char symbols[sizeof ".symtab"];
    char frames[sizeof ".eh_frame"];
    char strings[sizeof ".strtab"];
    char info[sizeof ".debug_info"];
    char ranges[sizeof ".debug_rnglists"];
    char lines[sizeof ".debug_line"];
    char abbrevs[sizeof ".debug_abbrev"];
    char section_names[sizeof ".shstrtab"];
    char debug_strings[sizeof ".debug_str"];
    char text[sizeof ".text"];
    char locations[sizeof ".debug_loclists"];
} section_names = {"",
                   ".symtab",
                   ".eh_frame",
                   ".strtab",
                   ".debug_info",
                   ".debug_rnglists",
                   ".debug_line",
                   ".debug_abbrev",
                   ".shstrtab",
                   ".debug_str",
                   ".text",
                   ".debug_loclists"};

#define SECTION(name, type, alignment)                                                             \
    .sh_name = offsetof(struct section_names, name), .sh_type = (type), .sh_addralign = (alignment)

/* .eh_frame is not SHF_ALLOC: an allocated section at address 0 makes gdb ten times slower.
 * .text is SHF_WRITE, or lldb reads its instructions from the file, which has none. */
static const Elf64_Shdr headers[SECTION_FIRST_TEXT + 1] = {
    [SECTION_SYMBOLS] = {SECTION(symbols, SHT_SYMTAB, 8), .sh_link = SECTION_STRINGS, .sh_info = 1,
                         .sh_entsize = sizeof(Elf64_Sym)},
    [SECTION_FRAMES] = {SECTION(frames, SHT_PROGBITS, 4)},
    [SECTION_STRINGS] = {SECTION(strings, SHT_STRTAB, 1)},
    [SECTION_INFO] = {SECTION(info, SHT_PROGBITS, 1)},
    [SECTION_RANGES] = {SECTION(ranges, SHT_PROGBITS, 1)},
    [SECTION_LINES] = {SECTION(lines, SHT_PROGBITS, 1)},
    [SECTION_ABBREVS] = {SECTION(abbrevs, SHT_PROGBITS, 1)},
    [SECTION_NAMES] = {SECTION(section_names, SHT_STRTAB, 1)},
    [SECTION_DEBUG_STRINGS] = {SECTION(debug_strings, SHT_PROGBITS, 1)},
    [SECTION_FIRST_TEXT] = {SECTION(text, SHT_NOBITS, 1),
                            .sh_flags = SHF_ALLOC | SHF_EXECINSTR | SHF_WRITE},
};

static size_t names_size(const object_writer *writer)
{
    return writer->has_scopes ? sizeof section_names : offsetof(struct section_names, locations);
}

static size_t align_to_8(size_t size)
{
    return (size + 7) & ~(size_t)7;
}

static void write_symbol_name(buffer *out, const range_node *range)
{
    size_t name_length;
    const char *name = function_name(range_function(range), &name_length);
    const char *end = name + name_length;
    for (const char *part = name;; part++) {
        size_t length = strlen(part);
        buffer_append(out, part, length);
        part += length;
        if (part == end)
            break;
        buffer_append(out, "\\0", 2);
    }
    /* As gcc does. Under the plain name, a breakpoint on the function would stop here too. */
    if (!range_is_entry(range))
        buffer_append(out, ".cold", strlen(".cold"));
    buffer_u8(out, 0);
}

static jitlamp_status check_sections(const object_writer *writer)
{
    size_t size = writer->scopes[SCOPE_LOCATIONS].size;
    bool failed = writer->units.failed || writer->lengths.failed || writer->links.failed ||
                  writer->offsets.failed;
    for (unsigned index = 0; writer->has_scopes && index < SCOPE_BUFFER_COUNT; index++)
        failed |= writer->scopes[index].failed;
    for (unsigned section = SECTION_SYMBOLS; section < SECTION_ABBREVS; section++) {
        size += writer->sections[section].size;
        failed |= writer->sections[section].failed;
    }
    if (failed)
        return JITLAMP_ERROR_NO_MEMORY;
    return size > OBJECT_MAX_BYTES ? JITLAMP_ERROR_LIMIT : JITLAMP_OK;
}

static void write_symbols(object_writer *writer, const object_plan *plan)
{
    buffer *symbols = &writer->sections[SECTION_SYMBOLS];
    buffer *strings = &writer->sections[SECTION_STRINGS];
    buffer_reserve(symbols, (1 + plan->range_count) * sizeof(Elf64_Sym));
    buffer_append(symbols, &(Elf64_Sym){0}, sizeof(Elf64_Sym));
    buffer_u8(strings, 0);
    size_t run = 0;
    for (size_t index = 0; index < plan->range_count && strings->size <= OBJECT_MAX_BYTES;
         index++) {
        const range_node *range = plan->ranges[index];
        while (plan->runs[run].end <= range->start)
            run++;
        Elf64_Sym symbol = {.st_name = (Elf64_Word)strings->size,
                            .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
                            .st_shndx = (Elf64_Section)(writer_first_text(writer) + run),
                            .st_value = range->start,
                            .st_size = range->length};
        buffer_append(symbols, &symbol, sizeof symbol);
        write_symbol_name(strings, range);
    }
}

/* Looks for scopes, and returns the least bytes of strings. Each range repeats its function's name,
 * so a small description can ask for gigabytes. */
static size_t survey(object_writer *writer, const object_plan *plan)
{
    writer->has_scopes = writer->has_types = false;
    size_t bytes = 1;
    for (size_t index = 0; index < plan->range_count; index++) {
        const code_function *function = range_function(plan->ranges[index]);
        size_t name_length;
        function_name(function, &name_length);
        bytes += name_length + 1;
        writer->has_scopes |= (function->tag & RANGE_TAG_SCOPES) != 0;
    }
    return bytes;
}

jitlamp_status writer_build(object_writer *writer, const object_plan *plan)
{
    size_t string_bytes = survey(writer, plan);
    if (string_bytes > OBJECT_MAX_BYTES)
        return JITLAMP_ERROR_LIMIT;
    buffer_reserve(&writer->sections[SECTION_STRINGS], string_bytes);
    write_symbols(writer, plan);
    frames_write_cie(&writer->sections[SECTION_FRAMES], plan->cpu);
    for (size_t next = 0; next < plan->range_count && !check_sections(writer);)
        next = units_write(writer, plan, next);
    buffer_u32(&writer->sections[SECTION_FRAMES], 0); /* the terminator */
    return check_sections(writer);
}

static size_t section_table_offset(const object_writer *writer)
{
    size_t size = sizeof(Elf64_Ehdr) + abbrevs_size(writer->has_scopes) + names_size(writer) +
                  writer->scopes[SCOPE_LOCATIONS].size;
    for (unsigned section = SECTION_SYMBOLS; section < SECTION_ABBREVS; section++)
        size += writer->sections[section].size;
    return align_to_8(size);
}

static size_t object_size(const object_writer *writer, const object_plan *plan)
{
    return section_table_offset(writer) +
           (writer_first_text(writer) + plan->run_count + plan->spare_sections) *
               sizeof(Elf64_Shdr);
}

size_t writer_size(const object_writer *writer, const object_plan *plan)
{
    return object_size(writer, plan) + sizeof(image_index) + writer->units.size +
           align_to_8(writer->lengths.size) + align_to_8(writer->offsets.size);
}

Elf64_Ehdr writer_file_header(const target_cpu *cpu, size_t table, size_t sections,
                              unsigned names_section)
{
    return (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_DYN, /* lldb would take an executable for the program to run */
        .e_machine = cpu->elf_machine,
        .e_version = EV_CURRENT,
        .e_shoff = table,
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = (Elf64_Half)sections,
        .e_shstrndx = (Elf64_Half)names_section,
    };
}

/* Copies a section to `offset`, or leaves room if it has no bytes yet, and returns the offset after
 * it. */
static size_t copy_section(uint8_t *file, size_t offset, Elf64_Shdr *header, const void *bytes,
                           size_t size)
{
    header->sh_offset = offset;
    header->sh_size = size;
    if (bytes)
        memory_copy(file + offset, bytes, size);
    return offset + size;
}

static void write_text_headers(Elf64_Shdr *table, const object_plan *plan)
{
    for (size_t run = 0; run < plan->run_count; run++) {
        table[run] = headers[SECTION_FIRST_TEXT];
        table[run].sh_addr = plan->runs[run].start;
        table[run].sh_size = plan->runs[run].end - plan->runs[run].start;
    }
    memset(table + plan->run_count, 0, plan->spare_sections * sizeof *table);
}

static void copy_index(const object_writer *writer, image_index *index)
{
    index->unit_count = (uint32_t)BUFFER_COUNT(&writer->units, image_unit);
    index->length_bytes = (uint32_t)writer->lengths.size;
    index->offset_count = BUFFER_COUNT(&writer->offsets, image_offset);
    if (!writer->units.data)
        return;
    memory_copy(index->units, writer->units.data, writer->units.size);
    memory_copy((void *)image_lengths(index), writer->lengths.data, writer->lengths.size);
    if (index->offset_count)
        memory_copy((void *)image_offsets(index), writer->offsets.data, writer->offsets.size);
}

elf_image writer_assemble(const object_writer *writer, const object_plan *plan, void *destination)
{
    uint8_t *file = destination;
    size_t table_offset = section_table_offset(writer);
    Elf64_Shdr *table = (Elf64_Shdr *)(file + table_offset);
    *(Elf64_Ehdr *)destination = writer_file_header(
        plan->cpu, table_offset, writer_first_text(writer) + plan->run_count, SECTION_NAMES);
    memory_copy(table, headers, SECTION_FIRST_TEXT * sizeof *table);

    size_t offset = sizeof(Elf64_Ehdr);
    for (unsigned section = SECTION_SYMBOLS; section < SECTION_ABBREVS; section++)
        offset = copy_section(file, offset, &table[section], writer->sections[section].data,
                              writer->sections[section].size);
    offset = copy_section(file, offset, &table[SECTION_ABBREVS], abbrevs,
                          abbrevs_size(writer->has_scopes));
    file[offset - 1] = 0; /* the table may be cut short */
    offset = copy_section(file, offset, &table[SECTION_NAMES], &section_names, names_size(writer));
    if (writer->has_scopes) {
        const buffer *lists = &writer->scopes[SCOPE_LOCATIONS];
        table[SECTION_LOCATIONS] = (Elf64_Shdr){SECTION(locations, SHT_PROGBITS, 1)};
        offset = copy_section(file, offset, &table[SECTION_LOCATIONS], lists->data, lists->size);
    }
    memset(file + offset, 0, table_offset - offset);
    table[SECTION_DEBUG_STRINGS].sh_offset = table[SECTION_STRINGS].sh_offset;
    table[SECTION_DEBUG_STRINGS].sh_size = table[SECTION_STRINGS].sh_size;
    write_text_headers(table + writer_first_text(writer), plan);

    elf_image image = {file, object_size(writer, plan)};
    copy_index(writer, (image_index *)(file + image.size));
    return image;
}
