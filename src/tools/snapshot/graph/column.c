#include "tools/snapshot/graph/column.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "wide_get reads words at any byte");

enum {
    WIDEST_UNALIGNED = 57 /* bits that one load of a word has, wherever in a byte they begin */
};

/* The last block is filled up with its last row, so that every loop has one fixed length. */
static const uint32_t *rows_of_block(const uint32_t *half, size_t rows, size_t block,
                                     uint32_t filled[PACKED_ROWS])
{
    size_t first = block * PACKED_ROWS;
    if (first + PACKED_ROWS <= rows + 1)
        return half + first;
    for (size_t at = 0; at < PACKED_ROWS; at++)
        filled[at] = half[first + at < rows ? first + at : rows];
    return filled;
}

static packed_block block_for_range(uint64_t least, uint64_t most)
{
    uint32_t width = most == least ? 0 : 64 - (uint32_t)__builtin_clzll(most - least);
    return (packed_block){least, .width = width > WIDEST_UNALIGNED ? 64 : width};
}

static packed_block measure_narrow(const uint32_t *low)
{
    uint32_t least = UINT32_MAX, most = 0;
    for (size_t at = 0; at < PACKED_ROWS; at++) {
        least = low[at] < least ? low[at] : least;
        most = low[at] > most ? low[at] : most;
    }
    return block_for_range(least, most);
}

static packed_block measure_wide(const uint32_t *low, const uint32_t *high)
{
    uint64_t least = UINT64_MAX, most = 0;
    for (size_t at = 0; at < PACKED_ROWS; at++) {
        uint64_t value = low[at] | (uint64_t)high[at] << 32;
        least = value < least ? value : least;
        most = value > most ? value : most;
    }
    return block_for_range(least, most);
}

/* Stores a whole word for each `group` rows, whose unfinished bytes the next group stores again. */
__attribute__((always_inline)) static inline void store_groups(uint8_t *out, packed_block block,
                                                               const uint32_t *low,
                                                               const uint32_t *high, unsigned group)
{
    uint64_t word = 0;
    for (uint32_t first = 0, used = 0; first < PACKED_ROWS; first += group) {
        uint64_t values = 0;
#pragma GCC unroll 4
        for (uint32_t at = first + group; at-- > first;)
            values = values << block.width % 64 |
                     ((low[at] | (high ? (uint64_t)high[at] << 32 : 0)) - block.least);
        word |= values << used;
        memcpy(out, &word, sizeof word);
        used += group * block.width;
        out += used / 8;
        word = used < 64 ? word >> (used & ~7U) : 0;
        used %= 8;
    }
}

static void store_block(uint8_t *bits, packed_block block, const uint32_t *low,
                        const uint32_t *high)
{
    uint8_t *out = bits + (size_t)block.start * (PACKED_ROWS / 8);
    if (high || 2 * block.width > WIDEST_UNALIGNED)
        store_groups(out, block, low, high, 1);
    else if (4 * block.width > WIDEST_UNALIGNED)
        store_groups(out, block, low, NULL, 2);
    else if (block.width)
        store_groups(out, block, low, NULL, 4);
}

bool wide_pack(wide_column *column, size_t rows)
{
    wide_column packed = {0};
    uint32_t filled[2][PACKED_ROWS], start = 0;
    size_t last = rows / PACKED_ROWS;
    if (!COLUMN_CREATE(packed.blocks, last))
        return false;
    for (size_t at = 0; at <= last; at++) {
        const uint32_t *low = rows_of_block(column->low, rows, at, filled[0]);
        packed_block *block = &packed.blocks[at];
        *block = column->high ? measure_wide(low, rows_of_block(column->high, rows, at, filled[1]))
                              : measure_narrow(low);
        block->start = start;
        start += block->width;
    }
    packed.byte_count = (size_t)start * (PACKED_ROWS / 8) + sizeof(uint64_t);
    if (!COLUMN_CREATE(packed.bits, packed.byte_count)) {
        wide_release(&packed, rows);
        return false;
    }
    for (size_t at = 0; at <= last; at++) {
        const uint32_t *low = rows_of_block(column->low, rows, at, filled[0]);
        store_block(packed.bits, packed.blocks[at], low,
                    column->high ? rows_of_block(column->high, rows, at, filled[1]) : NULL);
    }
    wide_release(column, rows);
    *column = packed;
    return true;
}

void wide_release(wide_column *column, size_t rows)
{
    COLUMN_RELEASE(column->low, rows);
    COLUMN_RELEASE(column->high, rows);
    COLUMN_RELEASE(column->blocks, rows / PACKED_ROWS);
    COLUMN_RELEASE(column->bits, column->byte_count);
}
