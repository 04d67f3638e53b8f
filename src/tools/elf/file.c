#include "tools/elf/file.h"

#include "base/status.h"
#include "tools/elf/contents.h"

#include <inttypes.h>

/* So that no section of a relocatable object has an address that looks like a tombstone. */
enum {
    FIRST_MADE_UP_ADDRESS = 0x10000
};

typedef struct section_table {
    uint64_t offset;
    uint64_t count;
    uint64_t entry_size;
    uint64_t names;
} section_table;

static cursor file_cursor(const elf_file *file, uint64_t offset)
{
    const uint8_t *data = file->input.data;
    cursor cursor = {data, data + file->input.size, NULL, file->is_big_endian};
    cursor_skip(&cursor, offset);
    return cursor;
}

cursor elf_cursor(const elf_file *file, const elf_section *section)
{
    cursor rest = file_cursor(file, section->offset);
    return cursor_take(&rest, section->type == SHT_NOBITS ? 0 : section->size);
}

static jitlamp_status read_header(elf_file *file, section_table *table, jitlamp_error *error)
{
    const uint8_t *ident = file->input.data;
    if (file->input.size >= 8 && !memcmp(ident, "!<arch>\n", 8))
        return FAIL(error, JITLAMP_ERROR_BAD_FILE,
                    "%s is an archive, not an ELF file: extract its members with `ar x`",
                    file->path);
    if (file->input.size < EI_NIDENT || memcmp(ident, ELFMAG, SELFMAG) != 0)
        return FAIL(error, JITLAMP_ERROR_BAD_FILE, "%s is %s", file->path,
                    file->input.size ? "not an ELF file" : "empty");
    file->is_64_bit = ident[EI_CLASS] == ELFCLASS64;
    file->is_big_endian = ident[EI_DATA] == ELFDATA2MSB;
    unsigned word = file->is_64_bit ? 8 : 4;
    cursor cursor = file_cursor(file, EI_NIDENT);
    file->type = (uint16_t)cursor_number(&cursor, 2);
    file->machine = (uint16_t)cursor_number(&cursor, 2);
    cursor_skip(&cursor, 4 + 2 * word);
    table->offset = cursor_number(&cursor, word);
    cursor_skip(&cursor, 10);
    table->entry_size = cursor_number(&cursor, 2);
    table->count = cursor_number(&cursor, 2);
    table->names = cursor_number(&cursor, 2);
    if (cursor.fault)
        return FAIL(error, JITLAMP_ERROR_BAD_FILE, "%s is truncated: its ELF header ends at 0x%zx",
                    file->path, file->input.size);
    if (table->offset && table->entry_size != 16 + 6 * word)
        return FAIL(error, JITLAMP_ERROR_BAD_FILE,
                    "%s: the ELF header gives section headers a size of %" PRIu64, file->path,
                    table->entry_size);
    return JITLAMP_OK;
}

static elf_section read_section(const elf_file *file, cursor *cursor, uint64_t *name)
{
    unsigned word = file->is_64_bit ? 8 : 4;
    elf_section section = {.name = ""};
    *name = cursor_number(cursor, 4);
    section.type = (uint32_t)cursor_number(cursor, 4);
    section.flags = cursor_number(cursor, word);
    section.address = cursor_number(cursor, word);
    section.offset = cursor_number(cursor, word);
    section.size = cursor_number(cursor, word);
    section.link = (uint32_t)cursor_number(cursor, 4);
    section.info = (uint32_t)cursor_number(cursor, 4);
    section.alignment = cursor_number(cursor, word);
    cursor_skip(cursor, word);
    return section;
}

static jitlamp_status read_sections(elf_file *file, section_table table, jitlamp_error *error)
{
    uint64_t name;
    cursor headers = file_cursor(file, table.offset), first = headers;
    elf_section zeroth = read_section(file, &first, &name);
    table.count = table.count ? table.count : zeroth.size;
    table.names = table.names == SHN_XINDEX ? zeroth.link : table.names;
    if (first.fault || table.count > cursor_left(&headers) / table.entry_size ||
        table.count > UINT32_MAX)
        return FAIL(error, JITLAMP_ERROR_BAD_FILE,
                    "%s is truncated: its section headers, at offset 0x%" PRIx64
                    ", pass its end at 0x%zx",
                    file->path, table.offset, file->input.size);
    if (table.names >= table.count)
        return FAIL(error, JITLAMP_ERROR_BAD_FILE,
                    "%s: the ELF header looks for names in section %" PRIu64 " of %" PRIu64,
                    file->path, table.names, table.count);
    first = file_cursor(file, table.offset + table.names * table.entry_size);
    elf_section names_section = read_section(file, &first, &name);
    cursor names = elf_cursor(file, &names_section);
    if (names.fault || !cursor_left(&names) || names.end[-1])
        return FAIL(error, JITLAMP_ERROR_BAD_FILE,
                    "%s: the names of its sections, at offset 0x%" PRIx64 ", are cut short",
                    file->path, names_section.offset);
    file->sections = calloc(table.count, sizeof *file->sections);
    if (!file->sections)
        return FAIL_NO_MEMORY(error);
    for (; file->section_count < table.count; file->section_count++) {
        elf_section *section = &file->sections[file->section_count];
        *section = read_section(file, &headers, &name);
        if (name < cursor_left(&names))
            section->name = (const char *)names.at + name;
    }
    return JITLAMP_OK;
}

