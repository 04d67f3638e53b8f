/* An index holds 32-bit offsets, which wrap in a package past 4 GB. So a unit is not found through
 * the index: its row is found from the unit, by the low bits of its offset and by its size. */
#include "tools/dwarf/package.h"

#include "base/status.h"

#include <inttypes.h>

static uint64_t cell(cursor table, uint64_t index, unsigned size)
{
    cursor_skip(&table, index * size);
    return cursor_number(&table, size);
}

jitlamp_status package_rows_read(package_rows *rows, const contents *section, jitlamp_error *error)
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
        package_row row = {.id = cell(ids, slot, 8)};
        for (uint64_t column = 0; column < columns; column++) {
            uint64_t kind = cell(kinds, column, 4), at = (number - 1) * columns + column;
            if (kind > (is_gnu ? DW_SECT_STR_OFFSETS : DW_SECT_RNGLISTS))
                continue;
            row.parts[kind] = (uint32_t)cell(offsets, at, 4);
            if ((kind == DW_SECT_INFO || kind == DW_SECT_TYPES) &&
                !map_put(&rows->by_extent[kind == DW_SECT_TYPES],
                         cell(sizes, at, 4) << 32 | row.parts[kind], rows->all.count + 1))
                return FAIL_NO_MEMORY(error);
        }
        if (!VECTOR_PUSH(&rows->all, row))
            return FAIL_NO_MEMORY(error);
    }
    return JITLAMP_OK;
}

const package_row *package_rows_find(const package_rows *rows, bool is_in_types, uint64_t offset,
                                     uint64_t size)
{
    uint64_t found = map_get(&rows->by_extent[is_in_types], size << 32 | (uint32_t)offset);
    return found ? &rows->all.items[found - 1] : NULL;
}

void package_rows_release(package_rows *rows)
{
    free(rows->all.items);
    map_release(&rows->by_extent[0]);
    map_release(&rows->by_extent[1]);
}
