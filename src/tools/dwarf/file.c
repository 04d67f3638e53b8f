#include "tools/dwarf/file.h"

#include "containers/keyed.h"
#include "containers/pages.h"
#include "tools/dwarf/package.h"
#include "tools/system/workers.h"

enum {
    SHORTEST_HEADER = 7, /* after the length */
    LONGEST_HEADER = 40,
    LOOKAHEAD = 8
};

static const char *const section_names[SECTION_COUNT][2] = {
    [SECTION_INFO] = {".debug_info", ".debug_info.dwo"},
    [SECTION_STR] = {".debug_str", ".debug_str.dwo"},
    [SECTION_TYPES] = {".debug_types", ".debug_types.dwo"},
    [SECTION_LINE] = {".debug_line", ".debug_line.dwo"},
    [SECTION_RNGLISTS] = {".debug_rnglists", ".debug_rnglists.dwo"},
    [SECTION_RANGES] = {".debug_ranges", ".debug_ranges.dwo"},
    [SECTION_ABBREV] = {".debug_abbrev", ".debug_abbrev.dwo"},
    [SECTION_STR_OFFSETS] = {".debug_str_offsets", ".debug_str_offsets.dwo"},
    [SECTION_LINE_STR] = {".debug_line_str", ".debug_line_str.dwo"},
    [SECTION_ADDR] = {".debug_addr", ".debug_addr.dwo"},
    [SECTION_ARANGES] = {".debug_aranges", ".debug_aranges.dwo"},
    [SECTION_CU_INDEX] = {".debug_cu_index", ".debug_cu_index"},
    [SECTION_TU_INDEX] = {".debug_tu_index", ".debug_tu_index"},
};

/* So that every string in the section has an end. */
static jitlamp_status drop_unended_string(contents *section, jitlamp_error *error)
{
    for (; section->size; section->size--) {
        jitlamp_status status = contents_require(section, section->size - 1, 1, error);
        if (status || !section->data[section->size - 1])
            return status;
    }
    return JITLAMP_OK;
}

/* A .dwo file is opened only when its unit is needed, and thousands of them would flood the cache.
 * A search that keeps stamps is for a result that is itself cached, and then serves later runs. */
static contents_cache cache_for(const dwarf_file *file)
{
    bool is_dwo = file->is_split && !elf_find(file->elf, section_names[SECTION_CU_INDEX][true]);
    return (contents_cache){is_dwo ? "" : file->search->options.cache_directory,
                            file->search->keeps_stamps};
}

static jitlamp_status load_section(void *context, unsigned worker, size_t kind,
                                   jitlamp_error *error)
{
    (void)worker;
    dwarf_file *file = context;
    contents *section = &file->sections[kind];
    jitlamp_status status = contents_load_cached(
        section, file->elf, section_names[kind][file->is_split], cache_for(file), error);
    if (!status && kind >= SECTIONS_REQUIRED_IN_PARTS)
        status = contents_require(section, 0, section->size, error);
    if (!status && (kind == SECTION_STR || kind == SECTION_LINE_STR))
        status = drop_unended_string(section, error);
    return status;
}

static const char too_large[] = "the unit is past the limit of 4 GiB";

