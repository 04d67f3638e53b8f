#include "tools/elf/file.h"

#include "base/status.h"
#include "containers/map.h"

#include <inttypes.h>
#include <xxhash.h>

enum {
    /* So that no section of a relocatable object has an address that looks like a tombstone. */
    FIRST_MADE_UP_ADDRESS = 0x10000,
    MOST_NOTE_BYTES = 1 << 16
};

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

cursor elf_segments(const elf_file *file)
{
    return elf_header_table_cursor(&file->header.segments, file_cursor(file, 0));
}

cursor elf_segment_cursor(const elf_file *file, const elf_segment *segment)
{
    cursor rest = file_cursor(file, segment->offset);
    return cursor_take(&rest, segment->file_size);
}

elf_packed elf_packed_of(const elf_file *file, const elf_section *section)
{
    elf_packed packed = {elf_cursor(file, section), PACKED_STORED, section->size};
    cursor *bytes = &packed.bytes;
    if (section->flags & SHF_COMPRESSED) {
        unsigned word = file->is_64_bit ? 8 : 4;
        packed.method = cursor_number(bytes, 4);
        cursor_skip(bytes, word - 4);
        packed.size = cursor_number(bytes, word);
        cursor_skip(bytes, word);
        packed.method = packed.method == PACKED_STORED ? UINT32_MAX : packed.method;
    } else if (!strncmp(section->name, ".zdebug", 7) && cursor_left(bytes) >= 12 &&
               !memcmp(bytes->at, "ZLIB", 4)) {
        bytes->at += 4;
        bytes->is_big_endian = true;
        packed.method = PACKED_ZLIB;
        packed.size = cursor_number(bytes, 8);
    }
    return packed;
}

static jitlamp_status read_header(elf_file *file, jitlamp_error *error)
{
    elf_header *header = &file->header;
    if (file->input.size >= 8 && !memcmp(file->input.data, "!<arch>\n", 8))
        return FAIL(error, JITLAMP_ERROR_BAD_FILE,
                    "%s is an archive, not an ELF file: extract its members with `ar x`",
                    file->path);
    elf_header_result result = elf_header_read(input_cursor(&file->input), header);
    if (result == ELF_HEADER_NOT_ELF || file->input.size < EI_NIDENT)
        return FAIL(error, JITLAMP_ERROR_BAD_FILE, "%s is %s", file->path,
                    file->input.size ? "not an ELF file" : "empty");
    if (result == ELF_HEADER_CUT_SHORT)
        return FAIL(error, JITLAMP_ERROR_BAD_FILE, "%s is truncated: its ELF header ends at 0x%zx",
                    file->path, file->input.size);
    if (header->sections.offset &&
        header->sections.stated_entry_size != header->sections.entry_size)
        return FAIL(error, JITLAMP_ERROR_BAD_FILE,
                    "%s: the ELF header gives section headers a size of %u", file->path,
                    header->sections.stated_entry_size);
    file->is_64_bit = header->is_64_bit;
    file->is_big_endian = header->is_big_endian;
    file->type = header->type;
    file->machine = header->machine;
    return JITLAMP_OK;
}

static jitlamp_status name_sections(elf_file *file, jitlamp_error *error)
{
    if (file->header.section_names >= file->section_count)
        return FAIL(error, JITLAMP_ERROR_BAD_FILE,
                    "%s: the ELF header looks for names in section %" PRIu32 " of %" PRIu32,
                    file->path, file->header.section_names, file->section_count);
    const elf_section *table = &file->sections[file->header.section_names];
    cursor names = elf_cursor(file, table);
    if (names.fault || !cursor_left(&names) || names.end[-1])
        return FAIL(error, JITLAMP_ERROR_BAD_FILE,
                    "%s: the names of its sections, at offset 0x%" PRIx64 ", are cut short",
                    file->path, table->offset);
    for (elf_section *at = file->sections; at < file->sections + file->section_count; at++)
        if (at->name_offset < cursor_left(&names))
            at->name = (const char *)names.at + at->name_offset;
    return JITLAMP_OK;
}

static jitlamp_status read_sections(elf_file *file, jitlamp_error *error)
{
    const elf_header_table *table = &file->header.sections;
    cursor entries = elf_header_table_cursor(table, file_cursor(file, 0));
    if (entries.fault || file->input.size - table->offset < table->entry_size)
        return FAIL(error, JITLAMP_ERROR_BAD_FILE,
                    "%s is truncated: its section headers, at offset 0x%" PRIx64
                    ", pass its end at 0x%zx",
                    file->path, table->offset, file->input.size);
    file->sections = calloc(table->count + 1, sizeof *file->sections);
    if (!file->sections)
        return FAIL_NO_MEMORY(error);
    while (elf_section_read(&file->header, &entries, &file->sections[file->section_count]))
        file->section_count++;
    return name_sections(file, error);
}

static void read_build_id(elf_file *file, cursor notes, uint64_t alignment)
{
    if (file->build_id || cursor_left(&notes) >= MOST_NOTE_BYTES)
        return;
    cursor id = elf_find_build_id(notes, alignment);
    if (cursor_left(&id)) {
        file->build_id = id.at;
        file->build_id_size = cursor_left(&id);
    }
}

/* For a file without section headers. */
static void survey_segments(elf_file *file)
{
    cursor entries = elf_segments(file);
    for (elf_segment segment; elf_segment_read(&file->header, &entries, &segment);)
        if (segment.type == PT_NOTE)
            read_build_id(file, elf_segment_cursor(file, &segment), segment.alignment);
}

