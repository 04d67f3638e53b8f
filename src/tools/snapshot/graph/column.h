/* Zeroed arrays with a row for each node or edge, and one to spare. A large one costs memory only
 * where it has been written, so a column may be made for the worst case. */
#ifndef JITLAMP_TOOLS_SNAPSHOT_GRAPH_COLUMN_H
#define JITLAMP_TOOLS_SNAPSHOT_GRAPH_COLUMN_H

#include "containers/pages.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define COLUMN_BYTES(column, rows) (((size_t)(rows) + 1) * sizeof *(column))
/* False when memory has run out. */
#define COLUMN_CREATE(column, rows)                                                                \
    (((column) = pages_allocate(COLUMN_BYTES(column, rows))) != NULL)
/* Takes NULL, and leaves NULL. */
#define COLUMN_RELEASE(column, rows)                                                               \
    (pages_release(column, COLUMN_BYTES(column, rows)), (column) = NULL)

enum {
    PACKED_ROWS = 128 /* in a block */
};

/* Its rows are stored as their differences from the least, in `width` bits each. */
typedef struct packed_block {
    uint64_t least;
    uint32_t start; /* in `bits`, in units of PACKED_ROWS bits */
    uint32_t width;
} packed_block;

/* Numbers of 64 bits that nearly always fit in 32. Once it is filled in, such a column can be
 * packed. Neighbouring rows tend to be close, so it then takes a fraction of the memory, and any
 * row can still be read at once. */
typedef struct wide_column {
    uint32_t *low;
    uint32_t *high; /* NULL if all of them fit */
    /* A packed column has these in place of the two halves. */
    packed_block *blocks;
    uint8_t *bits;
    size_t byte_count;
} wide_column;

static inline bool wide_create(wide_column *column, size_t rows, bool needs_high)
{
    return COLUMN_CREATE(column->low, rows) && (!needs_high || COLUMN_CREATE(column->high, rows));
}

/* Makes a column read-only, and small. False when memory has run out. */
bool wide_pack(wide_column *column, size_t rows);

/* May be repeated. */
void wide_release(wide_column *column, size_t rows);

static inline uint64_t wide_get(const wide_column *column, size_t row)
{
    if (!column->blocks)
        return column->low[row] | (column->high ? (uint64_t)column->high[row] << 32 : 0);
    const packed_block *block = &column->blocks[row / PACKED_ROWS];
    uint64_t bit = (uint64_t)block->start * PACKED_ROWS + row % PACKED_ROWS * block->width, word;
    memcpy(&word, column->bits + bit / 8, sizeof word);
    uint64_t mask = ((uint64_t)(block->width < 64) << block->width % 64) - 1;
    return block->least + (word >> bit % 8 & mask);
}

/* For a column that has no high half. */
static inline uint32_t narrow_get(const wide_column *column, size_t row)
{
    return column->blocks ? (uint32_t)wide_get(column, row) : column->low[row];
}

/* It writes no zero over a zero, which would cost the page. */
static inline void wide_set(const wide_column *column, size_t row, uint64_t value)
{
    column->low[row] = (uint32_t)value;
    if (column->high && column->high[row] != value >> 32)
        column->high[row] = (uint32_t)(value >> 32);
}

/* Sets of rows, a bit for each. */
static inline size_t bits_rows(size_t count)
{
    return count / 64;
}

static inline bool bits_have(const uint64_t *bits, size_t row)
{
    return bits[row / 64] >> row % 64 & 1;
}

static inline void bits_add(uint64_t *bits, size_t row)
{
    bits[row / 64] |= (uint64_t)1 << row % 64;
}

#endif