/* Returns NULL, or what is wrong with the header. */
static const char *read_header(dwarf_file *file, section_kind kind, uint64_t offset,
                               unit_header *header)
{
    const contents *section = &file->sections[kind];
    *header = (unit_header){.offset = offset, .file = file, .section = (uint8_t)kind};
    encoding *encoding = &header->encoding;
    if (contents_require(section, offset, LONGEST_HEADER, NULL))
        return "the section cannot be inflated again";
    cursor rest = contents_cursor(section, offset);
    cursor body = cursor_take_table(&rest, &encoding->offset_size);
    if (rest.fault)
        return "the unit's length runs past the end of the section";
    header->end = (uint64_t)(body.end - section->data);
    uint64_t version = cursor_number(&body, 2);
    if (version < 2 || version > 5)
        return "the unit's DWARF version is not between 2 and 5";
    encoding->version = (uint8_t)version;
    header->type = kind == SECTION_TYPES ? DW_UT_type : DW_UT_compile;
    if (version == 5) {
        header->type = cursor_byte(&body);
        encoding->address_size = cursor_byte(&body);
    }
    header->abbrev_offset = cursor_number(&body, encoding->offset_size);
    if (version < 5)
        encoding->address_size = cursor_byte(&body);
    if (header->type != DW_UT_compile && header->type != DW_UT_partial)
        header->id = cursor_number(&body, 8);
    if (header_is_of_type(header))
        header->type_offset = (uint32_t)cursor_number(&body, encoding->offset_size);
    header->size = (uint8_t)(body.at - section->data - offset);
    if (body.fault || !header->type || header->type > DW_UT_split_type)
        return "the unit's header is cut short, or has an unknown type";
    if (encoding->address_size != 2 && encoding->address_size != 4 && encoding->address_size != 8)
        return "the unit's address size is not 2, 4 or 8";
    if (header->abbrev_offset >= file->sections[SECTION_ABBREV].size)
        return "the unit's abbreviations lie past the end of their section";
    return header->end - offset > UINT32_MAX ? too_large : NULL;
}

/* A good header is believed if another follows it, or the section's end. */
static bool begins_a_unit(dwarf_file *file, section_kind kind, uint64_t offset)
{
    unit_header header;
    for (int step = 0; step < 2 && offset != file->sections[kind].size; step++) {
        if (read_header(file, kind, offset, &header))
            return false;
        offset = header.end;
    }
    return true;
}

static uint64_t next_unit_from(dwarf_file *file, section_kind kind, uint64_t offset)
{
    while (!begins_a_unit(file, kind, offset))
        offset++;
    return offset;
}

/* Warns of a bad header, and returns where to go on. */
static uint64_t recover(dwarf_file *file, section_kind kind, uint64_t offset, const char *flaw)
{
    const contents *section = &file->sections[kind];
    /* The cause may be the length of the unit before, so the search starts inside that one. */
    unit_header *last = file->units.count ? &file->units.items[file->units.count - 1] : NULL;
    last = last && last->section == kind && last->end == offset ? last : NULL;
    uint64_t next = next_unit_from(file, kind, last ? last->offset + last->size : offset + 1);
    if (last && next < offset) {
        last->end = next;
        offset = last->offset;
        flaw = "the unit's length runs into the next unit";
    }
    bool is_padding = true;
    for (uint64_t at = offset; at < next && is_padding; at++)
        is_padding = !section->data[at];
    jitlamp_error error;
    contents_describe(&error, section, offset, "%s", flaw);
    if (!is_padding)
        search_warn(file->search, "%s; going on at 0x%" PRIx64, error.message, next);
    return next;
}

/* An estimate, up to the first length that cannot be right. Reading a header may map the 2 MiB
 * around it, so both this pass and the next let go of each large unit. */
static size_t count_units(const contents *section)
{
    size_t count = 0;
    uint8_t offset_size;
    for (cursor rest = contents_cursor(section, 0); cursor_left(&rest); count++) {
        cursor body = cursor_take_table(&rest, &offset_size);
        if (cursor_left(&body) < SHORTEST_HEADER)
            break;
        contents_forget(section, (uint64_t)(body.at - section->data), cursor_left(&body));
    }
    return count;
}