/* Gives each debug section of a relocatable object its offset among those of its name. */
static bool lay_out_debug_sections(elf_file *file)
{
    map ends = {0};
    bool is_whole = true;
    for (uint32_t index = 1; index < file->section_count && is_whole; index++) {
        elf_section *section = &file->sections[index];
        if (section->flags & SHF_ALLOC || section->type == SHT_NOBITS || !section->size)
            continue;
        const char *name = section->name + (strncmp(section->name, ".zdebug", 7) ? 1 : 2);
        uint64_t key = *section->name ? XXH3_64bits(name, strnlen(name, 64)) : 0;
        section->address = map_get(&ends, key);
        uint64_t end = section->address + elf_packed_of(file, section).size;
        is_whole = !end || map_put(&ends, key, end);
    }
    map_release(&ends);
    return is_whole;
}

/* A JIT says where its code lies by giving addresses to the sections of a relocatable object.
 * Returns where the highest of them ends, or 0 for a compiler's object, whose code has none. */
static uint64_t end_of_stated_addresses(const elf_file *file)
{
    uint64_t end = 0;
    bool has_stated_code = false;
    for (uint32_t index = 1; index < file->section_count; index++) {
        const elf_section *at = &file->sections[index];
        if (!(at->flags & SHF_ALLOC) || !at->address)
            continue;
        has_stated_code |= at->flags & SHF_EXECINSTR;
        end = at->address + at->size > end ? at->address + at->size : end;
    }
    return has_stated_code ? end : 0;
}

/* A JIT's own addresses must stay, since its debug info and its unwind table may hold them with no
 * relocations. Such a table also counts relative pointers from its stated address, even from 0. */
static void lay_out_loaded_sections(elf_file *file)
{
    uint64_t stated_end = end_of_stated_addresses(file);
    uint64_t next_address = (stated_end + FIRST_MADE_UP_ADDRESS) & ~(uint64_t)15;
    for (uint32_t index = 1; index < file->section_count; index++) {
        elf_section *section = &file->sections[index];
        bool is_stated =
            section->address || (!section->relocations && !strcmp(section->name, ".eh_frame"));
        if (!(section->flags & SHF_ALLOC) || (stated_end && is_stated))
            continue;
        section->address = next_address;
        next_address += (section->size | 15) + 1;
    }
}

static bool index_loaded_sections(elf_file *file)
{
    for (uint32_t index = 1; index < file->section_count; index++) {
        const elf_section *section = &file->sections[index];
        if (!(section->flags & SHF_ALLOC))
            continue;
        span range = {section->address, section->address + section->size, index, false};
        bool takes_no_room = section->flags & SHF_TLS && section->type == SHT_NOBITS;
        if (range.end > range.start && !takes_no_room && !VECTOR_PUSH(&file->loaded, range))
            return false;
        file->has_code_at_zero |= section->flags & SHF_EXECINSTR && !range.start && range.end;
    }
    return spans_settle(&file->loaded, SPAN_LOWEST);
}

static jitlamp_status survey_sections(elf_file *file, jitlamp_error *error)
{
    for (uint32_t index = 1; index < file->section_count; index++) {
        const elf_section *section = &file->sections[index];
        if (section->type == SHT_SYMTAB || (section->type == SHT_DYNSYM && !file->symbol_table))
            file->symbol_table = index;
        if (section->type == SHT_SYMTAB_SHNDX)
            file->symbol_extension = index;
        if (section->type == SHT_NOTE)
            read_build_id(file, elf_cursor(file, section), section->alignment);
        if (file->type == ET_REL && (section->type == SHT_REL || section->type == SHT_RELA) &&
            section->info < file->section_count)
            file->sections[section->info].relocations = index;
    }
    if (file->type == ET_REL)
        lay_out_loaded_sections(file);
    return index_loaded_sections(file) && (file->type != ET_REL || lay_out_debug_sections(file))
               ? JITLAMP_OK
               : FAIL_NO_MEMORY(error);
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
    jitlamp_status status = file->path ? read_header(file, error) : FAIL_NO_MEMORY(error);
    if (!status && file->header.sections.offset)
        status = read_sections(file, error);
    else if (!status)
        survey_segments(file);
    if (!status)
        status = survey_sections(file, error);
    if (status) {
        input_discard(&file->input);
        elf_close(file);
    } else {
        *result = file;
    }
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
    while (file) {
        elf_file *embedded = file->embedded;
        input_close(&file->input);
        free(file->loaded.items);
        free(file->sections);
        free(file->path);
        free(file);
        file = embedded;
    }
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

jitlamp_range elf_range_of(const elf_file *file, const char *name)
{
    for (uint32_t index = 1; index < file->section_count; index++)
        if (!strcmp(file->sections[index].name, name))
            return (jitlamp_range){file->sections[index].address, file->sections[index].size};
    return (jitlamp_range){0};
}

bool elf_linker_folds(const elf_file *file)
{
    static const char *const signatures[] = {"Linker: ", "mold "};
    const elf_section *section = elf_find(file, ".comment");
    cursor comment = section ? elf_cursor(file, section) : (cursor){0};
    for (size_t at = 0; cursor_left(&comment) && at < sizeof signatures / sizeof *signatures; at++)
        if (memmem(comment.at, cursor_left(&comment), signatures[at], strlen(signatures[at])))
            return true;
    return elf_find(file, ".note.gnu.gold-version");
}

const elf_section *elf_section_at(const elf_file *file, uint64_t address)
{
    const span *found = spans_find(&file->loaded, address);
    return found ? &file->sections[found->value] : NULL;
}
