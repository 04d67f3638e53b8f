#include "tools/export/debug_names_padding.h"

#include "tools/dwarf/file.h"
#include "tools/export/store.h"

bool debug_names_pad_for_gdb(text *names, bool is_big_endian)
{
    static const char padding[4];
    if (!names->count)
        return true;
    const uint8_t *start = (const uint8_t *)names->items;
    cursor section = {start, start + names->count, NULL, is_big_endian};
    uint8_t offset_size;
    cursor index = cursor_take_table(&section, &offset_size);
    size_t length = cursor_left(&index), body = (size_t)(index.at - start);
    uint64_t version = cursor_number(&index, 2);
    cursor_skip(&index, 2);
    uint64_t units = cursor_number(&index, 4);
    units += cursor_number(&index, 4);
    uint64_t foreign_units = cursor_number(&index, 4);
    uint64_t buckets = cursor_number(&index, 4);
    uint64_t rows = cursor_number(&index, 4);
    size_t size_field = (size_t)(index.at - start);
    uint64_t abbrev_size = cursor_number(&index, 4);
    cursor_skip(&index, (cursor_number(&index, 4) + 3) & ~(uint64_t)3); /* the augmentation */
    cursor_skip(&index, (units + 2 * rows) * offset_size + 8 * foreign_units + 4 * buckets +
                            (buckets ? 4 * rows : 0));
    cursor_skip(&index, abbrev_size);
    /* gdb reads no section of several indexes. An unpadded table ends in just three zeros. */
    if (index.fault || version != 5 || cursor_left(&section) ||
        !memcmp(index.at - sizeof padding, padding, sizeof padding))
        return true;
    size_t pool = (size_t)(index.at - start), pool_size = cursor_left(&index);
    if (!text_append(names, padding, sizeof padding))
        return false;
    memmove(names->items + pool + sizeof padding, names->items + pool, pool_size);
    memcpy(names->items + pool, padding, sizeof padding);
    store_number(names->items + size_field, abbrev_size + sizeof padding, 4, is_big_endian);
    store_number(names->items + body - offset_size, length + sizeof padding, offset_size,
                 is_big_endian);
    return true;
}