static jitlamp_status list_units(dwarf_file *file, section_kind kind, jitlamp_error *error)
{
    const contents *section = &file->sections[kind];
    size_t before = file->units.count, expected = count_units(section);
    if (!VECTOR_RESERVE(&file->units, expected))
        return FAIL_NO_MEMORY(error);
    if (expected)
        pages_populate(file->units.items + before, expected * sizeof(unit_header));
    for (uint64_t offset = 0; offset < section->size;) {
        unit_header header;
        const char *flaw = read_header(file, kind, offset, &header);
        if (flaw == too_large && begins_a_unit(file, kind, header.end))
            return FAIL_AT(error, section, offset, "%s", flaw); /* so it is no damage */
        if (flaw && !offset && next_unit_from(file, kind, 1) == section->size)
            return FAIL_AT(error, section, 0, "%s", flaw);
        if (!flaw && !VECTOR_PUSH(&file->units, header))
            return FAIL_NO_MEMORY(error);
        if (!flaw)
            contents_forget(section, offset, header.end - offset);
        offset = flaw ? recover(file, kind, offset, flaw) : header.end;
    }
    if (kind == SECTION_INFO)
        file->info_unit_count = file->units.count - before;
    contents_forget(section, 0, section->size);
    return JITLAMP_OK;
}

/* Units that share their abbreviations share a slot for the compiled table. */
static bool catalogue_units(dwarf_file *file)
{
    map slots = {0};
    size_t id_count = 0;
    uint64_t last_key = 0, slot = 0;
    bool is_whole = true;
    for (size_t index = 0; index < file->units.count && is_whole; index++) {
        unit_header *header = &file->units.items[index];
        encoding encoding = header->encoding;
        uint64_t key = header->abbrev_offset << 16 | (unsigned)encoding.address_size << 8 |
                       (unsigned)encoding.offset_size << 1 | (encoding.version == 2);
        slot = key == last_key ? slot : map_get(&slots, key);
        if (!slot)
            is_whole = map_put(&slots, key, slot = ++file->abbrev_slot_count);
        header->abbrev_slot = (uint32_t)(slot - 1);
        last_key = key;
        id_count += header->id != 0;
    }
    map_release(&slots);
    file->abbrevs = calloc(file->abbrev_slot_count + 1, sizeof *file->abbrevs);
    return is_whole && file->abbrevs && (!id_count || map_reserve(&file->ids, id_count));
}

/* Fills in the headers, and drops the units that no index lists. */
static void apply_package_rows(dwarf_file *file, const package_rows *rows)
{
    size_t kept = 0;
    file->info_unit_count = 0;
    for (size_t index = 0; index < file->units.count; index++) {
        unit_header header = file->units.items[index];
        const package_row *row = package_rows_find(rows, header.section == SECTION_TYPES,
                                                   header.offset, header.end - header.offset);
        if (!row) {
            jitlamp_error error;
            contents_describe(&error, &file->sections[header.section], header.offset,
                              "the package's index does not list this unit");
            search_warn(file->search, "%s", error.message);
            continue;
        }
        header.id = row->id;
        header.abbrev_offset += row->parts[DW_SECT_ABBREV];
        header.line_part = row->parts[DW_SECT_LINE];
        header.str_offsets_part = row->parts[DW_SECT_STR_OFFSETS];
        header.rnglists_part = row->parts[DW_SECT_RNGLISTS];
        header.loclists_part = row->parts[DW_SECT_LOCLISTS];
        file->units.items[kept++] = header;
        file->info_unit_count += header.section == SECTION_INFO;
    }
    file->units.count = kept;
}

static jitlamp_status read_package_indexes(dwarf_file *file, jitlamp_error *error)
{
    package_rows rows = {0};
    jitlamp_status status = package_rows_read(&rows, &file->sections[SECTION_CU_INDEX], error);
    status = status ? status : package_rows_read(&rows, &file->sections[SECTION_TU_INDEX], error);
    if (!status)
        apply_package_rows(file, &rows);
    package_rows_release(&rows);
    return status;
}

