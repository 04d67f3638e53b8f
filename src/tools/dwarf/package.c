/* An index holds 32-bit offsets, which wrap in a package past 4 GB. So a unit is not found through
 * the index: its row is found from the unit, by the low bits of its offset and by its size. */
#include "tools/dwarf/package.h"

typedef struct row {
    uint64_t id;
    uint32_t parts[DW_SECT_RNGLISTS + 1];
} row;

typedef struct rows {
    VECTOR(row) all;
    map by_place[2]; /* for .debug_info and .debug_types: to the row's index + 1 */
} rows;

static uint64_t cell(cursor table, uint64_t index, unsigned size)
{
    cursor_skip(&table, index * size);
    return cursor_number(&table, size);
}

static jitlamp_status read_index(const contents *section, rows *rows, jitlamp_error *error)
{
    if (!section->size)
        return JITLAMP_OK;
    cursor index = contents_cursor(section, 0);
    bool is_gnu = cursor_number(&index, 4) == 2;
    uint64_t columns = cursor_number(&index, 4), units = cursor_number(&index, 4);
    uint64_t slots = cursor_number(&index, 4);
    if (columns > 64)
        return FAIL_AT(error, section, 4, "%" PRIu64 " columns are too many", columns);
    cursor ids = cursor_take(&index, slots * 8), numbers = cursor_take(&index, slots * 4);
    cursor kinds = cursor_take(&index, columns * 4);
    cursor offsets = cursor_take(&index, units * columns * 4);
    cursor sizes = cursor_take(&index, units * columns * 4);
    if (index.fault)
        return FAIL_AT(error, section, (uint64_t)(index.fault - section->data),
                       "the index runs past the end of the section");
    for (uint64_t slot = 0; slot < slots; slot++) {
        uint64_t number = cell(numbers, slot, 4);
        if (!number || number > units)
            continue;
        row row = {.id = cell(ids, slot, 8)};
        for (uint64_t column = 0; column < columns; column++) {
            uint64_t kind = cell(kinds, column, 4), at = (number - 1) * columns + column;
            if (kind > (is_gnu ? DW_SECT_STR_OFFSETS : DW_SECT_RNGLISTS))
                continue;
            row.parts[kind] = (uint32_t)cell(offsets, at, 4);
            if ((kind == DW_SECT_INFO || kind == DW_SECT_TYPES) &&
                !map_put(&rows->by_place[kind == DW_SECT_TYPES],
                         cell(sizes, at, 4) << 32 | row.parts[kind], rows->all.count + 1))
                return FAIL_NO_MEMORY(error);
        }
        if (!VECTOR_PUSH(&rows->all, row))
            return FAIL_NO_MEMORY(error);
    }
    return JITLAMP_OK;
}

static void place_units(dwarf_file *file, const rows *rows)
{
    size_t kept = 0;
    file->info_unit_count = 0;
    for (size_t index = 0; index < file->units.count; index++) {
        unit_header header = file->units.items[index];
        uint64_t found = map_get(&rows->by_place[header.section == SECTION_TYPES],
                                 (header.end - header.offset) << 32 | (uint32_t)header.offset);
        if (!found || !rows->all.items) {
            jitlamp_error error;
            contents_describe(&error, &file->sections[header.section], header.offset,
                              "the package's index does not list this unit");
            search_warn(file->search, "%s", error.message);
            continue;
        }
        const row *row = &rows->all.items[found - 1];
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

jitlamp_status package_place_units(dwarf_file *file, jitlamp_error *error)
{
    rows rows = {0};
    jitlamp_status status = read_index(&file->sections[SECTION_CU_INDEX], &rows, error);
    status = status ? status : read_index(&file->sections[SECTION_TU_INDEX], &rows, error);
    if (!status)
        place_units(file, &rows);
    free(rows.all.items);
    map_release(&rows.by_place[0]);
    map_release(&rows.by_place[1]);
    return status;
}