cursor elf_find_build_id(cursor notes, uint64_t alignment)
{
    uint64_t padding = alignment == 8 ? 7 : 3;
    while (cursor_left(&notes)) {
        uint64_t name_size = cursor_number(&notes, 4), size = cursor_number(&notes, 4);
        uint64_t type = cursor_number(&notes, 4);
        cursor name = cursor_take(&notes, ((12 + name_size + padding) & ~padding) - 12);
        cursor id = cursor_take(&notes, size);
        if (!notes.fault && type == NT_GNU_BUILD_ID && name_size == 4 && size >= 2 && size <= 64 &&
            !memcmp(name.at, "GNU", 4))
            return id;
        cursor_skip(&notes, -size & padding);
    }
    return notes;
}

static void read_build_id(elf_file *file, const elf_section *section)
{
    cursor id = elf_find_build_id(elf_cursor(file, section), section->alignment);
    if (!file->build_id && cursor_left(&id)) {
        file->build_id = id.at;
        file->build_id_size = cursor_left(&id);
    }
}

static jitlamp_status survey_sections(elf_file *file, jitlamp_error *error)
{
    uint64_t next_address = FIRST_MADE_UP_ADDRESS;
    for (uint32_t index = 1; index < file->section_count; index++) {
        elf_section *section = &file->sections[index];
        if (section->type == SHT_SYMTAB || (section->type == SHT_DYNSYM && !file->symbol_table))
            file->symbol_table = index;
        if (section->type == SHT_SYMTAB_SHNDX)
            file->symbol_extension = index;
        if (section->type == SHT_NOTE && section->size < 1 << 16)
            read_build_id(file, section);
        if (file->type == ET_REL && (section->type == SHT_REL || section->type == SHT_RELA) &&
            section->info < file->section_count)
            file->sections[section->info].relocations = index;
        if (!(section->flags & SHF_ALLOC))
            continue;
        if (file->type == ET_REL) {
            section->address = next_address;
            next_address += (section->size | 15) + 1;
        }
        span range = {section->address, section->address + section->size, index, false};
        bool takes_no_room = section->flags & SHF_TLS && section->type == SHT_NOBITS;
        if (range.end > range.start && !takes_no_room && !VECTOR_PUSH(&file->loaded, range))
            return FAIL_NO_MEMORY(error);
        file->has_code_at_zero |= section->flags & SHF_EXECINSTR && !range.start && range.end;
    }
    if (!spans_settle(&file->loaded, SPAN_LOWEST) ||
        (file->type == ET_REL && !contents_lay_out(file)))
        return FAIL_NO_MEMORY(error);
    return JITLAMP_OK;
}

jitlamp_status elf_adopt(const char *name, input bytes, elf_file **result, jitlamp_error *error)
{
    elf_file *file = calloc(1, sizeof *file);
    if (!file) {
        input_close(&bytes);
        return FAIL_NO_MEMORY(error);
    }
    file->path = strdup(name);
    file->input = bytes;
    section_table table = {0};
    jitlamp_status status = file->path ? read_header(file, &table, error) : FAIL_NO_MEMORY(error);
    if (!status && table.offset)
        status = read_sections(file, table, error);
    if (!status)
        status = survey_sections(file, error);
    if (status)
        elf_close(file);
    else
        *result = file;
    return status;
}

jitlamp_status elf_open(const char *path, elf_file **result, jitlamp_error *error)
{
    input bytes;
    jitlamp_status status = input_open(&bytes, path, error);
    return status ? status : elf_adopt(path, bytes, result, error);
}

void elf_close(elf_file *file)
{
    if (!file)
        return;
    input_close(&file->input);
    free(file->loaded.items);
    free(file->sections);
    free(file->path);
    free(file);
}

bool elf_section_is(const elf_section *section, const char *name)
{
    bool is_old_zlib = !strncmp(section->name, ".zdebug", 7);
    return section->type != SHT_NOBITS && section->size &&
           !strcmp(section->name + (is_old_zlib ? 2 : 0), name + is_old_zlib);
}

const elf_section *elf_find(const elf_file *file, const char *name)
{
    for (uint32_t index = 1; index < file->section_count; index++)
        if (elf_section_is(&file->sections[index], name))
            return &file->sections[index];
    return NULL;
}

const elf_section *elf_section_at(const elf_file *file, uint64_t address)
{
    const span *found = spans_find(&file->loaded, address);
    return found ? &file->sections[found->value] : NULL;
}