jitlamp_status dwarf_file_open(const elf_file *elf, bool is_split, search *search, unsigned workers,
                               dwarf_file **opened, jitlamp_error *error)
{
    dwarf_file *file = malloc(sizeof *file);
    if (!file)
        return FAIL_NO_MEMORY(error);
    *file = (dwarf_file){.elf = elf, .is_split = is_split, .search = search};
    const elf_section *info = elf_find(elf, section_names[SECTION_INFO][is_split]);
    bool takes_long = info && info->flags & SHF_COMPRESSED && info->size > 1 << 20;
    jitlamp_status status =
        workers_run(takes_long ? workers : 1, SECTION_COUNT, load_section, file, error);
    status = status ? status : list_units(file, SECTION_INFO, error);
    status = status ? status : list_units(file, SECTION_TYPES, error);
    file->is_package = is_split && file->sections[SECTION_CU_INDEX].size;
    if (!status && file->is_package)
        status = read_package_indexes(file, error);
    if (!status && !catalogue_units(file))
        status = FAIL_NO_MEMORY(error);
    if (status)
        dwarf_file_close(file);
    else
        *opened = file;
    return status;
}

void dwarf_file_close(dwarf_file *file)
{
    if (!file)
        return;
    for (size_t kind = 0; kind < SECTION_COUNT; kind++)
        contents_release(&file->sections[kind]);
    for (size_t slot = 0; file->abbrevs && slot < file->abbrev_slot_count; slot++)
        free(file->abbrevs[slot]);
    free((void *)file->abbrevs);
    free(file->units.items);
    free(file->symbols_at_zero.items);
    map_release(&file->ids);
    once_release(&file->ids_listed);
    map_release(&file->directories);
    once_release(&file->directories_listed);
    contents_release(&file->locations[0]);
    contents_release(&file->locations[1]);
    once_release(&file->locations_loaded);
    free(file);
}

jitlamp_status dwarf_file_require_all(const dwarf_file *file, jitlamp_error *error)
{
    enum {
        STEP = 8 << 20
    };
    jitlamp_status status = JITLAMP_OK;
    for (size_t kind = 0; file && kind < SECTIONS_REQUIRED_IN_PARTS; kind++) {
        const contents *section = &file->sections[kind];
        for (uint64_t at = 0; section->cached && at < section->size && !status; at += STEP) {
            uint64_t size = section->size - at < STEP ? section->size - at : STEP;
            status = contents_require(section, at, size, error);
            contents_forget(section, at, size);
        }
    }
    return status;
}

jitlamp_status dwarf_file_check(const dwarf_file *file, jitlamp_error *error)
{
    jitlamp_status status = file ? input_check(&file->elf->input, error) : JITLAMP_OK;
    for (size_t kind = 0; file && kind < SECTION_COUNT && !status; kind++)
        status = contents_check(&file->sections[kind], error);
    return status;
}

unit_header *dwarf_file_unit_at(const dwarf_file *file, uint64_t offset)
{
    unit_header *units = file->units.items;
    size_t rank = keyed_rank(units, file->info_unit_count, sizeof *units, offset);
    return rank && offset < units[rank - 1].end ? &units[rank - 1] : NULL;
}

/* The map has its room already. */
static jitlamp_status list_ids(void *context, jitlamp_error *error)
{
    (void)error;
    dwarf_file *file = context;
    for (size_t index = 0; index < file->units.count; index++) {
        const unit_header *header = &file->units.items[index];
        if (index + LOOKAHEAD < file->units.count)
            map_prefetch(&file->ids, header[LOOKAHEAD].id);
        if (header->id && header->type != DW_UT_skeleton && !map_get(&file->ids, header->id))
            map_put(&file->ids, header->id, index + 1);
    }
    return JITLAMP_OK;
}

unit_header *dwarf_file_unit_with_id(const dwarf_file *file, uint64_t id)
{
    jitlamp_error none;
    dwarf_file *shared = (dwarf_file *)file;
    (void)once_run(&shared->ids_listed, list_ids, shared, &none);
    uint64_t found = map_get(&file->ids, id);
    return found ? &file->units.items[found - 1] : NULL;
}
